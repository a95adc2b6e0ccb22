# Run from the folder that holds examples/:  airswarm run examples/own_agent.yaml
format: 1
name: own agent
description: Three buses and two stations map the streets
duration_min: 15
area: {width_m: 1500, length_m: 1500, height_m: 50}
uavs: {count: 0}
stations: {count: 2}
agents:
  bus:
    agent: examples.own_agent:Bus
    count: 3
    instrument: {interval_s: 10}
    options:
      stops: [[-500, -500], [0, -500], [500, -500], [500, 500], [0, 500], [0, 0], [-500, 0]]
map: {pollutants: [pm25], method: kriging}
scoring: {checkpoints: 0, baselines: [mean, stations]}
