"""`size`: the cheapest mix of drones, docks and fixed sensors that meets a target."""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from airswarm.errors import InputError
from airswarm.experiments.grid import seeds_from
from airswarm.experiments.journal import FORMAT, Journal
from airswarm.experiments.runner import Runner, count_workers
from airswarm.experiments.sizing.choice import CHEAPEST, binding_limits, choose, grounding_weathers
from airswarm.experiments.sizing.evidence import LOOK_SEEDS, Evidence
from airswarm.experiments.sizing.fitting import Fitting, Weathers, read_weathers
from airswarm.experiments.sizing.mixes import Figures, Mix, read_limits, read_prices
from airswarm.experiments.sizing.search import Market
from airswarm.experiments.sizing.targets import read_targets
from airswarm.experiments.table import table_of, without_timing, write_paper
from airswarm.experiments.trials import check_scenarios
from airswarm.progress import Progress, silent
from airswarm.results.folders import write_summary
from airswarm.results.tables import write_csv
from airswarm.scenarios.changes import Changes
from airswarm.scenarios.loader import ScenarioSource, dump_scenario, load_scenario
from airswarm.scenarios.schema import Scenario
from airswarm.simulator.hosts import Actors
from airswarm.viz.size_report import size_paper


@dataclass(frozen=True, eq=False)
class SizeResult:
    summary: dict[str, Any]
    """`met`; `best`, or None, with `drones`, `docks`, `sensors` and `cost`; `limits` that bind; `notes`."""
    mixes: pd.DataFrame
    """The answer and its rivals: a row for each `mix`, `weather` and target `key`, with its `mean` and `bound`."""
    runs: pd.DataFrame
    """A row for every run of the search."""
    scenario: Scenario
    """With the answer's mix, ready to run."""


def size(
    scenario: ScenarioSource,
    target: str | Sequence[str],
    *,
    prices: Figures = (),
    limits: Figures = (),
    budget: float | None = None,
    weathers: Weathers = (),
    seeds: int = 5,
    changes: Changes = (),
    actors: Actors = "auto",
    address: str | None = None,
    out: str | Path | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
) -> SizeResult:
    """Find the cheapest mix whose 95% bound meets every `target`, such as "coverage.ground>=0.8", in all `weathers`.

    `prices` has `drone`, `dock` and `sensor`; `limits` has the most `drones`, `docks` and `sensors`. A weather is a
    set of changes such as `{"wind_speed_m_s": 8}`. With `out`, the same call resumes an interrupted search.
    """
    targets, (own_prices, guessed), most = read_targets(target), read_prices(prices), read_limits(limits)
    if budget is not None and not 0 < budget < math.inf:
        raise InputError(f"--budget is {budget:g}. Give the most that may be spent, above 0.")
    workers, base = count_workers(actors, address), load_scenario(scenario, changes)
    if not isinstance(base.uavs.docks, int):
        most = most._replace(docks=min(most.docks, len(base.uavs.docks)))
    market, fitting = Market(own_prices, most, budget or math.inf), Fitting(base, targets, read_weathers(weathers))
    numbers = seeds_from(base.seed, seeds, 1, least=LOOK_SEEDS)
    fitting.check()
    files = check_scenarios(
        [fitting.trial(market.fleets[0]._replace(sensors=most.sensors), w) for w in fitting.weathers]
    )
    asked = {
        "name": base.name,
        "targets": [{"key": t.key, "value": t.value, "at_least": t.sign > 0} for t in targets],
        "target": " and ".join(map(str, targets)),
        "prices": own_prices._asdict(),
        "max": most._asdict(),
        "budget": budget,
        "weathers": list(fitting.weathers),
        "seeds": list(numbers),
    }
    job = {
        "--target": targets,
        "--price": own_prices,
        "--max": most,
        "--budget": budget,
        "--seeds": seeds,
        "--weather": fitting.weathers,
        "the scenario or --set": dump_scenario(base),
    }

    with Journal(out, "size", job, files, overwrite) as journal:
        with Runner(journal, workers, address, keep=True) as runner:
            evidence = Evidence(fitting, numbers, runner, progress)
            chosen = choose(market, evidence)
            answer, met = next(iter(chosen.values())), CHEAPEST in chosen
            binding = [] if met else binding_limits(market, evidence, answer)
        mixes, runs = _tables(chosen, market, evidence)
        summary = {
            **asked,
            "met": met,
            "best": _described(answer, market) if met else None,
            "answer": str(answer),
            "limits": binding,
            "notes": _notes(evidence, guessed, met),
            "mixes": json.loads(mixes.to_json(orient="records", double_precision=15)),
            "runs": len(runs),
            "failed": int(runs["error"].notna().sum()),
        }
        result = SizeResult(summary, mixes, runs, fitting.scenario(answer))
        with journal.results() as folder:
            if folder is not None:
                write_csv(runs, folder / "results.csv")
                write_csv(mixes, folder / "mixes.csv")
                (folder / "scenario.yaml").write_text(dump_scenario(result.scenario), encoding="utf-8")
                write_summary(folder, FORMAT, {"kind": "size", **summary})
                write_paper(folder, size_paper(summary, mixes, runs))
    return result


def _described(mix: Mix, market: Market) -> dict[str, float]:
    return {**mix._asdict(), "cost": market.prices.of(mix)}


def _tables(chosen: dict[str, Mix], market: Market, evidence: Evidence) -> tuple[pd.DataFrame, pd.DataFrame]:
    mixes = pd.DataFrame(
        {"mix": title, **_described(mix, market), **row, "meets": row["slack"] >= 0}
        for title, mix in chosen.items()
        for row in evidence.verdicts[mix]
    )
    runs = table_of(
        ({**_described(mix, market), "eased": eased, "weather": weather, "seed": seed}, outcome)
        for (mix, eased, weather, seed), outcome in evidence.runs.items()
    )
    return mixes, without_timing(runs)


def _notes(evidence: Evidence, guessed: list[str], met: bool) -> list[str]:
    fitting = evidence.fitting
    flying, window_min = fitting.flying(), min(fitting.base.map.window_min, fitting.base.duration_min)
    notes = []
    if guessed:
        notes.append(f"No --price was given for {', '.join(guessed)}, so a placeholder is used. Give your own.")
    if "ceiling_m" in flying:
        notes.append(
            f"Drones fly lanes no higher than {flying['ceiling_m']:g} m, between the buildings, so that they count for "
            "the ground. Check that you may fly so low."
            if "planner" in flying
            else f"Drones fly no higher than {flying['ceiling_m']:g} m, so that they count for the ground."
        )
    elif "planner" in flying:
        notes.append("Drones fly the lawnmower planner's lanes.")
    if fitting.share_wh:
        notes.append(f"Each drone may spend {fitting.share_wh:.3g} Wh, its share of the scenario's energy budget.")
    notes += [f"No drone takes off in the weather “{name}”." for name in grounding_weathers(evidence) if met]
    notes.append(f"The target holds for one window of {window_min:g} minutes. Fixed sensors also measure between them.")
    return notes
