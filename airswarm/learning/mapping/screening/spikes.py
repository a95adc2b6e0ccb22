"""Lone readings far above all others, as a corrupt frame gives: the spike test of quality control.

A narrow plume gives lone peaks too, but of every size, and a sensor takes a while to come down from one. So a peak
counts only if a wide gap parts it from every other reading of the survey, and it is gone within seconds.
"""

import numpy as np

_MOST, _ROWS_EACH = 5, 50  # spikes in a survey, and the readings that it takes to judge each
_GAP = 10.0  # times the median, and times any other reading's excess over it
_SUDDEN_S = 15.0


def spikes(values: np.ndarray, seconds: np.ndarray, devices: list[np.ndarray]) -> np.ndarray:
    """The rows of one species' `values`, in order of time, that are spikes. `devices` holds each one's rows."""
    finite = np.isfinite(values)
    read = values[finite]
    most = min(_MOST, len(read) // _ROWS_EACH)
    if not most:
        return np.zeros(0, int)
    median = np.median(read, overwrite_input=True)
    read.partition(-most - 1)
    excess = np.sort(read[-most - 1 :]) - median
    gaps = np.flatnonzero((excess[1:] > _GAP * np.maximum(excess[:-1], abs(median))) & (excess[:-1] > 0))
    if not len(gaps):
        return np.zeros(0, int)
    high = values - median >= excess[gaps[0] + 1]
    found = []
    for rows in devices:
        rows = rows[finite[rows]]
        for at in np.flatnonzero(high[rows]):
            around = rows[max(at - 1, 0) : at + 2]
            if high[around].sum() == 1 < len(around) and np.diff(seconds[around]).max() <= _SUDDEN_S:
                found.append(rows[at])
    # Beside a real peak of that size, a lone one may be real too.
    return np.array(found if len(found) == high.sum() else [], int)
