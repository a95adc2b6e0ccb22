# Keys that are commented out show their defaults. Remove the # to change one.
format: 1                         # Version of this file's layout.
name: city                        # The report's title.
description: 'The whole system: 8 drones in 2 swarms, 300 phones and 6 stations over 3 km square, for an hour' # One line on what it is for.
# seed: 0                         # Decides every random draw.
# start: '2025-04-15T09:00:00'    # Local date and time of the first moment, without a zone.
# utc_offset_h: null              # Hours by which that clock is ahead of UTC, which places the sun. By default the longitude's own zone.
duration_min: 60                  # Simulated time.
sources:                          # Stacks, leaks and area sources. With `observations` or `truth` there are none unless listed.
  - {kind: stack, count: 3, height_m: [25, 80], rate_g_s: [3, 10]}
  - {kind: area, count: 2, radius_m: [200, 400], rate_g_s: [1, 3]}
  - {kind: leak, rate_g_s: 4, start_min: 15}
# truth: null                     # A CF NetCDF file to use as the true air, instead of sources and background.
# tick_s: 5                       # Step of motion, sensing and radio.
# faults: []                      # Things that go wrong.

area:                             # The box of air.
  # lat: 30.27                    # Latitude of the centre.
  # lon: 120.15                   # Longitude of the centre.
  # width_m: 3000                 # Extent from west to east.
  # length_m: 3000                # Extent from south to north.
  # height_m: 300                 # Top of the mapped volume.
  # cell_m: 50                    # Horizontal size of a voxel.
  # layer_m: 25                   # Vertical size of a voxel.
  # terrain: urban                # Roughness, which sets plume spread and wind shear. (urban, rural)

city:                             # Roads, traffic and buildings.
  # block_m: 160                  # Typical distance between streets. It grows in large areas, which have at most 48 blocks a side.
  # built_share: 0.65             # Share of the plots that hold a building.
  # building_height_m: 22         # Median roof height. Most roofs are between half and twice this.
  # vehicles_h: 2500              # Daily mean traffic on a main road; side streets carry a tenth. 0 turns road emissions off.

weather:                          # Wind, sky and mixing.
  wind_speed_m_s: [2, 4]          # Mean wind at 10 m.
  wind_dir_deg: [0, 360]          # Where the wind comes from, clockwise from north. A range runs clockwise, so [340, 20] is northerly.
  # meander_deg: 15               # Standard deviation of the wind's slow swings. Its speed wanders in step; 0 gives a steady wind.
  # meander_min: 20               # Typical period of those swings.
  # veer_deg_100m: 5              # Turn of the wind for each 100 m of height up to 500 m: clockwise north of the equator, the reverse south.
  # temperature_c: 18             # Air temperature.
  humidity_pct: 60                # Relative humidity.
  cloud: 0.6                      # Share of the sky under cloud.
  # stability: null               # Pasquill class, from A (very unstable) to F (stable). By default it follows from wind, sun and cloud. (A, B, C, D, E, F)
  # mixing_height_m: null         # The lid that plumes do not cross. By default it rises through the day and falls at dusk.

background:                       # The air that blows in.
  pm25: 35                        # Fine particles.
  # pm10: null                    # All particles up to 10 µm. By default 1.7 times pm25, and never less than it.
  # no2: 30                       # Nitrogen dioxide.
  # so2: 10                       # Sulphur dioxide.
  # o3: 60                        # Ozone.
  # co: 700                       # Carbon monoxide.
  # patchiness: 0.15              # Standard deviation of the patches that the wind carries, as a share of the level.
  # patch_m: 1500                 # Typical distance from one patch to the next.
  # drift: 0.45                   # Standard deviation of the regional level over days, as a share of it. The run begins at the levels above.
  # diurnal: true                 # Whether levels and traffic follow the time of day.

observations:                     # Real station files, for a real day. `observations: FILE` is short for its `path`.
  # stations: null                # A table of station names with their latitude and longitude. One found among the files is used by itself.
  # columns: {}                   # Which column holds what, as `pm25: PM2.5_CF1`. An empty name leaves the quantity out.
  # units: {}                     # The unit of a quantity, as `no2: ppb`.
  # tz: null                      # The zone of times that name none, as `Asia/Shanghai` or `+08:00`. All times are then given in it.
  # day_first: null               # Whether 01/02/2024 is 1 February. Needed only where the dates do not show it.
  # ground_m: null                # Height of the ground above sea level, taken off an altitude column; 0 if that is above ground already.
  # position: null                # Latitude and longitude of files that give none. Columns of x and y metres are counted from here.
  # valid: {}                     # The lowest and highest value to keep, in the tidy table's unit, as `pm25: [0, 500]`.
  # decimal: null                 # The decimal mark. Needed only where every number could be read both ways, as 1,234 can.
  # encoding: null                # The text encoding, as `gbk` or `cp1252`, where it is detected wrongly.
  # sheet: null                   # The one sheet of a workbook to read, instead of all that hold readings.
  # path: null                    # A file, a folder or a list of them. A stations.csv beside them gives the positions.
  # date: null                    # The day to run, from the time of day in `start`. By default the day in `start`.

uavs:                             # The fleet.
  count: 8                        # Number of UAVs. Swarms that give no count share the rest of `uavs.count` evenly.
  # aircraft: mavic2              # A preset's name, or your own aircraft's figures. (mavic2, matrice350)
  # planner: informative          # informative, lawnmower, greedy, profile, random, or your own as module:Class.
  # battery_wh: null              # Replaces the aircraft's battery capacity; its mass stays.
  # payload_kg: 0.1               # Mass of the sensors on board.
  # reserve: 0.2                  # Share of the battery that must be left on landing.
  # speed_m_s: null               # Cruising airspeed. If left out, each leg is flown at the speed of least energy per metre in its wind.
  # speed_limit_m_s: null         # Highest speed over the ground.
  # range_m: 6000                 # Greatest distance from the UAV's dock.
  # ceiling_m: 120                # Greatest height above ground.
  # floor_m: 15                   # Least height above ground, except when taking off and landing.
  # min_visibility_m: null        # In thicker haze than this, UAVs come home and stay there.
  swap_min: 3                     # Swap in a full battery, which takes this long, instead of charging.
  # max_sorties: null             # Take-offs allowed for each UAV, such as the number of its batteries.
  # launch_min: null              # When to take off first. If left out, as late as lets all the flying be done, ending in the map's window.
  # sensor: true                  # Whether it carries air-quality sensors.
  camera: true                    # Whether it carries a camera.
  # energy_budget_wh: null        # The most that the whole fleet may spend on flight, shared out in proportion to the aircraft's power.
  docks: 2                        # A number of docks to spread over the area, or a list of them. UAVs are dealt out to them in turn.
  # no_fly: null                  # A GeoJSON file of polygons that no UAV may enter.
  # separation_m: 10              # Least distance between two UAVs in the air.
  # clearance_m: 10               # Least distance from roofs, walls and no-fly zones.
  swarms:                         # Named swarms, each overriding the keys above.
    environment: {}
    university: {}
  instrument:                     # A drone's sensor, of a better grade than a phone's.
    # interval_s: 5               # Time between readings, rounded to whole ticks.
    # lag_s: 4.3                  # Time constant of the response.
    # gain_error: 0.05            # Spread of the fixed gain from unit to unit.
    # noise_ug_m3: 2              # White noise in PM2.5 at zero concentration; the gases have more.
    # noise_share: 0.05           # Further white noise, as a share of the value.
    # humidity_growth: 0.25       # Exponent γ by which particles read high in air above 40% humidity: ((1 - RH) / 0.6)^-γ.
    # power_w: 1.5                # Electrical power while measuring.
  computer:                       # The processor that trains and encrypts.
    # gmac_s: 10                  # Billions of multiply-adds a second.
    # power_w: 8                  # Electrical power while working.

phones:                           # People who carry a sensor along the roads.
  count: 300                      # Number of phones.
  share: summed                   # What they give the map: noised sums per cell, readings at a blurred position, plain readings, or nothing. (summed, fuzzed, exact, none)
  # fuzz_m: 290                   # Mean shift of a position under `fuzzed`: planar Laplace with ε = 2 / fuzz_m per metre and report.
  # walking: 0.5                  # Share of the people who walk.
  # driving: 0.25                 # Share who drive. The rest stay where they are.
  # offline: 0.1                  # Share of the time that a phone has no connection.
  # offline_min: 8                # Mean length of such a spell.
  # battery_wh: 15                # Battery capacity. Phones start between a sixth charged and full.
  # min_charge: 0.2               # Under this charge a phone neither measures nor sends.
  # block: 150                    # Phones whose data are kept and trained on together in one actor.
  cells:                          # The sums under `summed`.
    # size_m: 1000                # Side of a cell. Smaller cells show more, and hold fewer phones to outweigh the noise.
    # clip_ug_m3: 30              # A phone reports its difference from the stations' mean, cut off at this for PM2.5 (15 times it for CO).
    # pollutants: [pm25]          # What is summed. Each further pollutant adds noise to all.
    # releases: 1                 # The map's window is split into this many spans, each with its own sums and its part of the budget.
  instrument:                     # A clip-on sensor, which runs for `warm_up_s` before each reading.
    # interval_s: 60              # Time between readings, rounded to whole ticks.
    # lag_s: 4.3                  # Time constant of the response.
    # gain_error: 0.1             # Spread of the fixed gain from unit to unit.
    # noise_ug_m3: 2              # White noise in PM2.5 at zero concentration; the gases have more.
    # noise_share: 0.1            # Further white noise, as a share of the value.
    # humidity_growth: 0.25       # Exponent γ by which particles read high in air above 40% humidity: ((1 - RH) / 0.6)^-γ.
    # power_w: 0.5                # Electrical power while measuring.
    # warm_up_s: 30               # How long it draws power for one reading.
  computer:                       # The processor that trains and encrypts.
    # gmac_s: 2                   # Billions of multiply-adds a second.
    # power_w: 3                  # Electrical power while working.

stations:                         # Fixed monitors, which also report the weather.
  count: 6                        # Stations to spread evenly, besides those in `sites` and `observations`. By default 6 if those give none.
  # sites: []                     # Stations at chosen places.
  # height_m: 4                   # Height of the inlets.
  instrument:                     # Reference-grade analysers, which dry the air first.
    # interval_s: 60              # Time between readings, rounded to whole ticks.
    # lag_s: 0                    # Time constant of the response.
    # gain_error: 0.01            # Spread of the fixed gain from unit to unit.
    # noise_ug_m3: 0.5            # White noise in PM2.5 at zero concentration; the gases have more.
    # noise_share: 0.02           # Further white noise, as a share of the value.
    # humidity_growth: 0          # Exponent γ by which particles read high in air above 40% humidity.
    # power_w: 0                  # Mains power to count in the energy totals, which by default hold battery energy alone.
  computer:                       # The processor that trains and encrypts.
    # gmac_s: 2                   # Billions of multiply-adds a second.
    # power_w: 3                  # Electrical power while working.

radio:                            # How readings and model updates reach the server.
  # clutter: urban                # How much the buildings block paths to and from the ground. (suburban, urban, dense_urban, high_rise)
  # server: ground                # `ground`, behind the masts and wired to stations and docks; or the UAV that carries it, such as `uav-0`.
  # masts: null                   # A number of masts, or a list of them. Each has its own airtime. By default one per 9 km² or 1,000 phones.
  uplink: lte                     # From a phone or UAV to a mast, or from the ground to a server on a UAV.
  mesh: wifi                      # Between UAVs, which relay for each other; null for none.

learning:                         # The federated tasks. One that is left out, or null, does not run.
  pollutants:                     # Every device trains a small network on its own readings.
    rounds: 10                    # Rounds of training.
    # cohort: 1                   # The devices invited to each round: a share up to 1, which is all of them, or their number from 2 up.
    # algorithm: fedavg           # `fedavg`, `fedprox`, `fedadam`, or your own server as `module:Class`.
    # mu: 0.01                    # How hard `fedprox` pulls a device's model back to the server's.
    # server_learning_rate: null  # Size of the server's step; null is 1, or 0.01 for `fedadam`.
    # epochs: 3                   # Passes that a device makes over its own data in a round.
    # batch: 16                   # Samples in each local step.
    # learning_rate: 0.15         # Size of a local step.
    # deadline_s: 60              # Updates that arrive later than this after a round's start are dropped.
    # bits: 16                    # Bits for each value of an update.
    # clip: null                  # The largest norm of one device's update; null is `privacy.clip`.
    # targets: [pm25, no2, so2, o3] # One pollutant, or several to predict jointly.
    # horizon_min: 5              # How far ahead.
    # hidden: 16                  # Units in the hidden layer.
    # references: true            # Also train on pooled data and on each device alone, to compare.
  vision:                         # Drones tune the pre-trained Dense-MobileNet on their own photos. Updates are encrypted, and noised if asked.
    rounds: 5                     # Rounds of training.
    # cohort: 1                   # The devices invited to each round: a share up to 1, which is all of them, or their number from 2 up.
    # algorithm: fedavg           # `fedavg`, `fedprox`, `fedadam`, or your own server as `module:Class`.
    # mu: 0.01                    # How hard `fedprox` pulls a device's model back to the server's.
    # server_learning_rate: null  # Size of the server's step; null is 1, or 0.01 for `fedadam`.
    # epochs: 1                   # Passes that a device makes over its own data in a round.
    # batch: 16                   # Samples in each local step.
    # learning_rate: 0.0002       # Largest local Adam step, which falls over the rounds; the head alone takes eight times this.
    # deadline_s: 60              # Updates that arrive later than this after a round's start are dropped.
    # bits: 8                     # Bits for each value of an update, which is rounded stochastically.
    # clip: 0.1                   # The largest norm of one drone's update; null is `privacy.clip`.
    train: head                   # Federate only the last layer, or the whole network. (head, all)
    # budget_share: null          # The part of a drone's privacy budget spent on noise; null adds none, as a few drones would drown in it.
    photo_interval_s: 60          # Time between a drone's photos, rounded to whole ticks.
    # label_range_m: 300          # A drone with no sensor labels a photo with a station's reading, if its line of sight passes this close.
  forecast:                       # The stations' GC-LSTM inside a simulation. The keys about rounds act only with `agencies`.
    # rounds: 10                  # Rounds of training.
    # cohort: 1                   # The devices invited to each round: a share up to 1, which is all of them, or their number from 2 up.
    # algorithm: fedavg           # `fedavg`, `fedprox`, `fedadam`, or your own server as `module:Class`.
    # mu: 0.01                    # How hard `fedprox` pulls a device's model back to the server's.
    # server_learning_rate: null  # Size of the server's step; null is 1, or 0.01 for `fedadam`.
    # history_days: 30            # Days of hourly station readings to learn from: the record in `observations`, else the world's own past.
    # horizons_h: [2, 4, 6]       # Hours by which the 3D map is carried forward.
    # effort: 3                   # Scales the number of training steps.
    # members: 2                  # Networks whose forecasts are averaged. Agencies train one.
    # agencies: null              # Deal the stations to this many agencies, in strips, which federate the training; null pools their records.

privacy:                          # What protects the devices' updates and sums.
  epsilon: 4                      # One device's total privacy loss over everything it releases in the run; null adds no noise.
  # delta: 1e-05                  # The chance that Gaussian noise fails to hold that bound.
  # noise: shared                 # `shared`: Gaussian, each device adding its part. `local`: Gaussian, each adding all. `laplace`: local, δ = 0.
  encryption: paillier            # With `paillier` the server can add updates but not read them. (paillier, none)
  # key_bits: 2048                # Length of the Paillier key. 1024 is too short for anything but tests. (1024, 2048, 3072, 4096)
  # min_cohort: 0.7               # The share of the invited devices that must report before their sum is opened.
  # clip: 0.2                     # The largest norm of one device's model update (L2, or L1 under `laplace`).
  # map_share: 0.5                # The share of the budget for the phones' map sums, when they also train a model.
  # simulate_crypto: false        # Do the same fixed-point sums and charge the same bytes, time and energy without encrypting.

map:                              # The map: each pollutant's mean over a window of time, with its uncertainty.
  # method: plume                 # `plume`, `kriging`, `log-kriging`, `idw`, `ppasi`, `mean`, or your own mapper as `module:Class`.
  # window_min: 30                # The map is the mean over this many minutes, ending with the run.
  # standard: us                  # The air-quality index to report. (us, china, china-2012, india, eu)
  # pollutants: null              # The pollutants to map; by default all that were measured.
  # effort: normal                # How long `plume` searches for sources: `low`, `normal` or `high`.

scoring:                          # How the outcome is judged.
  # coverage_radius_m: 100        # A delivered reading covers the air within this distance horizontally...
  # coverage_height_m: 25         # ...and this distance vertically.
  # baselines: [mean, idw, kriging, log-kriging] # Other mappers to score on the same readings.
  # checkpoints: 3                # Quick maps made on the way, for the error over time, the time to detect a source and the viewer's slider.
