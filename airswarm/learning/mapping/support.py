"""Where readings were taken, and how far from there they support a map."""

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from airswarm.learning.mapping.samples import column, positions_of

_REACH_M, _LONGEST_REACH_M, _REACH_UP_M = 500.0, 25_000.0, 75.0
_SITE_SHARE = 1 / 3  # of the width of a small site, beyond which its readings say nothing
_ONE_PLACE_M = 1.0
PIECE_ROWS = 1_000_000
_CELLS_IN_REACH = 5  # readings closer than this fraction of the reach are one site


def path_ends(readings: pd.DataFrame) -> np.ndarray:
    """(n, 3) the far end of each open path; NaN for other rows, and for a camera, whose view fades with distance."""
    ends = np.column_stack([column(readings, f"end_{name}_m") for name in ("x", "y", "height")])
    ends[:, 2] = np.where(np.isnan(ends[:, 2]), positions_of(readings)[:, 2], ends[:, 2])
    ends[np.isnan(ends).any(axis=1) | np.asarray(readings.get("kind") == "camera")] = np.nan
    return ends


def sampled_places(readings: pd.DataFrame, among: np.ndarray) -> np.ndarray:
    """(n, 3) the distinct places of the rows marked in `among`, with the ends and middles of open paths."""
    axes = list(readings.filter(regex="^(end_)?(x|y|height)_m$"))
    columns = readings[[*axes, *readings.filter(["kind"])]]
    # In pieces, since a long record repeats its few sites millions of times.
    pieces = [slice(start, start + PIECE_ROWS) for start in range(0, max(len(readings), 1), PIECE_ROWS)]
    placing = pd.concat([columns.iloc[rows][among[rows]].drop_duplicates(axes) for rows in pieces]).drop_duplicates(
        axes
    )
    places = positions_of(placing)
    ends = path_ends(placing)
    places = np.vstack([places, ends, (places + ends) / 2])
    return places[np.isfinite(places).all(axis=1)]


def supported(places: np.ndarray, points: np.ndarray, bounds: np.ndarray | None) -> np.ndarray:
    """(m,) whether each of `points` (m, 3) has one of `places` (n, 3) within reach.

    That is 500 m across and 75 m up, less in proportion on a map of `bounds` (2, 2) under 1.5 km wide, and across
    never less than the spacing of the sites.
    """
    width_m = float(np.ptp(places[:, :2] if bounds is None else bounds, axis=0).max())
    reach_m = min(_REACH_M, _SITE_SHARE * width_m) if width_m > _ONE_PLACE_M else _REACH_M
    up_m = min(_REACH_UP_M, max(_REACH_UP_M * reach_m / _REACH_M, float(np.ptp(places[:, 2])) / 2))
    site_m = reach_m / _CELLS_IN_REACH
    sites = np.unique(np.round(places[:, :2] / site_m), axis=0) * site_m
    spacing_m = np.quantile(KDTree(sites).query(sites, [2])[0], 0.75) if len(sites) > 1 else 0
    reach_m = float(np.clip(spacing_m, reach_m, _LONGEST_REACH_M))
    unit = np.array([reach_m, reach_m, up_m])
    return np.isfinite(KDTree(places / unit).query(points / unit, distance_upper_bound=1)[0])
