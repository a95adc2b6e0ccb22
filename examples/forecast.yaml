# The UAV paper's two halves together. The stations' GC-LSTM learns from a month of the city's past, gives the
# ground values that correct the drones' map, and carries that map 2, 4 and 6 hours ahead into outlook.nc.
format: 1
name: forecast
description: 4 drones and 8 stations map a morning, and the stations carry the map 6 hours ahead
duration_min: 60
area: {cell_m: 100}
weather: {wind_speed_m_s: [2, 4], wind_dir_deg: [0, 360], humidity_pct: 60, cloud: 0.6}
background: {pm25: 35}
sources:
  - {kind: stack, count: 3, height_m: [25, 80], rate_g_s: [3, 10]}
uavs: {count: 4, swap_min: 3}
phones: {count: 0}
stations: {count: 8}
map: {pollutants: [pm25, no2, o3]}
scoring: {checkpoints: 0}
learning:
  forecast: {history_days: 30, horizons_h: [2, 4, 6]}
