"""`size`: the cheapest mix of drones, docks and fixed sensors that meets a target."""

from collections.abc import Sequence
from pathlib import Path

from airswarm.experiments.execution import Execution
from airswarm.experiments.sizing.fitting import Weathers, read_weathers
from airswarm.experiments.sizing.mixes import Figures
from airswarm.experiments.sizing.size import SizeResult, find_size, read_market
from airswarm.experiments.sizing.targets import read_targets
from airswarm.progress import Progress, silent
from airswarm.scenarios.changes import Changes
from airswarm.scenarios.loader import ScenarioSource
from airswarm.simulator.hosts import Actors
from airswarm.viz.size_report import write_size_report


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
    execution = Execution(actors, address, out, overwrite, progress)
    targets, market = read_targets(target), read_market(prices, limits, budget)
    return find_size(scenario, changes, targets, market, read_weathers(weathers), seeds, execution, write_size_report)
