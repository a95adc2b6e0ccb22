"""A survey's trend as an ensemble, and the fit of one that is linear in given shapes."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_solve, cholesky, solve_triangular

from airswarm.learning.mapping.baseline import Baseline
from airswarm.learning.mapping.leftover import Leftover, fit_leftover
from airswarm.learning.mapping.likelihood import TAILS, Neighbourhoods, misfit
from airswarm.learning.mapping.samples import Samples

Excess = Callable[[np.ndarray, np.ndarray, bool], tuple[np.ndarray, np.ndarray]]
"""From points (n, 4), their blur (n, 4) and whether the window's mean is meant, to the plumes (members, n) and the
size (n,) to which their errors are proportional."""
DEVICE_SPREAD = 0.07


@dataclass(frozen=True, eq=False)
class Trend:
    baseline: Baseline
    angle: float
    """Of the first axis, in radians left of east."""
    backgrounds: np.ndarray
    """(members, profiles)"""
    log_gains: np.ndarray
    """(members, exposures)"""
    leftover: Leftover
    excess: Excess | None = None


@dataclass(frozen=True, eq=False)
class LinearFit:
    """The coefficients are those of the shapes, then the background's, then the log gains."""

    coefficients: np.ndarray
    root: np.ndarray
    """The lower Cholesky factor of their posterior precision."""
    leftover: Leftover
    cost: float
    """Minus twice the log evidence."""

    def draws(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """(count, p) in opposite pairs, so that their mean is exact; `count` is even."""
        steps = solve_triangular(self.root.T, rng.standard_normal((len(self.root), count // 2))).T
        return self.coefficients + np.vstack([steps, -steps])

    def trend(self, draws: np.ndarray, baseline: Baseline, angle: float, excess: Excess | None = None) -> Trend:
        backgrounds, log_gains = np.split(draws[:, -len(baseline.prior) :], [baseline.PROFILES], axis=1)
        return Trend(baseline, angle, backgrounds, log_gains, self.leftover, excess)


def fit_linear(
    samples: Samples, near: Neighbourhoods, baseline: Baseline, shapes: np.ndarray, shape_sd: np.ndarray, size_m: float
) -> LinearFit:
    """Fit gain × (background + `shapes` (n, s) × coefficients) and the leftover's covariance, in turn."""
    design, exposures = np.hstack([shapes, baseline.profiles(near.where)]), baseline.exposures(samples)
    mean, sd = np.vstack([np.column_stack([np.zeros(len(shape_sd)), shape_sd]), baseline.prior]).T
    own = np.arange(len(sd)) >= len(sd) - len(baseline.devices)
    sd[own], linear = DEVICE_SPREAD, design.shape[1]
    coefficients, leftover = mean.copy(), Leftover.usual(baseline.typical, size_m)
    plume, level = np.abs(shapes @ shape_sd) / 2, np.full(len(samples), baseline.typical)
    for last in (False, False, True):
        whitener, log_det = near.whitener(leftover.among(samples, near.blur, plume, level))
        for step in range(4):
            gains = np.exp(exposures @ coefficients[linear:])
            level = gains * (design @ coefficients[:linear])
            residual = whitener @ (samples.value - level)
            trust = (TAILS + 1) / (TAILS + residual**2)
            slopes = whitener @ np.hstack([design * gains[:, None], exposures * level[:, None]])
            root = cholesky((slopes.T * trust) @ slopes + np.diag(sd**-2), lower=True)
            if step < 3:
                change = cho_solve((root, True), slopes.T @ (trust * residual) - (coefficients - mean) / sd**2)
                coefficients += change / max(1, np.abs(change[linear:]).max() / 0.5)
        if last:
            break
        sd[own] = np.sqrt((coefficients[own] @ coefficients[own] + DEVICE_SPREAD**2) / (own.sum() + 1))
        plume = np.abs(shapes @ coefficients[: len(shape_sd)])
        leftover = fit_leftover(leftover, samples, near, samples.value - level, plume, level, steps=4)
    cost = misfit(residual**2, TAILS) + log_det + (((coefficients - mean) / sd) ** 2).sum()
    return LinearFit(coefficients, root, leftover, float(cost + 2 * np.log(root.diagonal() * sd).sum()))
