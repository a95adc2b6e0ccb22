"""`sweep`: a grid of settings, each run on the same seeds."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from airswarm.errors import suggest
from airswarm.experiments.grid import Grid, Vary, read_grid, seeds_from
from airswarm.experiments.journal import FORMAT, Journal
from airswarm.experiments.runner import Runner, count_workers
from airswarm.experiments.table import table_of, whole_run, without_timing, write_paper
from airswarm.experiments.trials import check_scenarios, scenario_trials
from airswarm.progress import Progress, silent
from airswarm.results.comparison import Comparison
from airswarm.results.folders import write_summary
from airswarm.results.tables import write_csv
from airswarm.scenarios.changes import Changes
from airswarm.scenarios.loader import ScenarioSource, dump_scenario
from airswarm.simulator.hosts import Actors
from airswarm.viz.comparison_blocks import TITLES
from airswarm.viz.sweep_report import sweep_paper

USUAL_METRICS = (
    "map.rmse",
    "coverage.volume",
    "coverage.ground",
    "energy_wh.total",
    "sources.found",
    "learning.pollutants.rmse",
    "learning.vision.rmse",
)


@dataclass(frozen=True, eq=False)
class SweepResult:
    runs: pd.DataFrame
    """A row a run: the varied keys, `seed`, `error` if it failed, and the summary's dotted keys."""
    means: pd.DataFrame
    """A row for each setting and numeric key: its mean and 95% interval, and its paired difference with its own."""
    comparison: Comparison
    """The metrics that the report shows."""


def sweep(
    scenario: ScenarioSource,
    vary: Vary = (),
    seeds: int = 5,
    *,
    changes: Changes = (),
    baseline: Changes = (),
    metrics: Sequence[str] = (),
    actors: Actors = "auto",
    address: str | None = None,
    out: str | Path | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
) -> SweepResult:
    """Run `scenario` with every combination in `vary`, such as `{"uavs.count": [2, 4, 8]}`, on `seeds` seeds.

    Differences are from the setting with the values in `baseline`, by default the first. `actors` and `address` say
    where runs go, and do not change the results. With `out`, the same call resumes an interrupted sweep.
    """
    grid, workers = read_grid(vary), count_workers(actors, address)
    scenarios = grid.scenarios(scenario, changes)
    first = scenarios[0]
    labels = grid if grid.values else Grid({"scenario": [first.name]})
    reference, numbers = labels.baseline(baseline), seeds_from(first.seed, seeds, len(scenarios))
    budgets = {setting.uavs.energy_budget_wh for setting in scenarios}
    if len(budgets) == 1 and None not in budgets and len({setting.uavs.total for setting in scenarios} - {0}) > 1:
        warnings.warn(
            f"every fleet here shares the same {budgets.pop():g} Wh. To let larger ones spend more, add "
            "--set uavs.energy_budget_wh=null.",
            stacklevel=2,
        )
    progress("Checking the settings", 0)
    files = check_scenarios(scenarios)
    trials = [trial for setting in scenarios for trial in scenario_trials(whole_run, setting, numbers)]
    job = {
        "--vary": list(grid.values.items()),
        "--seeds": seeds,
        "the scenario or --set": [t.key for t in trials[::seeds]],
    }

    with Journal(out, "sweep", job, files, overwrite) as journal:
        with Runner(journal, workers, address) as runner:
            outcomes = runner.run(trials, progress)
        names = ({**setting, "seed": seed} for setting in labels.settings for seed in numbers)
        timed = table_of(zip(names, outcomes, strict=True))
        runs, factors = without_timing(timed), tuple(labels.values)
        numeric = timed.select_dtypes("number").columns.drop(["seed", "format"], errors="ignore")
        shown = Comparison(timed, factors, _shown(timed[numeric], metrics), reference)
        keys = dict.fromkeys([*shown.metrics, *without_timing(timed[numeric])])
        whole = replace(shown, metrics={key: key for key in keys})
        with journal.results([reference, shown.metrics]) as folder:
            if folder is not None:
                progress("Writing the report", 1)
                write_csv(runs, folder / "results.csv")
                write_csv(whole.means, folder / "means.csv")
                write_csv(timed[[*factors, "seed", *timed.columns.drop(runs.columns)]], folder / "timing.csv")
                (folder / "scenario.yaml").write_text(dump_scenario(first), encoding="utf-8")
                counts = {"runs": len(runs), "failed": int(runs["error"].notna().sum())}
                facts = {"name": first.name, "vary": grid.values, "seeds": list(numbers), "baseline": reference}
                write_summary(folder, FORMAT, {"kind": "sweep", **facts, **counts})
                write_paper(folder, sweep_paper(first.name, shown, whole))
    return SweepResult(_with_numbers(runs, factors), _with_numbers(whole.means, factors), shown)


def _shown(numbers: pd.DataFrame, asked: Sequence[str]) -> dict[str, str]:
    asked = [key.strip() for text in ([asked] if isinstance(asked, str) else asked) for key in text.split(",")]
    for key in asked:
        if key not in numbers and numbers.shape[1]:
            warnings.warn(f"--metric {key}: no run has such a number. {suggest(key, numbers)}", stacklevel=3)
    usual = [key for key in USUAL_METRICS if key in numbers and numbers[key].any()]
    keys = [key for key in asked if key in numbers] or usual
    return {key: TITLES.get(key, key) for key in keys or USUAL_METRICS[:1]}


def _with_numbers(table: pd.DataFrame, factors: tuple[str, ...]) -> pd.DataFrame:
    """A varied key whose values are all numbers gets a column of numbers."""
    numbers = {name: pd.to_numeric(table[name], errors="coerce") for name in factors}
    return table.assign(**{name: column for name, column in numbers.items() if column.notna().all()})
