"""The true concentrations, at points and as means over a grid."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from itertools import pairwise, product

import numpy as np

from airswarm.environment.area import Grid
from airswarm.environment.species import SpeciesSet
from airswarm.environment.truth.background import CO, NO2, O3, PM10, PM25, SO2, Background
from airswarm.environment.truth.chemistry import REACTIVE, react
from airswarm.environment.truth.plumes import Plumes
from airswarm.environment.truth.sources import RATES
from airswarm.environment.truth.traffic import Traffic
from airswarm.environment.truth.weather import Weather

MEAN_STEP_S, SPAN_S = 30.0, 300.0
MOST_MEAN_STEPS = 240
STRIP_VOXELS = 60_000  # a large grid is worked out a strip at a time, which bounds the scratch memory
KEPT_MEAN_BYTES = 64_000_000


class Air(ABC):
    """Concentrations of `species`, in their order and units, at any time before, during or after the run."""

    def __init__(self, species: SpeciesSet) -> None:
        self.species = species
        self._means: dict[tuple[float | bytes, ...], np.ndarray] = {}

    @abstractmethod
    def at(self, t_s: float, where: np.ndarray | Grid) -> np.ndarray:
        """(species, n) for (3, n) coordinates, or (species, height, y, x) for a grid."""

    def sample(self, t_s: float, points: np.ndarray) -> np.ndarray:
        """(n, species) at (n, 3) points. Heights below the ground count as on it."""
        coordinates = np.array(np.reshape(points, (-1, 3)).T, float, order="C")
        np.maximum(coordinates[2], 0, out=coordinates[2])
        return self.at(float(t_s), coordinates).T

    def mean(self, t0_s: float, t1_s: float, grid: Grid) -> np.ndarray:
        """(species, height, y, x) the mean over time at the voxel centres. Recent ones are kept for reuse."""
        grid = Grid(*(np.ascontiguousarray(axis, float) for axis in (grid.x, grid.y, grid.z)))
        # Windows that overlap, as those of a run's checkpoints do, share whole spans.
        edges_s = np.arange(t0_s // SPAN_S + 1, math.ceil(t1_s / SPAN_S)) * SPAN_S
        if not len(edges_s) or t1_s - t0_s > MOST_MEAN_STEPS * MEAN_STEP_S:
            return self._kept_mean(t0_s, t1_s, grid).copy()
        spans = pairwise([t0_s, *edges_s, t1_s])
        return np.asarray(sum(self._kept_mean(a_s, b_s, grid) * ((b_s - a_s) / (t1_s - t0_s)) for a_s, b_s in spans))

    def _kept_mean(self, t0_s: float, t1_s: float, grid: Grid) -> np.ndarray:
        key = t0_s, t1_s, grid.x.tobytes(), grid.y.tobytes(), grid.z.tobytes()
        if key not in self._means:
            steps = min(max(math.ceil((t1_s - t0_s) / MEAN_STEP_S), 1), MOST_MEAN_STEPS)
            total = np.zeros((len(self.species), *grid.shape))
            rows = max(STRIP_VOXELS // (len(grid.x) * len(grid.z)), 1)
            for step, first in product(range(steps), range(0, len(grid.y), rows)):
                strip = Grid(grid.x, grid.y[first : first + rows], grid.z)
                total[:, :, first : first + rows] += self.at(t0_s + (step + 0.5) / steps * (t1_s - t0_s), strip)
            while sum(kept.nbytes for kept in self._means.values()) > KEPT_MEAN_BYTES:
                del self._means[next(iter(self._means))]
            self._means[key] = total / steps
        return self._means[key]


class SimulatedAir(Air):
    def __init__(
        self, background: Background, emissions: Sequence[Plumes | Traffic], further: SpeciesSet, weather: Weather
    ) -> None:
        """The `emissions` have a row for each of `RATES`, then for each of `further`."""
        super().__init__(background.species)
        self._background, self._emissions, self._further, self._weather = background, emissions, further, weather

    def at(self, t_s: float, where: np.ndarray | Grid) -> np.ndarray:
        air = self._background.at(t_s, where)
        local = np.zeros((len(RATES) + len(self._further), *air.shape[1:]))
        for emission in self._emissions:
            emission.add(local, t_s, where)
        pm25, pm10, nox, so2, co, *further = local
        for row, added in (PM25, pm25), (PM10, pm10), (SO2, so2), (CO, co):
            air[row] += added
        reactive = {}
        for name, added in zip(self._further, further, strict=True):
            if name in REACTIVE:
                reactive[name] = added
            else:
                air[self.species.index(name)] += added
        air[NO2], air[O3], gained_no = react(air[NO2], air[O3], nox, self._weather.at(t_s), reactive)
        if gained_no is not None:
            air[self.species.index("no")] = np.maximum(air[self.species.index("no")] + gained_no, 0)
        return air
