"""The size of a set of errors."""

import numpy as np


def root_mean_square(errors: np.ndarray) -> float:
    """Over every element; NaN if one is."""
    return float(np.sqrt(np.mean(np.square(errors, dtype=float))))
