"""The broad terms of a survey: the background's profile and drift, and the gains of cheap sensors."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from airswarm.learning.mapping.samples import CAMERA, CELL, CHEAP, Samples

_MOST_DEVICES = 24
_FEWEST_READINGS = 12


def swelling(wetness: np.ndarray) -> np.ndarray:
    """The log of κ-Köhler growth at κ = 0.25, over that at the 40% to which reference instruments dry the air."""
    return np.log((1 + 0.25 * wetness) / (1 + 0.25 * 40 / 60)).clip(0)


@dataclass(frozen=True, eq=False)
class Baseline:
    PROFILES: ClassVar[int] = 5

    typical: float
    seconds: tuple[float, float]
    """The first and the last reading."""
    top_m: float
    devices: np.ndarray
    """The cheap sensors and cameras that read often enough to be given a gain of their own."""
    raw: bool
    """Whether the table says which sensors are cheap, so that they are taken to read high in damp air."""

    @classmethod
    def of(cls, samples: Samples, raw: bool) -> Self:
        counts = np.bincount(
            samples.device, samples.count * np.isin(samples.grade, (CHEAP, CAMERA)) * (samples.astray == 0)
        )
        busiest = np.argsort(-counts, kind="stable")[:_MOST_DEVICES]
        seconds = float(samples.seconds.min()), float(samples.seconds.max())
        top_m = float(samples.where[:, 2].max())
        return cls(samples.typical, seconds, top_m, busiest[counts[busiest] >= _FEWEST_READINGS], raw)

    @property
    def prior(self) -> np.ndarray:
        """(profiles + exposures, 2) means and standard deviations; a device's is a multiple of the learnt spread."""
        background = self.typical * np.array([[1, 2], [0.05, 0.15], [0.2, 0.2], [0, 0.12], [0, 0.1]])
        gains = np.array([[0, 0.06], [0.5, 0.25] if self.raw else [0, 0.4], [0, 0.4], [0, 1]])
        return np.vstack([background, gains, np.tile([0, 1], (len(self.devices), 1))])

    def profiles(self, where: np.ndarray) -> np.ndarray:
        """(n, 5) the shapes that make up the background at points (n, 4). Trends end where the readings do."""
        z = where[:, 2]
        first_s, last_s = self.seconds
        age = (where[:, 3].clip(first_s, last_s) - (first_s + last_s) / 2) / max(last_s - first_s, 3600)
        aloft = (np.minimum(z, max(self.top_m, 400)) / 250) ** 2
        return np.column_stack([np.ones(len(z)), np.exp(-z / 40), np.exp(-z / 250) - 1, aloft, age])

    def exposures(self, samples: Samples) -> np.ndarray:
        """(n, gains) how far each log gain applies: all cheap sensors', humidity's, the cameras', each device's.

        Cells are sums of cheap sensors. A camera's gain changes with height, as its view does; left out, that would
        pass for the background's profile.
        """
        cheap, camera = np.isin(samples.grade, (CHEAP, CELL)), samples.grade == CAMERA
        own = samples.device[:, None] == self.devices
        return np.column_stack(
            [cheap, cheap * swelling(samples.wetness), camera, camera * (samples.where[:, 2] - 55) / 50, own]
        ).astype(float)

    def classes(self, samples: Samples) -> np.ndarray:
        """(n,) equal for samples that share their gain, and so may be merged."""
        return np.where(np.isin(samples.device, self.devices), samples.device, -1 - samples.grade)
