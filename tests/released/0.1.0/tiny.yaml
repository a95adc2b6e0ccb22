name: tiny
duration_min: 6
tick_s: 10
area: {width_m: 600, length_m: 600, height_m: 100, cell_m: 100, layer_m: 50}
city: {vehicles_h: 0}
sources: [{kind: leak, x_m: 0, y_m: 0}]
uavs: {count: 1, planner: lawnmower}
phones: {count: 12}
stations: {count: 2}
learning: {pollutants: {rounds: 2, horizon_min: 1, references: false}}
privacy: {simulate_crypto: true}
map: {method: idw, pollutants: [pm25, no2]}
scoring: {baselines: [mean], checkpoints: 1}
