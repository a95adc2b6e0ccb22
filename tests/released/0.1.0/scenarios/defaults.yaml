format: 1
name: scenario
description: ''
seed: 0
start: '2025-04-15T09:00:00'
utc_offset_h: null
duration_min: 60.0
area:
  lat: 30.27
  lon: 120.15
  width_m: 3000.0
  length_m: 3000.0
  height_m: 300.0
  cell_m: 50.0
  layer_m: 25.0
  terrain: urban
city:
  block_m: 160.0
  built_share: 0.65
  building_height_m: 22.0
  vehicles_h: 2500.0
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
- kind: stack
  name: null
  count:
  - 3
  - 5
  x_m: null
  y_m: null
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
tick_s: 5.0
uavs:
  count: 4
  aircraft: mavic2
  planner: informative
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
  count: 0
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
  count: null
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
  pollutants: null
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
  simulate_crypto: false
map:
  method: plume
  window_min: 30.0
  standard: us
  pollutants: null
  effort: normal
scoring:
  coverage_radius_m: 100.0
  coverage_height_m: 25.0
  baselines:
  - mean
  - idw
  - kriging
  - log-kriging
  checkpoints: 3
