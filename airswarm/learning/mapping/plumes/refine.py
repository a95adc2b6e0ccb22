"""From a guess to the nearest most probable one, and the evidence for it."""

from dataclasses import dataclass, field

import numpy as np
from scipy import sparse
from scipy.linalg import cho_solve, cholesky, solve_triangular

from airswarm.learning.mapping.likelihood import TAILS, misfit
from airswarm.learning.mapping.plumes.model import SPREADS, Guess, Model
from airswarm.learning.mapping.plumes.shape import ONSET, PER_SOURCE

_DRAW_STEPS = 6
# Minus twice the log prior odds of one more stack, leak or area, and of a source's starting late.
_SOURCE_COSTS, _ONSET_COST = np.array([1.0, 3.0, 4.0]), 10.0
_LONGEST_STEP = 2.0  # in prior standard deviations


@dataclass(frozen=True, eq=False)
class Fit:
    guess: Guess
    cost: float
    """Minus twice the log evidence, by Laplace's approximation, less the whitener's log determinant."""
    plumes: np.ndarray
    residual: np.ndarray
    """(n,) whitened."""
    slopes: np.ndarray
    """(n, p) whitened, per prior standard deviation."""
    root: np.ndarray
    """(p, p) the lower Cholesky factor of the posterior precision, in prior standard deviations."""

    @property
    def count(self) -> int:
        return len(self.guess.sources)

    @property
    def variances(self) -> np.ndarray:
        """(p,) as shares of the prior's."""
        return (solve_triangular(self.root, np.eye(len(self.root)), lower=True, check_finite=False) ** 2).sum(axis=0)

    def doubts(self, parameter: int) -> np.ndarray:
        """(sources,) the standard deviation of one parameter of each source, as a share of the prior's."""
        return np.sqrt(self.variances[len(self.guess.shared) + parameter :: PER_SOURCE])


@dataclass(frozen=True, eq=False)
class Problem:
    """A model, and the covariance and prior under which guesses are compared."""

    model: Model
    whitener: sparse.csr_array
    spreads: dict[str, float] = field(default_factory=SPREADS.copy)

    def refine(
        self, guess: Guess, steps: int, settled: float = 0.3, jitter: tuple[np.ndarray, np.ndarray] | None = None
    ) -> Fit:
        """Levenberg-Marquardt until a step gains less than `settled`. `jitter` shifts the data and the prior's mean."""
        model = self.model
        mean, sd, _ = model.prior(guess, self.spreads)
        data_shift, prior_shift = jitter or (0, 0)

        def judge(trial: Guess) -> tuple[float, np.ndarray, np.ndarray, np.ndarray]:
            plumes = model.plumes(trial)
            residual = self.whitener @ (model.samples.value - model.expected(trial, plumes)) + data_shift
            offset = (trial.vector - mean) / sd + prior_shift
            return misfit(residual**2, TAILS) + offset @ offset, plumes, residual, offset

        cost, plumes, residual, offset = judge(guess)
        damping, identity = 1.0, np.eye(len(sd))
        for _ in range(steps):
            trust = np.sqrt((TAILS + 1) / (TAILS + residual**2))
            slopes = self.whitener @ model.slopes(guess, plumes)
            slopes *= sd
            weighted = slopes * trust[:, None]
            precision, pull = weighted.T @ weighted + identity, weighted.T @ (trust * residual) - offset
            for _ in range(6):
                root = cholesky(precision + damping * identity, lower=True, check_finite=False)
                step = cho_solve((root, True), pull, check_finite=False)
                trial = guess.moved(sd * step / max(1, np.abs(step).max() / _LONGEST_STEP))
                outcome = judge(trial)
                if outcome[0] < cost:
                    break
                damping = 6 * damping + 3
            else:
                break
            gain, guess, damping = cost - outcome[0], trial, damping / 4
            cost, plumes, residual, offset = outcome
            if gain < settled:
                break
        root = cholesky(precision, lower=True, check_finite=False)
        cost += 2 * np.log(root.diagonal()).sum() + _SOURCE_COSTS[guess.kinds].sum()
        cost += _ONSET_COST * np.count_nonzero(guess.sources[:, ONSET] > 1)
        return Fit(guess, float(cost), plumes, residual, slopes, root)

    def misfit(self, guess: Guess) -> float:
        expected = self.model.expected(guess, self.model.plumes(guess))
        return misfit((self.whitener @ (self.model.samples.value - expected)) ** 2, TAILS)

    def learnt_spreads(self, fit: Fit) -> dict[str, float]:
        """One step of MacKay's rule, which holds each group near its starting spread until readings say otherwise."""
        mean, sd, group = self.model.prior(fit.guess, self.spreads)
        determined = 1 - fit.variances
        squares = ((fit.guess.vector - mean) / sd) ** 2
        return {
            name: float(
                np.sqrt(
                    (spread**2 * squares[group == name].sum() + 0.5 * SPREADS[name] * spread)
                    / (determined[group == name].sum() + 0.5)
                )
            )
            for name, spread in self.spreads.items()
        }

    def draw(self, guess: Guess, rng: np.random.Generator) -> list[Guess]:
        """Two opposite draws from around a fit: the best guesses for readings and a prior that are both perturbed."""
        data, prior = rng.standard_normal(len(self.model.samples)), rng.standard_normal(len(guess.vector))
        return [self.refine(guess, _DRAW_STEPS, 1, (sign * data, sign * prior)).guess for sign in (1, -1)]
