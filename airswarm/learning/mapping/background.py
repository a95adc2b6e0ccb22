"""The air that blows in: a level, a vertical profile and a course in time, as a linear model."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from airswarm.learning.mapping.least_squares import Prior
from airswarm.learning.mapping.samples import Samples
from airswarm.learning.mapping.scales import Scales

_MOST_LAYERS, _THINNEST_M = 12, 6.0
_MOST_STEPS = 12
# Seen by one moving sensor, anything quicker is more likely a place than a change everywhere.
_QUICKEST_S, _QUICKEST_ALONE_S = 240.0, 900.0
_SURFACE_M, _MIXED_M = 40.0, 250.0  # the scale heights of the usual decline


@dataclass(frozen=True, eq=False)
class Background:
    """Beside the usual shapes, random walks in height and in time let it take any other, such as an inversion."""

    heights_m: np.ndarray
    """Knots of the walk in height, from the ground to the highest reading."""
    seconds: np.ndarray
    """Knots of the walk in time, from the first reading to the last."""
    prior: Prior

    @classmethod
    def of(cls, samples: Samples, scales: Scales, long_lived: bool) -> Self:
        z, first_s, last_s = samples.where[:, 2], samples.seconds.min(), samples.seconds.max()
        layers = int(min(z.max() / _THINNEST_M, _MOST_LAYERS)) if np.ptp(z) > _THINNEST_M else 0
        quickest_s = _QUICKEST_S if len(np.unique(samples.device)) > 1 else _QUICKEST_ALONE_S
        steps = int(min((last_s - first_s) / quickest_s, _MOST_STEPS))
        heights_m, seconds = np.linspace(0, z.max(), layers + 1), np.linspace(first_s, last_s + 1, max(steps, 1) + 1)
        thickness_m = z.max() / max(layers, 1)
        heights_m = np.union1d(heights_m, _sharpest_edge(samples, 2, 3)) if layers else heights_m  # an inversion
        step_s = seconds[1] - seconds[0]
        if steps and quickest_s == _QUICKEST_S:
            seconds = np.union1d(seconds, _sharpest_edge(samples, 3, 2))  # a front
        local, change = 0 if long_lived else max(scales.level, 0), scales.variation
        prior = Prior.joined(
            Prior.of(scales.level, abs(scales.level) + 5 * change),
            Prior.of(local * np.array([0.05, 0.2, 0]), (local + change) * np.array([0.15, 0.2, 0.12])),
            Prior.of(0, change * np.sqrt(np.full(len(heights_m) - 1, thickness_m) / 100), "layers"),
            Prior.of(0, change * (last_s > first_s) + 1e-6 * change, "trend"),
            Prior.of(0, 0.5 * change * np.sqrt(np.full(len(seconds) - 1, step_s) / 3600), "drift"),
            Prior.of(0, 0.3 * change * np.sqrt(np.diff(heights_m[::2]) / 100), "uneven"),
        )
        return cls(heights_m, seconds, prior)

    def design(self, where: np.ndarray, span_s: float | None = None) -> np.ndarray:
        """(n, parameters) at points (n, 4), or for the mean from time 0 to `span_s`. Trends end with the readings."""
        z = where[:, 2]
        course = _ramps(where[:, 3] if span_s is None else np.linspace(0, span_s, 201), self.seconds) - 0.5
        course = course if span_s is None else np.tile(course.mean(axis=0), (len(z), 1))
        aloft = (np.minimum(z, max(self.heights_m[-1], 400)) / _MIXED_M) ** 2
        usual = np.ones(len(z)), np.exp(-z / _SURFACE_M), np.expm1(-z / _MIXED_M), aloft
        trend = course @ np.diff(self.seconds)[:, None] / np.ptp(self.seconds)
        uneven = trend * _ramps(z, self.heights_m[::2])  # layers need not change together
        return np.column_stack([*usual, _ramps(z, self.heights_m), trend, course, uneven])


def _sharpest_edge(samples: Samples, axis: int, other: int) -> np.ndarray:
    """The two heights or times between which one step best parts the readings, less their trend along the `other`."""
    order = np.argsort(samples.where[:, axis], kind="stable")
    along, across = samples.where[order, axis], samples.where[order, other] - samples.where[:, other].mean()
    value = samples.value[order].clip(*np.quantile(samples.value, [0.05, 0.9]))
    value = value - value.mean() - across * (across @ value) / (across @ across + 1e-9)
    below = np.arange(1, len(along))
    edge = (np.cumsum(value)[:-1] ** 2 / (below * (len(along) - below)) * (np.diff(along) > 1e-3)).argmax()
    return along[edge : edge + 2]


def _ramps(values: np.ndarray, knots: np.ndarray) -> np.ndarray:
    """(n, knots - 1) each rising from 0 to 1 between two knots."""
    return ((values[:, None] - knots[:-1]) / np.diff(knots)).clip(0, 1)
