"""What planning costs: its growth with the fleet, and with `--share` its part of a whole `city` run."""

import sys
import time

from airswarm.environment.truth.world import build_world
from airswarm.scenarios.loader import load_scenario
from airswarm.simulator.model import Simulation
from airswarm.simulator.run import simulate


def fly(changes):
    scenario = load_scenario(
        "city", {"learning": {}, "uavs.camera": False, "phones.count": 0, "duration_min": 20, **changes}
    )
    simulation = Simulation(scenario, build_world(scenario, scenario.seed))
    simulation.play()
    return simulation.fleet


fly({"uavs.count": 2, "duration_min": 3})  # loads the compiled code
print("| UAVs | sorties | planning, CPU s | for each UAV, s |\n|---|---|---|---|")
for count in (8, 24, 80):
    fleet = fly({"uavs.count": count})
    planning_s = fleet.dispatch.planning_s
    print(f"| {count} | {fleet.sortie.sum()} | {planning_s:.1f} | {planning_s / count:.2f} |", flush=True)

if "--share" in sys.argv:
    started_s = time.process_time()
    planning_s = simulate(load_scenario("city")).summary["timing"]["planning_s"]
    total_s = time.process_time() - started_s
    print(f"\n`city` in one process: planning {planning_s:.1f} of {total_s:.1f} CPU s, {planning_s / total_s:.0%}")
