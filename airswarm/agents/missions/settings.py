"""Defaults and limits for real flights."""

FLOOR_M = 30.0
"""Above most trees, wires and houses, which a map does not know."""
LEGAL_CEILING_M = 120.0
DRIFT_M = 5.0
"""Kept below every legal limit, for a barometer's drift."""
CEILING_M = LEGAL_CEILING_M - DRIFT_M
LOWEST_M, HIGHEST_M = -200.0, 500.0
"""DJI aircraft load no waypoint beyond these, counted from the pad."""
MAX_BATTERIES = 20
MAX_DWELL_S = 300.0
FLAT = "flat"
CURTAIN = "curtain"
FIRMWARES = {"px4": 12, "ardupilot": 3}
"""MAVLink's MAV_AUTOPILOT."""
DJI_MODELS = {
    "m3e": ("Mavic 3E", 77, 0, 66),
    "m3t": ("Mavic 3T", 77, 1, 67),
    "m3m": ("Mavic 3M", 77, 2, 68),
    "m30": ("Matrice 30", 67, 0, 52),
    "m30t": ("Matrice 30T", 67, 1, 53),
    "m300": ("Matrice 300 RTK", 60, 0, 65534),
    "m350": ("Matrice 350 RTK", 89, 0, 65534),
    "m3d": ("Matrice 3D", 91, 0, 80),
    "m3td": ("Matrice 3TD", 91, 1, 81),
}
"""The title, and WPML's codes for the aircraft, its variant and its payload; 65534 is another maker's sensor."""
