"""Terrain following: altitudes along a route, with few waypoints, that never leave the corridor."""

from itertools import pairwise

import numpy as np
from scipy.ndimage import grey_closing

from airswarm.agents.missions.mission import SHORTEST_LEG_M

_SLOPE = 0.4  # of the climb before an obstacle and the descent after it
_GAP_TOLERANCES = 15  # a gap between obstacles is not dived into if it is shorter than this many tolerances


def follow(
    flown_m: np.ndarray,
    wished_m: np.ndarray,
    floor_m: np.ndarray,
    ceiling_m: np.ndarray,
    corners: np.ndarray,
    tolerance_m: float,
) -> tuple[np.ndarray, np.ndarray]:
    """The rows of the samples (n,) to put waypoints at, and their altitudes.

    Straight lines between them stay from `floor_m` to `ceiling_m`, and within `tolerance_m` of `wished_m` where
    those allow. Each of the rows `corners` gets one. A line runs on while it can end on the target without leaving
    that band: the cone intersection method (Sklansky and Gonzalez 1980).
    """
    window = 1 + int(_GAP_TOLERANCES * tolerance_m / max(np.diff(flown_m).max(), 1))
    target_m = np.maximum(wished_m, _ramped(flown_m, floor_m, window))
    target_m = np.clip(np.minimum(target_m, -_ramped(flown_m, -ceiling_m, window)), floor_m, ceiling_m)
    for first, second in pairwise(corners):  # a climb too short to be a leg is left out
        if flown_m[first] == flown_m[second] and abs(target_m[second] - target_m[first]) < SHORTEST_LEG_M:
            target_m[second] = target_m[first]
    low_m = np.maximum(floor_m, np.minimum(wished_m, target_m) - tolerance_m) - 1e-6
    high_m = np.minimum(ceiling_m, np.maximum(wished_m, target_m) + tolerance_m) + 1e-6
    rows = [0]
    for corner in corners[1:]:
        while (here := rows[-1]) < corner:
            ahead, steps = slice(here + 1, corner + 1), np.arange(1, corner - here + 1)
            least, aimed, most = ((axis[ahead] - target_m[here]) / steps for axis in (low_m, target_m, high_m))
            in_sight = (np.maximum.accumulate(least) <= aimed) & (aimed <= np.minimum.accumulate(most))
            rows.append(here + int(steps[in_sight].max(initial=1)))
    kept = np.array(rows)
    kept = kept[np.append(True, (np.diff(flown_m[kept]) > 0) | (np.diff(target_m[kept]) != 0))]
    return kept, target_m[kept]


def _ramped(flown_m: np.ndarray, limit_m: np.ndarray, window: int) -> np.ndarray:
    """A lower limit with its narrow dips filled, and ramps up to each step."""
    limit_m, ramp_m = grey_closing(limit_m, window | 1), _SLOPE * flown_m
    after_m = np.maximum.accumulate(limit_m + ramp_m) - ramp_m
    before_m = np.maximum.accumulate((limit_m - ramp_m)[::-1])[::-1] + ramp_m
    return np.maximum(after_m, before_m)
