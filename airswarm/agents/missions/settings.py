"""Defaults for real flights."""

FLOOR_M = 30.0
"""Above most trees, wires and houses, which a map does not know."""
CEILING_M = 115.0
"""Under the usual legal limit, with room for a barometer's drift."""
LEGAL_CEILING_M = 120.0
HIGHEST_M = 500.0
"""DJI aircraft load no waypoint above this."""
MAX_BATTERIES = 20
