"""`airswarm run`"""

from itertools import count
from pathlib import Path
from typing import Annotated, Any

import typer

from airswarm.cli.options import Address, Changes, NoRender, Overwrite, ScenarioName
from airswarm.cli.progress import progress_bar
from airswarm.wording import counted

app = typer.Typer()


@app.command()
def run(
    scenario: ScenarioName,
    changes: Changes = None,
    seed: Annotated[int | None, typer.Option(metavar="N", help="Replaces the scenario's seed.")] = None,
    actors: Annotated[
        str,
        typer.Option(metavar="auto|per-agent|N", help="Ray actors that train the models; 0 trains in this process."),
    ] = "auto",
    address: Address = None,
    no_render: NoRender = False,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Folder for the results; by default a new one under results/.")
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Simulate a scenario, map the air in 3D and score the map."""
    from airswarm.api.run import run as run_scenario

    out = out or _new_folder(Path(scenario).stem)
    with progress_bar() as progress:
        results = run_scenario(
            scenario,
            changes or (),
            seed=seed,
            actors=actors,
            address=address,
            render=not no_render,
            out=out,
            overwrite=overwrite,
            progress=progress,
        )
    for label, text in [*_rows(results.summary), ("Report", str(out / "report.html"))]:
        print(f"{label:<12}{text}")


def _new_folder(name: str) -> Path:
    folders = (Path("results", name if number == 1 else f"{name}-{number}") for number in count(1))
    return next(folder for folder in folders if not folder.exists())


def _rows(summary: dict[str, Any]) -> list[tuple[str, str]]:
    from airswarm.environment.pollutants import LABELS

    scores, coverage, energy, fleet, sources = (
        summary[key] for key in ("map", "coverage", "energy_wh", "fleet", "sources")
    )
    if scores["rmse"] is None:
        rows = [("Map", "none: no reading reached the server")]
    else:
        errors = {scores["method"]: scores["rmse"]} | scores["baselines"]
        listed = ", ".join(f"{method} {rmse:.1f}" for method, rmse in errors.items() if rmse is not None)
        index = f"{scores['standard']}, {scores['window_min']:g}-minute means"
        rows = [
            ("Map", f"{LABELS[scores['pollutant']]} error in µg/m³: {listed}"),
            ("AQI class", f"right in {scores['category_accuracy']:.0%} of the volume ({index})"),
        ]
    if sources["true"]:
        within = f", typically within {sources['location_error_m']:.0f} m" if sources["found"] else ""
        rows.append(
            ("Sources", f"{sources['found']} of {sources['true']} found{within}; {sources['false_alarms']} false")
        )
    rows.append(("Coverage", f"{coverage['volume']:.1%} of the volume, {coverage['ground']:.1%} of the ground"))
    rows.append(("Energy", f"{energy['total']:.0f} Wh, of which flight {energy['flight']:.0f}"))
    if fleet["sorties"]:
        sorties = counted(fleet["sorties"], "sortie")
        rows.append(("Fleet", f"{sorties}, lowest charge {fleet['lowest_charge']:.0%}, {fleet['lost']} lost"))
    for name, task in summary["learning"].items():
        text = "{applied} of {rounds} rounds applied, {updates:,} updates, {dropped:,} dropped".format(**task)
        if task["diverged"]:
            text += f"; {task['diverged']:,} overflowed, so lower learning.{name}.learning_rate"
        if task.get("persistence") is not None:
            text += f"; error {task['rmse']:.1f}, persistence {task['persistence']:.1f}"
        rows.append((name.capitalize(), text))
    for key, ahead in summary.get("forecast", {}).items():
        if key.startswith("plus_") and ahead["rmse"] is not None:
            rows.append((f"In {key[5:-1]} h", "error {rmse:.1f}, persistence {persistence:.1f}".format(**ahead)))
    if summary["learning"]:
        privacy = summary["privacy"]
        noise = "no noise" if privacy["epsilon"] is None else f"ε {privacy['epsilon']:.3g} a device"
        rows.append(
            ("Privacy", f"{noise}, encryption {privacy['encryption']}{' (simulated)' * privacy['simulated_crypto']}")
        )
    return rows
