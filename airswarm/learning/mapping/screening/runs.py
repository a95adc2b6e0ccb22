"""Runs of consecutive rows."""

import numpy as np


def runs_between(breaks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first row and the length of each run of n rows, given `breaks` (n - 1,) between neighbours."""
    starts = np.flatnonzero(np.append(True, breaks))
    return starts, np.diff(starts, append=len(breaks) + 1)


def neighbours(marked: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each of n rows, the nearest `marked` one at or before it (or -1), and at or after it (or n)."""
    rows = np.arange(len(marked))
    after = np.minimum.accumulate(np.where(marked, rows, len(rows))[::-1])[::-1]
    return np.maximum.accumulate(np.where(marked, rows, -1)), after
