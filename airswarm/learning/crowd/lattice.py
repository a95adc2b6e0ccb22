"""The public lattice of cells over which phones spread their readings."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from airswarm.environment.area import Area

MOST_CELLS = 2500  # the server's work grows with their cube
_USUAL_CELLS, _FEWEST_CELLS, _CELLS_PER_PHONE = 900, 16, 3
_FINEST_M = 50.0
_KERNEL_CELLS = 1.1
_FAR = 30.0  # exponents are held above minus this, as smaller numbers are slow


@dataclass(frozen=True)
class Lattice:
    """Cells over an area that is centred on the origin. Values on it are flat, with y running fastest."""

    shape: tuple[int, int]
    sides_m: tuple[float, float]

    @classmethod
    def over(cls, area: Area, phones: int, largest_m: float | None = None) -> Self:
        """More cells add no noise, since a phone's whole vector is clipped, but they cost bytes and encryption."""
        sides_m = area.width_m, area.length_m

        def side_for(cells: int) -> float:
            return max(math.sqrt(math.prod(sides_m) / cells), max(sides_m) / cells)

        cell_m = max(side_for(min(max(_CELLS_PER_PHONE * phones, _FEWEST_CELLS), _USUAL_CELLS)), _FINEST_M)
        cell_m = max(min(cell_m, largest_m or math.inf), side_for(MOST_CELLS))
        across, along = (max(1, math.floor(side_m / cell_m + 1e-6)) for side_m in sides_m)
        return cls((across, along), sides_m)

    def __len__(self) -> int:
        return math.prod(self.shape)

    @property
    def cell_m(self) -> float:
        return math.sqrt(math.prod(self.sides_m) / len(self))

    @property
    def centres(self) -> np.ndarray:
        """(cells, 2)"""
        return np.stack(np.meshgrid(self.axis(0), self.axis(1), indexing="ij"), axis=-1).reshape(-1, 2)

    def axis(self, axis: int) -> np.ndarray:
        return ((np.arange(self.shape[axis]) + 0.5) / self.shape[axis] - 0.5) * self.sides_m[axis]

    def coarser(self) -> Self:
        return type(self)((-(-self.shape[0] // 2), -(-self.shape[1] // 2)), self.sides_m)

    def kernel(self, metres: np.ndarray, axis: int) -> np.ndarray:
        """(..., cells along `axis`) one factor of the Gaussian kernel that spreads a reading over the cells."""
        width_m = _KERNEL_CELLS * self.sides_m[axis] / self.shape[axis]
        apart = (metres / width_m).astype(np.float32)[..., None] - (self.axis(axis) / width_m).astype(np.float32)
        return np.exp(-np.minimum(apart * apart, _FAR))

    def interpolate(self, values: np.ndarray, xy: np.ndarray) -> np.ndarray:
        """`values` (..., cells) at points (n, 2), bilinearly: (..., n)."""
        last = np.array(self.shape) - 1
        place = np.clip((xy / self.sides_m + 0.5) * self.shape - 0.5, 0, last)
        low = place.astype(int)
        (i, j), (next_i, next_j), (u, v) = low.T, np.minimum(low + 1, last).T, (place - low).T
        table = values.reshape(*values.shape[:-1], *self.shape)
        near, far = (table[..., row, j] * (1 - v) + table[..., row, next_j] * v for row in (i, next_i))
        return near * (1 - u) + far * u
