# Run from the folder that holds examples/:  airswarm run examples/own_planner.yaml
format: 1
name: own planner
description: Two drones follow the planner in upwind_planner.py
duration_min: 20
area: {width_m: 2000, length_m: 2000}
weather: {wind_speed_m_s: 3, wind_dir_deg: 270, stability: D}
sources:
  - {kind: stack, count: 2}
uavs:
  count: 2
  planner: examples.upwind_planner:Moth
map: {pollutants: [pm25], window_min: 20}
scoring: {checkpoints: 0, baselines: [mean]}
