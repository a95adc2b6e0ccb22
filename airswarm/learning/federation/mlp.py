"""A small dense network, as a flat vector of weights. Needs torch only to be trained."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np


@dataclass(frozen=True)
class Mlp:
    """Layers of `sizes` units, inputs first, with ReLU between them."""

    sizes: tuple[int, ...]

    @property
    def shapes(self) -> list[tuple[int, ...]]:
        """The parts of the flat vector in order: each layer's matrix (in, out), then its bias (1, out)."""
        return [shape for n_in, n_out in pairwise(self.sizes) for shape in ((n_in, n_out), (1, n_out))]

    @property
    def size(self) -> int:
        return self.macs + sum(self.sizes[1:])

    @property
    def macs(self) -> int:
        """Multiply-accumulates to predict one sample."""
        return sum(n_in * n_out for n_in, n_out in pairwise(self.sizes))

    def initial(self, rng: np.random.Generator, output_gain: float = 1.0) -> np.ndarray:
        """He's uniform start. With an `output_gain` of 0 the network begins by predicting zero."""
        weights = np.zeros(self.size, np.float32)
        matrices = split(weights, self.shapes)[::2]
        for matrix in matrices:
            matrix[:] = rng.uniform(-1, 1, matrix.shape) * np.sqrt(6 / len(matrix))
        matrices[-1] *= output_gain / np.sqrt(2)  # no ReLU follows the last layer
        return weights

    def predict(self, weights: np.ndarray, x: np.ndarray) -> np.ndarray:
        """Outputs (..., m, out) for `x` (..., m, in), by one model (size,) or by one for each device (k, size)."""
        parts = split(weights, self.shapes)
        for layer, (matrix, bias) in enumerate(zip(parts[::2], parts[1::2], strict=True)):
            x = (np.maximum(x, 0) if layer else x) @ matrix + bias
        return x


def split(weights: np.ndarray, shapes: list[tuple[int, ...]]) -> list[np.ndarray]:
    """Views of `weights` (..., size), one of shape (..., *shape) for each of `shapes`."""
    ends = np.cumsum([int(np.prod(shape)) for shape in shapes])[:-1]
    parts = np.split(weights, ends, axis=-1)
    return [part.reshape(*weights.shape[:-1], *shape) for part, shape in zip(parts, shapes, strict=True)]
