"""Operations on (stations, steps) arrays that look only at the present and the past."""

import numpy as np
import pandas as pd
from scipy.sparse import csr_array


def ago(values: np.ndarray, steps: int) -> np.ndarray:
    """The values `steps` earlier; the first stands in for those before it."""
    return np.pad(values, ((0, 0), (steps, 0)), mode="edge")[:, : values.shape[1]]


def rise(values: np.ndarray, steps: int = 1) -> np.ndarray:
    return values - ago(values, steps)


def smoothed(values: np.ndarray, span: int) -> np.ndarray:
    """The exponentially weighted mean over about `span` steps."""
    return pd.DataFrame(values.T).ewm(span=span).mean().to_numpy(np.float32).T


def anomaly(values: np.ndarray, span: int) -> np.ndarray:
    return values - smoothed(values, span)


def mean_over(edges: csr_array, values: np.ndarray, read: np.ndarray, otherwise: np.ndarray | float) -> np.ndarray:
    """Each station's weighted mean over those of its sources that are marked in `read`."""
    weight = edges @ read.astype(np.float32)
    return np.where(weight > 0, edges @ np.where(read, values, 0) / np.maximum(weight, 1e-9), otherwise)


def contrast(edges: csr_array, values: np.ndarray, read: np.ndarray) -> np.ndarray:
    """Each station's weighted sum of how far its sources marked in `read` lie above it."""
    return edges @ np.where(read, values, 0) - values * (edges @ read.astype(np.float32))
