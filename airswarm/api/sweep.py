"""`sweep`: a grid of settings, each run on the same seeds."""

from collections.abc import Sequence
from pathlib import Path

from airswarm.experiments.execution import Execution
from airswarm.experiments.grid import Vary
from airswarm.experiments.sweep import SweepResult, run_sweep
from airswarm.progress import Progress, silent
from airswarm.scenarios.changes import Changes
from airswarm.scenarios.loader import ScenarioSource
from airswarm.simulator.hosts import Actors
from airswarm.viz.sweep_report import write_sweep_report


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
    execution = Execution(actors, address, out, overwrite, progress)
    return run_sweep(scenario, changes, vary, seeds, baseline, metrics, execution, write_sweep_report)
