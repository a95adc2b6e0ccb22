"""Vecchia's likelihood, in which each sample is predicted from a few near ones, and covariances fitted to it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from airswarm.cores import side_by_side
from airswarm.learning.mapping.covariance import Covariance, compiled, conditionals

TAILS = 6.0
"""Degrees of freedom of robust fits: a passing lorry must not move a source."""


@dataclass(frozen=True, eq=False)
class Neighbourhoods:
    where: np.ndarray
    """(n, 4)"""
    blur: np.ndarray
    """(n, 3 or more) variances along the axes."""
    sets: np.ndarray
    """(q, m + 1) rows of `where`: up to m predictors, padded with -1, then the one they predict."""

    @classmethod
    def chained(cls, where: np.ndarray, blur: np.ndarray, ranges: np.ndarray, size: int) -> Self:
        """Each sample with the nearest, in units of `ranges` (4,), of those before it in a scattered order."""
        # Steps of the golden ratio spread the early samples evenly along every track. Blurred ones say little about
        # their neighbours, so they come last.
        vague = (blur[:, :3] / ranges[:3] ** 2).sum(axis=1) > 0.1
        order = np.argsort(np.arange(len(where)) * 0.6180339887 % 1 + vague)
        earlier = _nearest_earlier(np.ascontiguousarray((where[order] / ranges).T), size)
        sets = np.empty((len(where), size + 1), np.int64)
        sets[order] = np.column_stack([np.where(earlier < 0, -1, order[earlier]), order])
        return cls(where, blur, sets)

    def regress(self, covariance: Covariance) -> tuple[np.ndarray, np.ndarray]:
        """The predictors' weights (q, m), and the variance (q,) of what they leave."""
        terms = covariance.ranges, covariance.amplitudes, covariance.stretches
        return conditionals(self.where, self.blur, *terms, covariance.noise_var, self.sets)

    def surprises(self, covariance: Covariance, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(q,) each sample less its prediction, and (q,) the variance expected of that."""
        weights, variance = self.regress(covariance)
        return values[self.sets[:, -1]] - (weights * values[self.sets[:, :-1]]).sum(axis=1), variance

    def whitener(self, covariance: Covariance) -> tuple[sparse.csr_array, float]:
        """The sparse matrix that makes values independent with unit variance, and the log determinant it undoes."""
        weights, variance = self.regress(covariance)
        entries = np.column_stack([-weights, np.ones(len(weights))]) / np.sqrt(variance)[:, None]
        starts = np.arange(len(weights) + 1) * self.sets.shape[1]
        shape = len(weights), len(self.where)
        matrix = sparse.csr_array((entries.ravel(), self.sets.clip(0).ravel(), starts), shape)
        return matrix, float(np.log(variance).sum())


@compiled
def _nearest_earlier(places: np.ndarray, size: int) -> np.ndarray:
    count = places.shape[1]
    nearest = np.full((count, size), -1)
    distances, best = np.empty(count), np.empty(size)
    for i in range(count):
        distances[:i] = 0
        for axis in places:
            for j in range(i):
                distances[j] += (axis[j] - axis[i]) ** 2
        best[:] = 1e300
        for j in range(i):
            if distances[j] < best[-1]:
                slot = size - 1
                while slot > 0 and best[slot - 1] > distances[j]:
                    best[slot], nearest[i, slot] = best[slot - 1], nearest[i, slot - 1]
                    slot -= 1
                best[slot], nearest[i, slot] = distances[j], j
    return nearest


def misfit(squares: np.ndarray, tails: float) -> float:
    """Minus twice the log likelihood of squared standard scores under Student's t with `tails` degrees of freedom."""
    return float((tails + 1) * np.log1p(squares / tails).sum())


def fit_covariance(
    build: Callable[[np.ndarray], Covariance],
    prior: np.ndarray,
    neighbourhoods: Neighbourhoods,
    values: np.ndarray,
    *,
    start: np.ndarray | None = None,
    steps: int = 12,
    tails: float = 1e6,
) -> tuple[np.ndarray, float]:
    """The most probable positive parameters of `build`, by Fisher scoring, and minus twice their log posterior.

    `prior` (p, 2) holds each parameter's median and the standard deviation of its logarithm.
    """
    centre, precision = np.log(prior[:, 0]), prior[:, 1] ** -2.0

    def judge(logs: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        surprise, variance = neighbourhoods.surprises(build(np.exp(logs)), values)
        cost = misfit(surprise**2 / variance, tails) + np.log(variance).sum() + precision @ (logs - centre) ** 2
        return cost, surprise, variance

    logs = centre if start is None else np.log(start)
    cost, surprise, variance = judge(logs)
    for _ in range(steps):
        nudged = side_by_side(judge, logs + 1e-3 * np.eye(len(logs)))
        by_surprise = np.array([moved - surprise for _, moved, _ in nudged]) / np.sqrt(variance) / 1e-3
        by_variance = np.log([moved / variance for _, _, moved in nudged]) / 1e-3
        score = surprise / np.sqrt(variance)
        trust = (tails + 1) / (tails + score**2)
        slope = by_surprise @ (trust * score) + by_variance @ (1 - trust * score**2) / 2 + precision * (logs - centre)
        information = (by_surprise * trust) @ by_surprise.T + by_variance @ by_variance.T / 2 + np.diag(precision)
        step = -np.linalg.solve(information, slope)
        step /= max(1, np.abs(step).max() / 1.5)
        for share in (1, 0.4, 0.1):
            trial = judge(logs + share * step)
            if trial[0] < cost:
                break
        else:
            break
        gain = cost - trial[0]
        logs, (cost, surprise, variance) = logs + share * step, trial
        if gain < 0.3:
            break
    return np.exp(logs), float(cost)
