"""A sensor's first-order lag, dr/dt = (c - r) / τ, for simulating readings and for interpreting them."""

import numpy as np
from numpy.typing import ArrayLike

_TINY = 1e-9


def lag_factors(step_s: ArrayLike, lag_s: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """e^(-Δt/τ), and its mean over the step, for a time constant `lag_s`. Both are 0 with no lag or an endless step.

    Where the air goes linearly from c₀ to c₁ in the step, the exact response (a first-order hold) is
    r₁ = (1 - mean) c₁ + (mean - decay) c₀ + decay r₀.
    """
    lags = np.maximum(np.asarray(step_s) / np.maximum(lag_s, _TINY), _TINY)
    return np.exp(-lags), -np.expm1(-lags) / lags
