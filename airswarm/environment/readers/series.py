"""Values between the samples of a time series."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

_METRES_A_DEGREE = 111_200.0


def seconds(times: np.ndarray) -> np.ndarray:
    """Since 1970. A float keeps a quarter of a microsecond."""
    return times.astype("M8[us]", copy=False).view(np.int64) / 1e6


def usual_step(at_s: np.ndarray) -> float:
    """The median interval between rising times; 0 if there is only one."""
    steps = np.diff(at_s)
    return float(np.median(steps[steps > 0])) if (steps > 0).any() else 0.0


def metres_apart(
    lat: np.ndarray, lon: np.ndarray, other_lat: np.ndarray | float, other_lon: np.ndarray | float
) -> np.ndarray:
    """On a plane, which serves to tell near from far."""
    east = ((lon - other_lon + 180) % 360 - 180) * np.cos(np.radians(lat))
    return _METRES_A_DEGREE * np.hypot(lat - other_lat, east)


@dataclass(frozen=True, eq=False)
class Series:
    at_s: np.ndarray
    """(n,) rising."""
    values: np.ndarray

    @staticmethod
    def of(at_s: np.ndarray, values: np.ndarray) -> "Series":
        """Without its gaps, in order, and with the mean of samples that share a time."""
        known = ~np.isnan(values)
        at_s, values = at_s[known], values[known]
        if (np.diff(at_s) <= 0).any():
            at_s, which = np.unique(at_s, return_inverse=True)
            values = np.bincount(which, values) / np.bincount(which)
        return Series(at_s, values)

    @cached_property
    def step_s(self) -> float:
        return usual_step(self.at_s)

    def between(self, at_s: np.ndarray, bridged: np.ndarray | float, reach_s: float) -> np.ndarray:
        """Linear between samples. `bridged` is the longest gap to cross, or (n - 1,) that for each gap.

        Beside a longer gap or an end, the nearest sample holds for `reach_s`; after that there is NaN.
        """
        if not len(self.at_s):
            return np.full(len(at_s), np.nan)
        crossed = np.concatenate([[False], np.diff(self.at_s) <= bridged, [False]])
        after = np.searchsorted(self.at_s, at_s)
        values = np.interp(at_s, self.at_s, self.values)
        loose = np.flatnonzero(~crossed[after])
        sides = np.clip([after[loose] - 1, after[loose]], 0, len(self.at_s) - 1)
        away_s = np.abs(self.at_s[sides] - at_s[loose])
        nearest = np.where(away_s[0] <= away_s[1], *sides)
        values[loose] = np.where(away_s.min(axis=0) <= reach_s, self.values[nearest], np.nan)
        return values

    def means(self, at_s: np.ndarray, span_s: float) -> np.ndarray:
        """Of the samples in a span centred on each time; NaN where there are none."""
        first, last = (np.searchsorted(self.at_s, at_s + side * span_s / 2) for side in (-1, 1))
        sums = np.append(0, np.cumsum(self.values))
        return (sums[last] - sums[first]) / np.where(last > first, last - first, np.nan)
