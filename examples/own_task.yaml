# Run from the folder that holds examples/:  airswarm run examples/own_task.yaml
format: 1
name: own task
description: 400 phones count, under differential privacy, how many of them were in air over a limit
duration_min: 10
area: {width_m: 1500, length_m: 1500, height_m: 50}
uavs: {count: 0}
phones: {count: 400, share: none}
learning:
  exposure:
    task: examples.own_task:Exposure
    scorer: examples.own_task:score
    devices: [phone]
    rounds: 1
    options: {limit: 40}
privacy: {epsilon: 2, simulate_crypto: true}
map: {pollutants: [pm25], method: kriging}
scoring: {checkpoints: 0, baselines: []}
