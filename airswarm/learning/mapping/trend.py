"""A survey's trend where it is linear: the background, the calibration, and multiples of given shapes."""

from dataclasses import dataclass, replace

import numpy as np

from airswarm.learning.mapping.least_squares import Fit, Prior, Problem
from airswarm.learning.mapping.owner import Owner
from airswarm.learning.mapping.residuals import Envelope

_COVARIANCE_STEPS = 0, 3, 3  # in each round
_TAILS = 30.0  # nearly normal: the intervals must allow for the large errors too


@dataclass(frozen=True, eq=False)
class Shapes:
    """A signal that is a weighted sum of fixed `shapes` (n, s), whose errors grow with their widened `sizes`."""

    shapes: np.ndarray
    sizes: np.ndarray
    width_m: np.ndarray

    @classmethod
    def none(cls, count: int) -> "Shapes":
        return cls(np.empty((count, 0)), np.empty((count, 0)), np.ones(count))

    def excess(self, vector: np.ndarray) -> np.ndarray:
        return self.shapes @ vector

    def jacobian(self, vector: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.shapes @ vector, self.shapes

    def envelope(self, vector: np.ndarray) -> Envelope:
        return Envelope(np.abs(self.sizes @ vector), self.width_m)


@dataclass(frozen=True, eq=False)
class Trend:
    owners: list[Owner]
    problem: Problem
    fit: Fit


def fit_trend(owners: list[Owner], prior: Prior, earlier: Trend | None = None) -> Trend:
    """Generalised least squares, in turn with the covariance, perhaps from the background of an `earlier` fit."""
    vector = prior.mean.copy()
    problem = Problem(owners, lambda _: prior, earlier.problem.spreads if earlier else {})
    if earlier:
        shared = len(owners[0].frame.prior)
        vector[:shared] = earlier.fit.vector[:shared]
    for steps in _COVARIANCE_STEPS:
        owners = [owner.reweighed(vector, steps, hot_spots="texture", tails=_TAILS) for owner in owners]
        problem = replace(problem, owners=owners)
        for _ in range(3):
            fit = problem.refine(vector, 3)
            vector, problem = fit.vector, problem.relearnt(fit)
    return Trend(owners, problem, fit)
