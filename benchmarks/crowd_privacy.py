"""What the phones' private sums give the map, on paired seeds, with PM2.5 alone and simulated encryption.

python benchmarks/crowd_privacy.py crowd|leaks|city|pooled [SEEDS [FIRST]] [KEY=VALUE...]

crowd  the share that the sums keep of what exact phones add to the stations
leaks  the leaks that 1,000 phones' sums find in the setting of the study `privacy-price`
city   the street-level error with and without the sums, on the same flights
pooled the same from one run a seed, with no cameras, mapping the readings that it recorded twice
"""

import sys

import numpy as np
import pandas as pd
from scipy import stats

from airswarm.environment.truth.world import build_world
from airswarm.scenarios.loader import load_scenario
from airswarm.simulator.model import Simulation
from airswarm.simulator.run import simulate
from airswarm.simulator.scoring.maps import Errors, MapScorer

CHEAP = {"privacy.simulate_crypto": True, "map.pollutants": ["pm25"], "scoring": {"checkpoints": 0, "baselines": []}}
UNTRAINED = {"learning.pollutants": {"rounds": 1, "references": False}}  # it still takes its share of the budget
LEAKS = {"learning": {}, "sources": [{"kind": "leak", "count": 2, "rate_g_s": [2, 6], "start_min": -60}]}
PARTS = {
    "crowd": {
        "stations": {"phones.count": 0, "learning": {}},
        "exact": {"phones.share": "exact", "learning": {}},
        "ε 4": UNTRAINED,
        "ε 1": UNTRAINED | {"privacy.epsilon": 1},
    },
    "leaks": {"ε 4": LEAKS},
    "city": {"without": {"phones.share": "none"}, "ε 4": {}},
}


def pooled_scores(seed, changes):
    scenario = load_scenario("city", CHEAP | {"uavs.camera": False, "learning": {}} | changes | {"seed": seed})
    simulation = Simulation(scenario, world := build_world(scenario, seed))
    simulation.play()
    scorer, readings = MapScorer(scenario, world), simulation.readings()
    final = scorer.map_at(simulation.t_s, readings)
    without = scorer.errors_from(readings[readings["kind"] != "cell"], final, scenario.map.method)
    for case, errors in {"without": without, "ε 4": Errors.of(final.field["pm25"], final.truth)}.items():
        print(seed, case, errors._asdict(), file=sys.stderr, flush=True)
        yield {"seed": seed, "case": case, **errors._asdict()}


def scores(part, seed, changes):
    if part == "pooled":
        yield from pooled_scores(seed, changes)
        return
    name = "city" if part == "city" else "crowd"
    world = None
    for case, keys in PARTS[part].items():
        scenario = load_scenario(name, CHEAP | keys | changes | {"seed": seed})
        world = world or build_world(scenario, seed)
        summary = simulate(scenario, world=world).summary
        row = {key: summary["map"][key] for key in ("rmse", "street_rmse")}
        row |= {key: summary["sources"][key] for key in ("true", "found", "false_alarms", "location_error_m")}
        print(seed, case, row, file=sys.stderr, flush=True)
        yield {"seed": seed, "case": case, **row}


def report(part, runs):
    print(runs.drop(columns="seed").groupby("case", sort=False).mean().round(2))
    if part == "crowd":
        error = runs.pivot(index="seed", columns="case", values="rmse")
        resampled = np.random.default_rng(0).integers(len(error), size=(10_000, len(error)))
        for case in ("ε 4", "ε 1"):
            gain, most = ((error["stations"] - error[other]).to_numpy() for other in (case, "exact"))
            low, high = np.quantile(gain[resampled].sum(axis=1) / most[resampled].sum(axis=1), [0.025, 0.975])
            print(f"{case} keeps {gain.sum() / most.sum():.0%} (95% bootstrap interval {low:.0%} to {high:.0%})")
    elif part == "leaks":
        print(f"found {runs['found'].sum()} of {runs['true'].sum()}, with {runs['false_alarms'].sum()} false alarms")
    else:
        for score in ("street_rmse", "rmse"):
            error = runs.pivot(index="seed", columns="case", values=score)
            change = error["ε 4"] - error["without"]
            low, high = stats.ttest_1samp(change, 0).confidence_interval()
            print(f"{score}: {change.mean():+.2f} ({low:+.2f} to {high:+.2f}), lower on {(change < 0).sum()} seeds")


if __name__ == "__main__":
    part, *numbers = (word for word in sys.argv[1:] if "=" not in word)
    changes = dict(word.split("=", 1) for word in sys.argv[1:] if "=" in word)
    count, first = map(int, [*numbers, *("20", "7000")[len(numbers) :]])
    report(part, pd.DataFrame([row for seed in range(first, first + count) for row in scores(part, seed, changes)]))
