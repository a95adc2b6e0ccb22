"""Bayesian nonlinear least squares over a sum of owners' terms: Levenberg-Marquardt, and the Laplace evidence."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import cho_solve, cholesky, lapack, solve_triangular

FIXED = 1e-9
"""The prior standard deviation of a parameter that is chosen and not refined."""
_LONGEST_STEP = 2.0  # in prior standard deviations
_HYPERPRIOR = 0.5  # the weight, in parameters, that holds a learnt spread near its first value
# The most that a spread may grow. Beyond that, a difference between sensors is one in the air, and a plume that is bent
# or widened further is only making up for the model's errors.
_WIDEST = {"gain": 1.4, "width": 3.0, "tilt": 4.0, "bend": 5.0, "swing": 5.0}


@dataclass(frozen=True, eq=False)
class Prior:
    """Independent normal distributions. The parameters of a named `group` share a spread that is learnt."""

    mean: np.ndarray
    sd: np.ndarray
    group: np.ndarray
    cost: float = 0.0
    """Minus twice the log prior probability of the discrete choices, such as the number of sources."""

    @classmethod
    def of(cls, mean: ArrayLike, sd: ArrayLike, group: ArrayLike = "") -> Self:
        mean, sd, group = np.broadcast_arrays(np.atleast_1d(mean), sd, group)
        return cls(mean.astype(float), sd.astype(float), group.astype("U8"))

    @classmethod
    def joined(cls, *priors: "Prior") -> Self:
        mean, sd, group = map(np.concatenate, zip(*((one.mean, one.sd, one.group) for one in priors), strict=True))
        return cls(mean, sd, group, sum(prior.cost for prior in priors))

    def __len__(self) -> int:
        return len(self.mean)


class Terms(NamedTuple):
    """One owner's share of the normal equations. Nothing else of its readings enters the fit."""

    cost: float
    """Minus twice the log likelihood."""
    gradient: np.ndarray
    """(p,) Jᵀr, which points downhill."""
    matrix: np.ndarray
    """(p, p) the Gauss-Newton matrix JᵀJ."""


class Party(Protocol):
    """`seed` adds noise to the whitened residuals, and its negative the opposite noise; 0 adds none."""

    def cost(self, vector: np.ndarray, seed: int = 0) -> float: ...

    def terms(self, vector: np.ndarray, seed: int = 0) -> Terms: ...


@dataclass(frozen=True, eq=False)
class Fit:
    vector: np.ndarray
    cost: float
    """Minus twice the log evidence by Laplace's approximation, for comparing fits under the same weights."""
    prior: Prior
    root: np.ndarray
    """(p, p) the lower Cholesky factor of the posterior precision, in prior standard deviations."""

    @cached_property
    def variances(self) -> np.ndarray:
        """(p,) as shares of the prior's."""
        return (lapack.dtrtri(self.root, lower=1)[0] ** 2).sum(axis=0)

    @property
    def sd(self) -> np.ndarray:
        return self.prior.sd * np.sqrt(self.variances)

    def draws(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """(count, p) from the Laplace posterior, in opposite pairs so that their mean is exact; `count` is even."""
        steps = solve_triangular(self.root.T, rng.standard_normal((len(self.root), count // 2))).T * self.prior.sd
        return self.vector + np.vstack([steps, -steps])


@dataclass(frozen=True, eq=False)
class Problem:
    owners: Sequence[Party]
    prior_of: Callable[[np.ndarray], Prior]
    spreads: Mapping[str, float] = field(default_factory=dict)
    """Each group's learnt spread, as a multiple of its first."""

    def misfit(self, vector: np.ndarray, seed: int = 0) -> float:
        return sum(owner.cost(vector, seed) for owner in self.owners)

    def refine(
        self, vector: np.ndarray, steps: int, settled: float = 0.3, to_beat: float = np.inf, seed: int = 0
    ) -> Fit:
        """Levenberg-Marquardt until a step gains less than `settled`, or too little to reach a cost `to_beat`.

        A `seed` perturbs the readings and the prior, which makes the result a draw from around the posterior
        (randomised maximum likelihood: Oliver, He and Reynolds 1996).
        """
        prior = self.prior_at(vector)
        mean, sd = prior.mean + prior.sd * noise(seed, 0, len(prior)) * (prior.sd > FIXED), prior.sd
        damping, identity = 1.0, np.eye(len(sd))
        for _ in range(steps):
            misfit, gradient, matrix = map(sum, zip(*(owner.terms(vector, seed) for owner in self.owners), strict=True))
            offset = (vector - mean) / sd
            cost, pull, precision = (
                misfit + offset @ offset,
                sd * gradient - offset,
                matrix * np.outer(sd, sd) + identity,
            )
            before = cost
            for _ in range(6):
                step = cho_solve((_cholesky(precision + damping * identity), True), pull, check_finite=False)
                step /= max(1, np.abs(step).max() / _LONGEST_STEP)
                trial = vector + sd * step * (sd > FIXED)
                trial_cost = self.misfit(trial, seed) + (offset + step) @ (offset + step)
                if trial_cost < cost:
                    vector, cost, damping = trial, trial_cost, damping / 4
                    break
                damping = 8 * damping + 4
            if before - cost < max(settled, 0.1 * (cost - to_beat)):
                break
        root = _cholesky(precision)
        return Fit(vector, float(cost + 2 * np.log(root.diagonal()).sum() + prior.cost), prior, root)

    def relearnt(self, fit: Fit) -> Self:
        """With one step of MacKay's (1992) evidence update of each group's spread."""
        squares, determined = ((fit.vector - fit.prior.mean) / fit.prior.sd) ** 2, 1 - fit.variances
        spreads = dict(self.spreads)
        for name in set(fit.prior.group) - {""}:
            own, spread = fit.prior.group == name, spreads.get(name, 1.0)
            variance = (spread**2 * squares[own].sum() + _HYPERPRIOR * spread) / (determined[own].sum() + _HYPERPRIOR)
            spreads[name] = min(float(np.sqrt(variance)), _WIDEST.get(name, np.inf))
        return replace(self, spreads=spreads)

    def prior_at(self, vector: np.ndarray) -> Prior:
        prior = self.prior_of(vector)
        sd = prior.sd.copy()
        for name, spread in self.spreads.items():
            sd[prior.group == name] *= spread
        return replace(prior, sd=sd)


def noise(seed: int, party: int, count: int) -> np.ndarray:
    """(count,) standard normal draws, which change sign with `seed`."""
    return np.sign(seed) * np.random.default_rng([abs(seed), party]).standard_normal(count) if seed else np.zeros(count)


def _cholesky(matrix: np.ndarray) -> np.ndarray:
    # Rounding in a huge JᵀJ could outweigh the prior's ones on the diagonal.
    return cholesky(matrix + np.diag(1e-11 * matrix.diagonal()), lower=True, check_finite=False)
