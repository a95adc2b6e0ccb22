format: 1
name: leak
description: "The test of mappers and planners: 4 drones and 6 stations look for 3 to 5 stacks that the seed hides"
duration_min: 45
weather: {wind_speed_m_s: [2, 4], wind_dir_deg: [0, 360], meander_deg: 15, stability: D}
sources:
  - {kind: stack, count: [3, 5], height_m: [10, 80], rate_g_s: [3, 12]}
uavs: {count: 4, energy_budget_wh: 360, swap_min: 1}
stations: {count: 6}
map: {pollutants: [pm25]}
scoring: {checkpoints: 8}
