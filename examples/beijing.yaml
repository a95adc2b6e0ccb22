# Central Beijing on 8 December 2015, the day of the city's first red alert for haze.
# Real stations set the background air and the weather; the drones, phones and streets are simulated.
# Get the UCI "Beijing Multi-Site Air Quality" files, put a stations.csv (station, lat, lon) beside them, and run
#   airswarm run examples/beijing.yaml --set observations.path=FOLDER
format: 1
name: beijing
description: "A real haze day: central Beijing on 8 December 2015, with its six monitoring stations"
start: 2015-12-08 10:00
utc_offset_h: 8
duration_min: 60
observations: {}
area: {lat: 39.93, lon: 116.40, width_m: 13000, length_m: 13000, height_m: 300, cell_m: 250}
weather: {cloud: 1, mixing_height_m: 400}  # the files hold neither; these are typical of winter haze
background: {patchiness: 0.1, patch_m: 4000}
uavs: {count: 8, docks: 4, swap_min: 3}
phones: {count: 300, share: summed}
radio: {uplink: lte, mesh: wifi}
learning:
  pollutants: {rounds: 10}
privacy: {epsilon: 4, encryption: paillier}
scoring: {coverage_radius_m: 250}
