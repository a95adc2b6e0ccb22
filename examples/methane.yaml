# airswarm run examples/methane.yaml
format: 1
name: methane leak
description: Two drones look for a gas leak of 18 kg/h on a rural site
duration_min: 20
area: {width_m: 800, length_m: 800, height_m: 60, cell_m: 20, layer_m: 10, terrain: rural}
city: {built_share: 0.1, building_height_m: 6, vehicles_h: 0}
weather: {wind_speed_m_s: 3, wind_dir_deg: 250, stability: C}
sources:
  - {kind: leak, name: wellhead, emits: {ch4: 5}, radius_m: 3}  # g/s; the seed hides it
uavs:
  count: 2
  floor_m: 5
  ceiling_m: 15  # the plume of a leak at the ground is shallow
  instrument: {lag_s: 1, gain_error: 0.01, noise_share: 0.01}  # a laser spectrometer
stations: {count: 3}
map: {pollutants: [ch4], window_min: 20}
