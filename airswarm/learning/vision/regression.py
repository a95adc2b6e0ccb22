"""Kernel ridge regression that several owners can fit together, to the same answer as on their pooled photos.

Random Fourier features (Rahimi and Recht 2007) stand in for a Laplace kernel, so the model holds no photo's data, and
conjugate gradients need nothing from the owners but one sum a round.
"""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from scipy.sparse.linalg import LinearOperator, cg

from airswarm.learning.vision.owners import Owners

RIDGE = 0.1
SHARPNESS = 1.5
"""The kernel between two typical photos is e to minus this."""
FEWEST_WAVES, MOST_WAVES = 2048, 16_384
WAVE_VALUES = 100_000_000
"""Photos × waves held in memory; a large set gets fewer waves."""
MOST_ROUNDS = 100


@cache
def _draws(columns: int, waves: int) -> tuple[np.ndarray, np.ndarray]:
    """Cauchy frequencies (columns, waves) and phases (waves,). Saved models rely on PCG64's fixed raw stream."""
    bits = np.random.PCG64(0)

    def uniform() -> np.ndarray:
        return (bits.random_raw(waves) >> 11) * 2.0**-53

    phases, frequencies = (2 * np.pi * uniform()).astype(np.float32), np.empty((columns, waves), np.float32)
    for row in frequencies:  # one at a time stays in the cache
        row[:] = np.tan(np.pi * (uniform() - 0.5))
    return frequencies, phases


@dataclass(frozen=True, eq=False)
class Regression:
    centre: np.ndarray
    """(d,) the mean descriptor."""
    rates: np.ndarray
    """(d,) how fast the kernel falls along each column."""
    weights: np.ndarray
    """(waves,)"""
    mean: np.ndarray
    """() the mean label."""

    def waves(self, descriptors: np.ndarray) -> np.ndarray:
        """(n, waves), whose inner products approach the kernel."""
        frequencies, phases = _draws(len(self.centre), len(self.weights))
        angles = ((descriptors - self.centre) * self.rates).astype(np.float32) @ frequencies
        angles += phases
        return np.multiply(np.cos(angles, out=angles), np.float32(np.sqrt(2 / len(phases))), out=angles)

    def predict(self, descriptors: np.ndarray) -> np.ndarray:
        parts = np.array_split(descriptors, len(descriptors) // 1000 + 1)
        return np.maximum(self.mean + np.concatenate([self.waves(part) @ self.weights for part in parts]), 0)


def fit_regression(descriptors: np.ndarray, shares: np.ndarray, labels: np.ndarray, owners: Owners) -> Regression:
    """Fit `labels` (n,) to `descriptors` (n, d), whose columns count by `shares` (d,), which add up to 1."""
    count, table = len(labels), np.column_stack([descriptors, labels])
    means = owners.sum([table[rows].sum(axis=0) for rows in owners.rows]) / count
    centre, mean = means[:-1], means[-1]
    spread = owners.sum([np.abs(descriptors[rows] - centre).sum(axis=0) for rows in owners.rows]) / count
    # Two photos differ by about √2 mean deviations. The floor keeps a column that never varied from ruling.
    rates = SHARPNESS * shares / (np.sqrt(2) * np.maximum(spread, 1e-2))
    size = int(np.clip(WAVE_VALUES // count // FEWEST_WAVES * FEWEST_WAVES, FEWEST_WAVES, MOST_WAVES))
    model = Regression(centre, rates, np.zeros(size, np.float32), np.asarray(mean))
    held = [model.waves(descriptors[rows]) for rows in owners.rows]

    def curvature(direction: np.ndarray) -> np.ndarray:
        return owners.sum([waves @ direction.astype(np.float32) @ waves for waves in held]) + RIDGE * direction

    errors = (labels - mean).astype(np.float32)
    slope = owners.sum([errors[rows] @ waves for rows, waves in zip(owners.rows, held, strict=True)]).astype(float)
    weights, _ = cg(LinearOperator((size, size), curvature, dtype=float), slope, rtol=3e-4, maxiter=MOST_ROUNDS)
    return replace(model, weights=weights.astype(np.float32))
