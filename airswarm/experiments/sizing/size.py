"""Fleet sizing: the cheapest mix of drones, docks and fixed sensors that meets a target."""

import json
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from airswarm.errors import InputError
from airswarm.experiments.execution import Execution
from airswarm.experiments.grid import seeds_from
from airswarm.experiments.journal import FORMAT, Journal
from airswarm.experiments.runner import Runner
from airswarm.experiments.sizing.choice import CHEAPEST, binding_limits, choose, grounding_weathers
from airswarm.experiments.sizing.evidence import LOOK_SEEDS, Evidence
from airswarm.experiments.sizing.fitting import Fitting
from airswarm.experiments.sizing.mixes import Figures, Mix, read_limits, read_prices
from airswarm.experiments.sizing.search import Market
from airswarm.experiments.sizing.targets import OF_SOURCES, Target
from airswarm.experiments.table import table_of, without_timing
from airswarm.experiments.trials import check_scenarios, source_file
from airswarm.results.folders import write_summary
from airswarm.results.summaries.experiments import PricedMix, SizeSummary, SizeTarget
from airswarm.results.tables import write_csv
from airswarm.results.titles import metric_titles
from airswarm.scenarios.changes import Changes
from airswarm.scenarios.loader import ScenarioSource, dump_scenario, load_scenario
from airswarm.scenarios.schema import Scenario


@dataclass(frozen=True, eq=False)
class SizeResult:
    summary: SizeSummary
    """`met`; `best`, or None, with `drones`, `docks`, `sensors` and `cost`; `limits` that bind; `notes`."""
    mixes: pd.DataFrame
    """The answer and its rivals: a row for each `mix`, `weather` and target `key`, with its `mean` and `bound`."""
    runs: pd.DataFrame
    """A row for every run of the search."""
    scenario: Scenario
    """With the answer's mix, ready to run."""


def read_market(prices: Figures, limits: Figures, budget: float | None) -> Market:
    (own_prices, guessed), most = read_prices(prices), read_limits(limits)
    if budget is not None and not 0 < budget < math.inf:
        raise InputError(f"--budget is {budget:g}. Give the most that may be spent, above 0.")
    return Market(own_prices, most, budget or math.inf, tuple(guessed))


def find_size(
    source: ScenarioSource,
    changes: Changes,
    targets: list[Target],
    market: Market,
    weathers: dict[str, list[str]],
    seeds: int,
    execution: Execution,
    report: Callable[[Path, SizeSummary, pd.DataFrame, pd.DataFrame, Mapping[str, str]], None],
) -> SizeResult:
    """As `airswarm.size`. `report` is given the folder, the summary, the mixes, the runs and the targets' titles."""
    workers, base, most = execution.workers, load_scenario(source, changes), market.limits
    if not isinstance(base.uavs.docks, int):
        most = most._replace(docks=min(most.docks, len(base.uavs.docks)))
    market, fitting = replace(market, limits=most), Fitting(base, targets, weathers)
    budget = None if math.isinf(market.budget) else market.budget
    numbers = seeds_from(base.seed, seeds, 1, least=LOOK_SEEDS)
    fitting.check()
    files = check_scenarios(
        [fitting.trial(market.fleets[0]._replace(sensors=most.sensors), w) for w in fitting.weathers]
    )
    job = {
        "--target": targets,
        "--price": market.prices,
        "--max": most,
        "--budget": budget,
        "--seeds": seeds,
        "--weather": fitting.weathers,
        "the scenario or --set": dump_scenario(base),
    }

    with Journal(execution.out, "size", job, files, execution.overwrite, [source_file(source)]).open() as journal:
        with Runner(journal, workers, execution.address, keep=True) as runner:
            evidence = Evidence(fitting, numbers, runner, execution.progress)
            chosen = choose(market, evidence)
            answer, met = next(iter(chosen.values())), CHEAPEST in chosen
            binding = [] if met else binding_limits(market, evidence, answer)
        mixes, runs = _tables(chosen, market, evidence)
        summary = SizeSummary(
            kind="size",
            name=base.name,
            targets=[SizeTarget(key=t.key, value=t.value, at_least=t.sign > 0) for t in targets],
            target=" and ".join(map(str, targets)),
            prices=market.prices._asdict(),
            max=most._asdict(),
            budget=budget,
            weathers=list(weathers),
            seeds=list(numbers),
            met=met,
            best=_described(answer, market) if met else None,
            answer=str(answer),
            limits=binding,
            notes=_notes(evidence, market, answer, met),
            mixes=json.loads(mixes.to_json(orient="records", double_precision=15)),
            runs=len(runs),
            failed=int(runs["error"].count()),
        )
        result = SizeResult(summary, mixes, runs, fitting.scenario(answer))
        with journal.results() as folder:
            if folder is not None:
                write_csv(runs, folder / "results.csv")
                write_csv(mixes, folder / "mixes.csv")
                (folder / "scenario.yaml").write_text(dump_scenario(result.scenario), encoding="utf-8")
                write_summary(folder, FORMAT, summary)
                report(folder, summary, mixes, runs, metric_titles([t.key for t in targets], runs, base.air_species))
    return result


def _described(mix: Mix, market: Market) -> PricedMix:
    return PricedMix(**mix._asdict(), cost=market.prices.of(mix))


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


def _notes(evidence: Evidence, market: Market, answer: Mix, met: bool) -> list[str]:
    fitting = evidence.fitting
    flying, window_min = fitting.flying(), min(fitting.base.map.window_min, fitting.base.duration_min)
    notes = []
    if guessed := market.placeholders:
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
    if any(target.key in OF_SOURCES for target in fitting.targets):
        found, true = (evidence.total(answer, f"sources.{key}") for key in ("found", "true"))
        notes.append(
            f"Over all its runs this mix found {found:g} of {true:g} sources. A run that misses half or more fails "
            "a target on the time or the place."
        )
    notes += [f"No drone takes off in the weather “{name}”." for name in grounding_weathers(evidence) if met]
    notes.append(f"The target holds for one window of {window_min:g} minutes. Fixed sensors also measure between them.")
    return notes
