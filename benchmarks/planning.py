"""Map error against flight energy for each planner, paired over seeds that no planner was tuned on.

python benchmarks/planning.py [leak|city] [SEEDS] [FIRST_SEED]
"""

import sys

import numpy as np
import pandas as pd
from scipy import stats

from airswarm.environment.truth.world import build_world
from airswarm.scenarios.loader import load_scenario
from airswarm.simulator.run import simulate

name, count, first = [*sys.argv[1:], *["leak", "20", "1000"][len(sys.argv) - 1 :]]
MAP_ONLY = {
    "learning": {},
    "uavs.camera": False,
    "privacy.simulate_crypto": True,
    "map.pollutants": ["pm25"],
    "scoring": {"baselines": [], "checkpoints": 0},
}
# `city` sets no budget; this is a little under what its eight drones fly in the mapped half hour.
BUDGET_WH = load_scenario(name).uavs.energy_budget_wh or 640
REFERENCE = "lawnmower, whole budget"
ARMS = {
    REFERENCE: ("lawnmower", 1, []),
    "lawnmower, half": ("lawnmower", 0.5, []),
    "informative, half": ("informative", 0.5, []),
    "greedy, half": ("greedy", 0.5, []),
}
PAIRS = [("lawnmower, half", REFERENCE), ("informative, half", REFERENCE), ("informative, half", "greedy, half")]
if name == "leak":
    ARMS["informative, half, radio cut"] = "informative", 0.5, [{"kind": "radio"}]
    PAIRS.append(("informative, half, radio cut", "informative, half"))


def ratio(errors, others):
    """The geometric mean of paired ratios, with its 95% interval."""
    logs = np.log(errors / others)
    low, high = np.exp(stats.t.interval(0.95, len(logs) - 1, logs.mean(), stats.sem(logs)))
    return f"{np.exp(logs.mean()):.2f} ({low:.2f} to {high:.2f})"


def difference(errors, others):
    low, high = stats.ttest_rel(errors, others).confidence_interval()
    return f"{(errors - others).mean():+.1f} ({low:+.1f} to {high:+.1f})"


rows = []
for seed in range(int(first), int(first) + int(count)):
    world = build_world(load_scenario(name), seed)
    for arm, (planner, share, faults) in ARMS.items():
        changes = {"seed": seed, "uavs.planner": planner, "uavs.energy_budget_wh": share * BUDGET_WH, "faults": faults}
        summary = simulate(load_scenario(name, MAP_ONLY | changes), world=world).summary
        rows.append({"arm": arm, "rmse": summary["map"]["rmse"], **summary["energy_wh"], **summary["coverage"]})
    print(seed, *(f"{row['rmse']:.2f}" for row in rows[-len(ARMS) :]), file=sys.stderr, flush=True)

runs = pd.DataFrame(rows)
rmse = {arm: runs.loc[runs["arm"] == arm, "rmse"].to_numpy() for arm in ARMS}
print(f"`{name}`, {count} seeds from {first}, whole budget {BUDGET_WH:g} Wh\n")
print("| Planner | Flight, Wh | Ground covered | Volume covered | Age, min | RMSE, µg/m³ |\n|---|---|---|---|---|---|")
for arm, mean in runs.groupby("arm", sort=False).mean().iterrows():
    print(
        f"| {arm} | {mean.flight:.0f} | {mean.ground:.0%} | {mean.volume:.1%} | {mean.age_min:.0f} | {mean.rmse:.1f} |"
    )
print("\n| This | Against | Difference in RMSE | Ratio | Lower in |\n|---|---|---|---|---|")
for arm, other in PAIRS:
    pair = rmse[arm], rmse[other]
    print(f"| {arm} | {other} | {difference(*pair)} | {ratio(*pair)} | {np.less(*pair).sum()} of {count} |")
