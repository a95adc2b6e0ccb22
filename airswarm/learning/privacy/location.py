"""Geo-indistinguishability: hiding where a reading was taken."""

import numpy as np


def planar_laplace(xy: np.ndarray, epsilon_per_m: float, rng: np.random.Generator) -> np.ndarray:
    """Positions `xy` (n, 2) moved by planar Laplace noise (Andrés et al., CCS 2013), by 2/ε metres on average.

    Two places d metres apart give any one report with odds within exp(εd) of each other; n reports cost nε.
    """
    radius_m = rng.gamma(2.0, 1 / epsilon_per_m, len(xy))
    angle = rng.uniform(0, 2 * np.pi, len(xy))
    return xy + radius_m[:, None] * np.column_stack([np.cos(angle), np.sin(angle)])


def planar_laplace_sd_m(epsilon_per_m: float) -> float:
    """The standard deviation of that noise along either axis."""
    return 3**0.5 / epsilon_per_m
