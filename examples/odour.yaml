# airswarm run examples/odour.yaml
format: 1
name: sewage works
description: Two species of your own, one in ppb and one in odour units
duration_min: 20
area: {width_m: 1200, length_m: 1200, height_m: 80, cell_m: 30, layer_m: 10}
weather: {wind_speed_m_s: 2.5, wind_dir_deg: 200, stability: D}
species:
  mercaptan: {label: Methyl mercaptan, unit: ppb, molar_mass_g: 48.11, background: 0.05, noise: 0.05}
  odour: {label: Odour, unit: OU/m³, background: 0.2, noise: 0.1}
sources:
  # g/s for a species with a mass; otherwise its unit times m³/s, which here is OU/s.
  - {kind: stack, name: vent, height_m: 20, emits: {mercaptan: 0.1, odour: 150000}}
uavs: {count: 2}
stations: {count: 4}
map: {pollutants: [mercaptan, odour], window_min: 20}
