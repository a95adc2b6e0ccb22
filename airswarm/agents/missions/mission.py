"""One sortie, as a ground station needs it."""

from dataclasses import dataclass

import numpy as np

# DJI's limits on a waypoint mission, which are tighter than those of PX4 and ArduPilot.
MAX_WAYPOINTS = 99
MAX_LENGTH_M = 30_000.0
SHORTEST_LEG_M, LONGEST_LEG_M = 0.6, 1990.0
TOP_SPEED_M_S = 15.0


@dataclass(frozen=True, eq=False)
class Mission:
    """Arrays are (k,), a value for each waypoint. The first and the last waypoint are straight above the pad."""

    uav: int
    """Counted from 1, like `sortie`."""
    sortie: int
    lat: np.ndarray
    lon: np.ndarray
    height_m: np.ndarray
    """Above the pad."""
    speed_m_s: np.ndarray
    """Over the ground, on the leg that leaves the waypoint."""
    xy: np.ndarray
    """(k, 2) in the plan's local metres."""
    duration_s: float
    energy_wh: float
    landing_charge: float

    @property
    def name(self) -> str:
        return f"uav{self.uav}-sortie{self.sortie}"

    @property
    def farthest_m(self) -> float:
        return float(np.linalg.norm(self.xy - self.xy[0], axis=1).max())

    @property
    def length_m(self) -> float:
        return float(np.linalg.norm(np.diff(np.column_stack([self.xy, self.height_m]), axis=0), axis=1).sum())
