"""Phones' readings as differentially private sums per map cell, so that no position leaves a phone."""

from dataclasses import dataclass

import numpy as np
from pydantic import Field

from airswarm.environment.area import Area
from airswarm.environment.species import BUILT_IN, Species, SpeciesName
from airswarm.learning.federation.task import Records, Updates
from airswarm.settings import Settings

MAX_CELLS = 10_000
CLIP_FACTOR = {"pm25": 1, "pm10": 1.5, "no2": 1, "so2": 1, "o3": 1, "co": 15}
"""In multiples of `clip_ug_m3`. For any other species it is the ratio of its typical level to PM2.5's."""
_REFERENCE = BUILT_IN["pm25"]
PRESENCE_SCALE = 0.5  # counts are sent smaller than values: their noise matters less, and the norm is shared


class CellSettings(Settings):
    """Sums and counts per square cell, which go through the privacy pipeline."""

    size_m: float = Field(1000, ge=20)
    """Side of a cell. Smaller cells show more, and hold fewer phones to outweigh the noise."""
    clip_ug_m3: float = Field(30, gt=0, le=100_000)
    """A phone reports its difference from the stations' mean, cut off at this for PM2.5 (15 times it for CO)."""
    pollutants: tuple[SpeciesName, ...] | None = Field(None, min_length=1)
    """What is summed; by default the map's leading species. Each further pollutant adds noise to all."""
    releases: int = Field(1, ge=1, le=1000)
    """The map's window is split into this many spans, each with its own sums and its part of the budget."""

    def across(self, area: Area) -> np.ndarray:
        """(2,) the number of cells along x and y."""
        return np.ceil(2 * area.half_m / self.size_m - 1e-9).astype(int)


@dataclass(frozen=True)
class CellSums:
    """A task with no model: a phone's update is, for each cell, its presence there and its weighted differences.

    Records have `device`, `t_s`, `xy` (n, 2) and `values` (n, pollutants).
    """

    settings: CellSettings
    area: Area
    norm: int
    """The norm that the noise is made for: 2, or 1 for Laplace noise."""
    span_s: tuple[float, float] = (0, 0)
    reference: tuple[float, ...] = ()
    """The public level of each pollutant, from which differences are taken."""
    species: tuple[Species, ...] = (_REFERENCE,)
    """What the columns of `values` hold."""

    @property
    def centres(self) -> np.ndarray:
        """(cells, 2)"""
        x, y = ((np.arange(n) - (n - 1) / 2) * self.settings.size_m for n in self.settings.across(self.area))
        return np.stack(np.meshgrid(x, y, indexing="ij"), axis=-1).reshape(-1, 2)

    @property
    def size(self) -> int:
        return len(self.centres) * (1 + len(self.species))

    @property
    def clip(self) -> float:
        """The largest norm that an update can have."""
        return (PRESENCE_SCALE**self.norm + len(self.species)) ** (1 / self.norm)

    @property
    def _limits(self) -> np.ndarray:
        factors = [CLIP_FACTOR.get(one.name, one.typical / _REFERENCE.typical) for one in self.species]
        return self.settings.clip_ug_m3 * np.array(factors)

    def initial(self) -> np.ndarray:
        return np.zeros(self.size, np.float32)

    def train(self, weights: np.ndarray, records: Records, devices: np.ndarray, round: int) -> Updates:
        across = self.settings.across(self.area)
        used = (
            np.isin(records["device"], devices) & (records["t_s"] > self.span_s[0]) & (records["t_s"] <= self.span_s[1])
        )
        column, row = np.clip(records["xy"][used] / self.settings.size_m + across / 2, 0, across - 1).astype(int).T
        slot = (np.searchsorted(devices, records["device"][used]) * across[0] + column) * across[1] + row
        shape = len(devices), across.prod()
        counts = np.bincount(slot, minlength=np.prod(shape)).reshape(shape)
        differences = (records["values"][used] - self.reference) / self._limits
        sums = np.stack([np.bincount(slot, part, np.prod(shape)).reshape(shape) for part in differences.T], axis=-1)
        means = np.clip(sums / np.maximum(counts, 1)[..., None], -1, 1)
        samples = counts.sum(axis=1)
        # Scaled so that every phone's presence has norm 1, however many cells it crossed.
        presence = (counts / np.maximum(samples, 1)[:, None])[..., None] ** (1 / self.norm)
        vectors = np.concatenate([PRESENCE_SCALE * presence, presence * means], axis=-1)
        return Updates(vectors.reshape(len(devices), -1).astype(np.float32), samples, samples * differences.shape[1])

    def means(self, total: np.ndarray, noise_sd: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """From the opened sum: the cells (c, 2) that held enough phones, their means and errors (c, pollutants)."""
        table = total.reshape(len(self.centres), -1)
        phones, phones_sd = table[:, :1] / PRESENCE_SCALE, noise_sd / PRESENCE_SCALE
        seen = phones[:, 0] > max(2 * phones_sd, 0.5)
        phones = phones[seen]
        difference = np.clip(table[seen, 1:] / phones, -1, 1)
        # The privacy noise in both sums, and the scatter between phones, taken as a third of the clip.
        variance = (noise_sd**2 + (difference * phones_sd) ** 2) / phones**2 + 1 / (9 * phones)
        return (
            self.centres[seen],
            self.reference + difference * self._limits,
            np.sqrt(variance) * self._limits,
        )
