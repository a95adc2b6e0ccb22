"""One sortie, as a ground station needs it."""

from dataclasses import dataclass, field

import numpy as np

# DJI's limits on a waypoint mission, which are tighter than those of PX4 and ArduPilot.
MAX_WAYPOINTS = 99
MAX_LENGTH_M = 30_000.0
SHORTEST_LEG_M, LONGEST_LEG_M = 0.8, 1990.0


@dataclass(frozen=True, eq=False)
class Fence:
    """Rings are (k, 2) latitude and longitude, clockwise and not closed."""

    inside: np.ndarray | None = None
    """The ring to stay in."""
    outside: list[np.ndarray] = field(default_factory=list)
    circles: list[tuple[float, float, float]] = field(default_factory=list)
    """Latitude, longitude and radius in metres of each circle to stay out of."""
    left_out: int = 0
    """Zones for which the autopilot has no room."""


@dataclass(frozen=True, eq=False)
class Escape:
    """How an aircraft gets down when it breaks off: it climbs to `height_m` if lower, flies straight, and lands."""

    height_m: float = 0.0
    """Above the pad."""
    clear_home: float = 1.0
    """The share of the route from which the line to the pad is clear of ground, buildings and zones."""
    rally: np.ndarray = field(default_factory=lambda: np.empty((0, 3)))
    """(r, 3) latitude, longitude and height above the pad, of places to make for when they are nearer than home."""
    rally_height_m: float = 0.0
    """The return height that is enough with the rally points."""
    clear_rally: float = 1.0
    """The share from which the line to the nearest of them is clear."""


@dataclass(frozen=True, eq=False)
class Mission:
    """Arrays are (k,), a value for each waypoint. The first is straight above the pad, and the last beside it."""

    uav: int
    """Counted from 1, like `sortie`."""
    sortie: int
    lat: np.ndarray
    lon: np.ndarray
    height_m: np.ndarray
    """Above the pad."""
    above_ground_m: np.ndarray
    speed_m_s: np.ndarray
    """Over the ground, on the leg that leaves the waypoint."""
    dwell_s: np.ndarray
    xy: np.ndarray
    """(k, 2) in the plan's local metres."""
    pad_m: float
    """The pad's elevation; 0 on level ground whose elevation is not given."""
    duration_s: float
    energy_wh: float
    landing_charge: float
    fence: Fence = field(default_factory=Fence)
    escape: Escape = field(default_factory=Escape)

    @property
    def name(self) -> str:
        return f"uav{self.uav}-sortie{self.sortie}"

    @property
    def points(self) -> np.ndarray:
        """(k, 3) x, y and altitude."""
        return np.column_stack([self.xy, self.pad_m + self.height_m])

    @property
    def farthest_m(self) -> float:
        return float(np.linalg.norm(self.xy - self.xy[0], axis=1).max())

    @property
    def length_m(self) -> float:
        return float(np.linalg.norm(np.diff(self.points, axis=0), axis=1).sum())

    @property
    def heading_deg(self) -> np.ndarray:
        """Of the leg that leaves each waypoint, clockwise from north."""
        east, north = np.diff(self.xy, axis=0, append=self.xy[-1:]).T
        return np.round(np.degrees(np.arctan2(east, north))).astype(int) % 360


def along(points: np.ndarray, step_m: float) -> tuple[np.ndarray, np.ndarray]:
    """Samples (n, d) of a path (k, d), at most `step_m` apart over the ground, and the rows (k,) of its corners."""
    pieces = np.maximum(np.ceil(np.hypot(*np.diff(points[:, :2], axis=0).T) / step_m), 1).astype(int)
    corners = np.append(0, np.cumsum(pieces))
    return np.column_stack([np.interp(np.arange(corners[-1] + 1), corners, axis) for axis in points.T]), corners


def flown_m(points: np.ndarray) -> np.ndarray:
    """(k,) the distance over the ground to each point of a path."""
    return np.append(0, np.cumsum(np.hypot(*np.diff(points[:, :2], axis=0).T)))
