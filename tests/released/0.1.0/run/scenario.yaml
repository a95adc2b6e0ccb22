format: 1
name: tiny
description: ''
seed: 0
start: '2025-04-15T09:00:00'
utc_offset_h: null
duration_min: 6.0
area:
  lat: 30.27
  lon: 120.15
  width_m: 600.0
  length_m: 600.0
  height_m: 100.0
  cell_m: 100.0
  layer_m: 50.0
  terrain: urban
city:
  block_m: 160.0
  built_share: 0.65
  building_height_m: 22.0
  vehicles_h: 0.0
weather:
  wind_speed_m_s:
  - 2.0
  - 4.0
  wind_dir_deg:
  - 0.0
  - 360.0
  meander_deg: 15.0
  meander_min: 20.0
  veer_deg_100m: 5.0
  temperature_c: 18.0
  humidity_pct: 60.0
  cloud: 0.6
  stability: null
  mixing_height_m: null
sources:
- kind: leak
  name: null
  count: 1
  x_m: 0.0
  y_m: 0.0
  lat: null
  lon: null
  central: 0.6
  height_m: null
  radius_m: null
  rate_g_s:
  - 3.0
  - 12.0
  pm10_g_s: null
  nox_g_s: null
  so2_g_s: null
  co_g_s: null
  start_min: null
  for_min: null
background:
  pm25: 30.0
  pm10: null
  no2: 30.0
  so2: 10.0
  o3: 60.0
  co: 700.0
  patchiness: 0.15
  patch_m: 1500.0
  drift: 0.45
  diurnal: true
observations: null
truth: null
tick_s: 10.0
uavs:
  count: 1
  aircraft: mavic2
  planner: lawnmower
  battery_wh: null
  payload_kg: 0.1
  reserve: 0.2
  speed_m_s: null
  speed_limit_m_s: null
  range_m: 6000.0
  ceiling_m: 120.0
  floor_m: 15.0
  min_visibility_m: null
  swap_min: null
  max_sorties: null
  launch_min: null
  sensor: true
  camera: false
  energy_budget_wh: null
  docks: 1
  no_fly: null
  separation_m: 10.0
  clearance_m: 10.0
  swarms: {}
  instrument:
    interval_s: 5.0
    lag_s: 4.3
    gain_error: 0.05
    noise_ug_m3: 2.0
    noise_share: 0.05
    humidity_growth: 0.25
    power_w: 1.5
  computer:
    gmac_s: 10.0
    power_w: 8.0
phones:
  count: 12
  share: summed
  cells:
    size_m: 1000.0
    clip_ug_m3: 30.0
    pollutants:
    - pm25
    releases: 1
  fuzz_m: 290.0
  walking: 0.5
  driving: 0.25
  offline: 0.1
  offline_min: 8.0
  battery_wh: 15.0
  min_charge: 0.2
  block: 150
  instrument:
    interval_s: 60.0
    lag_s: 4.3
    gain_error: 0.1
    noise_ug_m3: 2.0
    noise_share: 0.1
    humidity_growth: 0.25
    power_w: 0.5
    warm_up_s: 30.0
  computer:
    gmac_s: 2.0
    power_w: 3.0
stations:
  count: 2
  sites: []
  height_m: 4.0
  instrument:
    interval_s: 60.0
    lag_s: 0.0
    gain_error: 0.01
    noise_ug_m3: 0.5
    noise_share: 0.02
    humidity_growth: 0.0
    power_w: 0.0
  computer:
    gmac_s: 2.0
    power_w: 3.0
radio:
  uplink:
    preset: lte
  mesh:
    preset: wifi
  clutter: urban
  server: ground
  masts: null
faults: []
learning:
  pollutants:
    rounds: 2
    cohort: 1.0
    algorithm: fedavg
    mu: 0.01
    server_learning_rate: null
    epochs: 3
    batch: 16
    learning_rate: 0.15
    deadline_s: 60.0
    bits: 16
    clip: null
    targets:
    - pm25
    - no2
    - so2
    - o3
    horizon_min: 1.0
    hidden: 16
    references: false
  vision: null
  forecast: null
privacy:
  epsilon: 4.0
  delta: 1e-05
  noise: shared
  encryption: paillier
  key_bits: 2048
  min_cohort: 0.7
  clip: 0.2
  map_share: 0.5
  simulate_crypto: true
map:
  method: idw
  window_min: 30.0
  standard: us
  pollutants:
  - pm25
  - no2
  effort: normal
scoring:
  coverage_radius_m: 100.0
  coverage_height_m: 25.0
  baselines:
  - mean
  checkpoints: 1
