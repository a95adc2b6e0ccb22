# A small bench for federated learning. Run from the folder that holds examples/:  airswarm run examples/lab.yaml
format: 1
name: lab
description: 60 phones train a virtual sensor over the radio, with no noise and no encryption
duration_min: 40
tick_s: 10
area: {width_m: 1500, length_m: 1500, height_m: 50, cell_m: 150, layer_m: 50}
uavs: {count: 0}
phones: {count: 60, share: none}
stations: {count: 3}
learning:
  sensor:
    task: examples.virtual_sensor:VirtualSensor
    scorer: examples.virtual_sensor:score
    devices: [phone]
    rounds: 20
    epochs: 2
privacy: {epsilon: null, encryption: none, clip: 4}
map: {pollutants: [pm25], method: idw}
scoring: {checkpoints: 0, baselines: []}
