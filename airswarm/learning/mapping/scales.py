"""A survey's own scales of length and concentration, in which every prior is stated."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from airswarm.environment.species import Species
from airswarm.learning.mapping.samples import CELL, Samples

_SMALLEST_M = 50.0
_LEAST_VARIATION = 0.2  # of the usual excess
_STEADY = 0.05  # of a long-lived gas's background; if even the lower readings vary more, they too are in plumes
_RESOLUTION = 0.05
"""Differences below this share of the usual excess are never trusted, even where clean air reads exactly zero."""


@dataclass(frozen=True, eq=False)
class Scales:
    centre: np.ndarray
    """(2,) x and y of the middle of the readings."""
    size_m: float
    """Their longest horizontal extent."""
    height_m: float
    """Their mean height."""
    level: float
    """The concentration of the cleaner air."""
    variation: float
    """How much the cleaner air's readings differ among themselves."""
    excess: float
    """The mean height of the readings above `level`, with the top tenth held at its lowest value."""
    peak: float
    """The excess at which most of the pollution was measured."""

    @classmethod
    def of(cls, samples: Samples, species: Species) -> Self:
        """For a long-lived gas, each instrument is measured from its own lowest readings."""
        reach_m = np.sqrt(3 * samples.spread[:, :2]) * (samples.astray == 0)[:, None]
        low = np.quantile(samples.where[:, :2] - reach_m, 0.002, axis=0)
        high = np.quantile(samples.where[:, :2] + reach_m, 0.998, axis=0)
        sure = (samples.stated_var == 0) | (samples.grade == CELL)
        exact = samples[sure] if sure.any() else samples
        level = float(np.quantile(exact.value, 0.25))
        above = exact.value - (floors(exact) if species.long_lived else level)
        lowest, middle, top = np.quantile(above, [0.05, 0.5, 0.9])
        excess = max(float(above.clip(0, top).mean()), 0.1 * float(above.clip(0).mean()), 1e-3 * abs(level), 1e-9)
        steady = _STEADY * species.background if species.long_lived and species.background else np.inf
        variation = float(max(min(middle - lowest, steady), _LEAST_VARIATION * excess))
        peak = max(float((np.sqrt(above.clip(0)) ** 3).sum() / (np.sqrt(above.clip(0)).sum() + 1e-30)), variation)
        size_m, height_m = max(float((high - low).max()), _SMALLEST_M), max(float(exact.where[:, 2].mean()), 1)
        return cls((low + high) / 2, size_m, height_m, level, variation, excess, peak)

    @property
    def resolution(self) -> float:
        return _RESOLUTION * self.excess


def floors(samples: Samples) -> np.ndarray:
    """(n,) what each sample's instrument reads in its cleaner air. Those that read once or twice share one value."""
    by_device = pd.Series(samples.value).groupby(samples.device)
    return np.where(
        by_device.transform("size") > 2, by_device.transform("quantile", 0.2), np.quantile(samples.value, 0.2)
    )
