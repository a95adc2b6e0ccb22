"""The answer of `size`: the cheapest mix and its rivals, or the closest mix and what holds it back."""

import math
from typing import Any

from airswarm.experiments.sizing.evidence import Evidence
from airswarm.experiments.sizing.mixes import HARD_LIMITS, Mix
from airswarm.experiments.sizing.search import Market, cheapest

CHEAPEST, CLOSEST = "Cheapest that meets the target", "Closest, though it misses"
NO_DRONES, EQUAL_COST = "The same with no drones", "Fixed sensors at equal cost"
WORTH_NAMING = 0.03  # of the target: a limit binds if easing it gains this much


def choose(market: Market, evidence: Evidence) -> dict[str, Mix]:
    """The answer and its two rivals by their titles, all judged on every seed.

    The search runs on forecasts. Each verdict corrects them, until the search ends on a mix that has its verdict.
    """
    cost = market.prices.of
    while True:
        best = cheapest(market, evidence.meets, evidence.known())
        answer = best or max(filter(market.offers, evidence.looks), key=lambda mix: (evidence.slack(mix), -cost(mix)))
        rivals = {
            NO_DRONES: Mix(0, 0, answer.sensors),
            EQUAL_COST: Mix(0, 0, min(int(cost(answer) / market.prices.sensor + 1e-9), HARD_LIMITS.sensors)),
        }
        unjudged = [mix for mix in (answer, *rivals.values()) if mix not in evidence.verdicts]
        if not unjudged:
            return {CHEAPEST if best else CLOSEST: answer, **rivals}
        evidence.judge(unjudged[0], learn=unjudged[0] == answer)


def binding_limits(market: Market, evidence: Evidence, closest: Mix) -> list[str]:
    """Sentences on why `closest` misses. Each limit is eased in turn, in the worst weather, to see what it costs."""
    worst, fitting = evidence.worst(closest), evidence.fitting
    weather, column = worst["weather"], [target.key for target in fitting.targets].index(worst["key"])
    target, before = fitting.targets[column], evidence.look(closest, weather)[column]
    gains = []
    for limit, eased, mix, changes in _easings(market, evidence, closest):
        after = evidence.look(mix, weather, changes)[column]
        if target.slack(after) > target.slack(before) + WORTH_NAMING or target.slack(after) >= 0 > target.slack(before):
            was = "nothing" if math.isnan(before) else f"{before:.3g}"
            gains.append(
                (-target.slack(after), f"{limit} binds: {eased}, {target.key} goes from {was} to {after:.3g}.")
            )
    sentences = [sentence for _, sentence in sorted(gains)] + _obstacles(evidence, closest)
    if target.slack(worst["mean"]) >= 0:
        sentences.append("The number of seeds binds: the mean meets the target, and its bound does not. Raise --seeds.")
    return sentences or [
        f"No limit on buying binds: twice as much of anything hardly moves {target.key}. Ease the target, or change "
        "the scenario's planner, mapper or sensors."
    ]


def _easings(market: Market, evidence: Evidence, mix: Mix) -> list[tuple[str, str, Mix, dict[str, Any]]]:
    """The limit, how it is eased, and the mix and the changes to `uavs` that try it."""
    easings: list[tuple[str, str, Mix, dict[str, Any]]] = []
    scenario, sites = evidence.fitting.scenario(mix), evidence.fitting.base.uavs.docks
    for name, most in market.limits._asdict().items():
        hard = mix.drones if name == "docks" and isinstance(sites, int) else getattr(HARD_LIMITS, name)
        own = getattr(mix, name)
        more = min(max(2 * own, 2), hard)
        larger = mix._replace(**{name: more})
        larger = larger._replace(docks=max(larger.docks, min(larger.drones, 1)))
        if more <= own or (name == "docks" and not isinstance(sites, int)):
            continue
        if market.prices.of(larger) > market.budget and own < most:
            easings.append((f"--budget {market.budget:,.0f}", f"with {more} {name}", larger, {}))
        elif more > most:
            easings.append((f"--max {name}={most}", f"with {more}", larger, {}))
    uavs, top_m = scenario.uavs, scenario.area.height_m
    if mix.drones and uavs.ceiling_m < top_m and "ceiling_m" not in evidence.fitting.flying():
        easings.append((f"uavs.ceiling_m={uavs.ceiling_m:g}", f"at {top_m:g} m", mix, {"ceiling_m": top_m}))
    for key in ("energy_budget_wh", "max_sorties"):
        if mix.drones and getattr(uavs, key):
            easings.append((f"uavs.{key}={getattr(uavs, key):g}", "without it", mix, {key: None}))
    return easings


def _obstacles(evidence: Evidence, closest: Mix) -> list[str]:
    """What keeps drones from counting at all."""
    base, sentences = evidence.fitting.base, []
    floor_m, counts_m = max(swarm.floor_m for swarm in base.uavs.resolved().values()), base.scoring.coverage_height_m
    if floor_m > counts_m and evidence.worst(closest)["key"] == "coverage.ground":
        sentences.append(f"uavs.floor_m={floor_m:g} binds: only readings up to {counts_m:g} m cover the ground.")
    for weather in grounding_weathers(evidence):
        sentences.append(f"The weather binds: no drone takes off in the weather “{weather}”.")
    return sentences


def grounding_weathers(evidence: Evidence) -> list[str]:
    """Those in which drones were tried, and never flew."""
    flew: dict[str, bool] = {}
    for (mix, _, weather, _), outcome in evidence.runs.items():
        if mix.drones and "rows" in outcome:
            flew[weather] = flew.get(weather, False) or outcome["rows"][0]["fleet.sorties"] > 0
    return [weather for weather, any_flew in flew.items() if not any_flew]
