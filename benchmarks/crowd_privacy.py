"""What the phones' budget does to `crowd`'s map, on paired seeds: python benchmarks/crowd_privacy.py [SEEDS [FIRST]]"""

import sys

import pandas as pd

from airswarm.environment.truth.world import build_world
from airswarm.scenarios.loader import load_scenario
from airswarm.simulator.run import simulate

CHEAP = {
    "learning.pollutants": {"rounds": 1, "references": False},  # the task keeps its half of the budget
    "privacy.simulate_crypto": True,
    "map.pollutants": ["pm25"],
    "scoring": {"checkpoints": 0, "baselines": []},
}
CASES = {
    "no noise": {"privacy.epsilon": None},
    **{f"ε = {epsilon}": {"privacy.epsilon": epsilon} for epsilon in (4, 1, 0.25)},
    "stations alone": {"phones.count": 0},
}

count, first = (int(word) for word in [*sys.argv[1:], *("10", "1000")[len(sys.argv) - 1 :]])
errors = {name: [] for name in CASES}
for seed in range(first, first + count):
    world = build_world(load_scenario("crowd"), seed)
    for name, changes in CASES.items():
        scenario = load_scenario("crowd", {**CHEAP, **changes, "seed": seed})
        errors[name].append(simulate(scenario, world=world).summary["map"]["rmse"])
table = pd.DataFrame(errors)
print("| Phones' sums | Mean RMSE, µg/m³ | Seeds worse than ε = 4 |\n|---|--:|--:|")
for name in CASES:
    print(f"| {name} | {table[name].mean():.1f} | {(table[name] > table['ε = 4']).sum()} of {count} |")
