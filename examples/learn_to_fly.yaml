# For examples/learn_to_fly.py
format: 1
name: learn to fly
description: Two drones have ten minutes to cover a square kilometre
duration_min: 10
area: {width_m: 1000, length_m: 1000, height_m: 100, cell_m: 100, layer_m: 50}
sources: [{kind: stack, count: 1}]
uavs: {count: 2, launch_min: 0}
stations: {count: 1}
map: {pollutants: [pm25], method: idw}
scoring: {checkpoints: 0, baselines: []}
