"""Step a run, read the batteries on the way, and call home any drone that falls under half charge."""

import airswarm

changes = {
    "duration_min": 20,
    "area.cell_m": 150,
    "uavs.count": 3,
    "uavs.launch_min": 0,
    "uavs.planner": "lawnmower",
    "map.method": "kriging",
    "scoring": {"checkpoints": 0, "baselines": []},
}
simulation = airswarm.start("leak", changes)

while simulation.running:
    simulation.step()
    low = simulation.uavs.select(lambda uav: uav.state == "flying" and uav.charge < 0.5)
    low.do("recall")
    if simulation.t_s % 300 == 0:
        drones = ", ".join(f"{uav.name} {uav.state} at {uav.charge:.0%}" for uav in simulation.uavs)
        print(f"{simulation.now:%H:%M}  {drones}; {len(simulation.readings())} readings delivered")

results = simulation.finish()
print(f"RMSE {results.summary.map.rmse:.1f} µg/m³, lowest charge {results.summary.fleet.lowest_charge:.0%}")
