"""Telling moving devices from fixed ones by their positions."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

MOVING_M = 50.0
"""A fixed receiver's positions wander by less than this."""
_SMALL_SITE_M, _SLOWEST_STEP_M = 8.0, 0.3
_STEADY = 2.8  # four steps over one: 4 on a straight line, 2 in a random walk, and 1 in white noise


def extent_m(device: ArrayLike, positions: np.ndarray) -> np.ndarray:
    """(n, axes) how far the device of each row ranges along each axis of `positions` (n, axes). Gaps are skipped."""
    by_device = pd.DataFrame(positions).groupby(np.asarray(device), dropna=False)
    return (by_device.transform("max") - by_device.transform("min")).fillna(0).to_numpy()


def is_moving(device: ArrayLike, positions: np.ndarray) -> np.ndarray:
    """(n,) whether the device of each row moves: far, or within a small site but steadily. Rows are in time order."""
    ranges_m = extent_m(device, positions).max(axis=1)
    moving, unsure = ranges_m > MOVING_M, (ranges_m > _SMALL_SITE_M) & (ranges_m <= MOVING_M)
    if unsure.any():
        names = np.asarray(device)[unsure]
        by_device = pd.DataFrame(positions[unsure]).groupby(names)
        step_m, stride_m = (
            pd.Series(np.linalg.norm(by_device.diff(rows), axis=1)).groupby(names).transform("median")
            for rows in (1, 4)
        )
        moving[unsure] = (step_m > _SLOWEST_STEP_M) & (stride_m > _STEADY * step_m)
    return moving
