"""Telling moving devices from fixed ones by their positions."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

MOVING_M = 50.0
"""A fixed receiver's positions wander by less than this."""


def extent_m(device: ArrayLike, positions: np.ndarray) -> np.ndarray:
    """(n, axes) how far the device of each row ranges along each axis of `positions` (n, axes). Gaps are skipped."""
    by_device = pd.DataFrame(positions).groupby(np.asarray(device), dropna=False)
    return (by_device.transform("max") - by_device.transform("min")).fillna(0).to_numpy()


def is_moving(device: ArrayLike, positions: np.ndarray) -> np.ndarray:
    """(n,) whether the device of each row moves."""
    return extent_m(device, positions).max(axis=1) > MOVING_M
