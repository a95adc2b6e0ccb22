"""Whether the `pollutants` model earns its budget in `city`: python benchmarks/pollutants_outlook.py [SEEDS [FIRST]]

The street-level map is carried five minutes ahead by the level that the model predicts at the stations, whose readings
are the only series that the server has. The drones stay on the ground, to save time.
"""

import sys
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import stats

from airswarm.environment.truth.world import build_world
from airswarm.learning.accuracy import root_mean_square
from airswarm.learning.nowcast import conditions
from airswarm.scenarios.loader import load_scenario
from airswarm.simulator.model import Simulation
from airswarm.simulator.scoring.true_means import TrueMeans

CHEAP = {"uavs.count": 0, "learning": {}, "privacy.simulate_crypto": True, "map.pollutants": ["pm25"]}
CHEAP |= {"scoring": {"checkpoints": 0, "baselines": []}}
MODEL = {"learning.pollutants": {"targets": ["pm25"], "references": False}}
END_S, AHEAD_S, WINDOW_STEPS = 3600, 300, 30


def predicted_level(simulation):
    """What the model expects of the stations, over their mean in the map's window."""
    task = simulation.tasks["pollutants"]
    series = simulation.readings().query("kind == 'station'").pivot(index="time", columns="device", values="pm25")
    steps, stations = series.shape
    padded = np.pad(series.to_numpy(), ((0, task.model.horizon_steps), (0, 0)))  # an example needs a target
    step, device = np.indices(padded.shape).reshape(2, -1)
    now = conditions(simulation.now.hour + simulation.now.minute / 60, *simulation.sensing.weather)
    records = {"device": device, "step": step, "values": padded.reshape(-1, 1)}
    examples = task.model.examples(records | {"conditions": np.tile(now, (len(step), 1))}, np.arange(stations))
    last = examples.where(examples.step == steps - 1)
    change = task.model.errors(task.rounds.federation.weights, last) + last.change
    return (series.iloc[-1].mean() + change.mean()) / series.iloc[-WINDOW_STEPS:].mean(axis=None)


def errors(seed):
    longer = build_world(load_scenario("city", CHEAP | {"duration_min": 70}), seed)
    truth = TrueMeans(longer.air, longer.area.grid()).during(END_S + AHEAD_S - 60, END_S + AHEAD_S + 60)
    truth, world = truth[longer.species.index("pm25"), 0], replace(longer, duration_s=END_S)
    alone, both = (Simulation(load_scenario("city", CHEAP | keys | {"seed": seed}), world) for keys in ({}, MODEL))
    whole, half = (simulation.finish().field["pm25"].to_numpy()[0] for simulation in (alone, both))
    maps = {"no model": whole, "model trained, map unchanged": half, "map carried": half * predicted_level(both)}
    return {name: root_mean_square(values - truth) for name, values in maps.items()}


if __name__ == "__main__":
    count, first = map(int, [*sys.argv[1:], *("8", "7000")[len(sys.argv) - 1 :]])
    table = pd.DataFrame([errors(seed) for seed in range(first, first + count)])
    print(table.mean().round(2))
    for rival in table.columns[:2]:
        change = table["map carried"] - table[rival]
        low, high = stats.ttest_1samp(change, 0).confidence_interval()
        print(f"carried, against '{rival}': {change.mean():+.2f} ({low:+.2f} to {high:+.2f})")
