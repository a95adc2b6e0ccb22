"""What every fit to one survey starts from."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from airswarm.learning.mapping.baseline import Baseline
from airswarm.learning.mapping.estimate import Job
from airswarm.learning.mapping.likelihood import Neighbourhoods
from airswarm.learning.mapping.plumes.flow import SLOWEST_M_S, Flow
from airswarm.learning.mapping.samples import group_numbers
from airswarm.learning.mapping.sensed import Sensed
from airswarm.learning.mapping.wind import Wind

_FEWEST_PLACES = 25  # fewer cannot tell a plume from a patch
_NEIGHBOURS = 12


@dataclass(frozen=True, eq=False)
class Setting:
    job: Job
    limit: int
    """On the number of samples."""

    @cached_property
    def baseline(self) -> Baseline:
        return Baseline.of(self.job.samples, raw="kind" in self.job.readings)

    @cached_property
    def bounds(self) -> np.ndarray:
        """The mapped area, or the readings' if that is larger."""
        corners = np.quantile(self.job.samples.where[:, :2], [0.005, 0.995], axis=0)
        corners = np.vstack([corners, corners.mean(axis=0) + np.array([[-50], [50]])])
        corners = corners if self.job.bounds is None else np.vstack([corners, self.job.bounds])
        low, high = corners.min(axis=0), corners.max(axis=0)
        short = (np.max(high - low) / 2 - (high - low)).clip(0) / 2  # a single transect has sources beside it
        return np.array([low - short, high + short])

    @property
    def size_m(self) -> float:
        return float(np.sqrt(np.ptp(self.bounds, axis=0).prod()))

    @property
    def wind(self) -> Wind | None:
        """None if it is too light to carry a plume."""
        return self.job.wind if self.job.wind and self.job.wind.speed >= SLOWEST_M_S else None

    @property
    def angle(self) -> float:
        return self.wind.angle if self.wind else 0

    @cached_property
    def sensed(self) -> Sensed:
        return Sensed.of(self.job.samples, self.baseline, self.size_m, self.limit)

    @cached_property
    def near(self) -> Neighbourhoods:
        ranges = np.array([self.size_m / 8, self.size_m / 10, 150, 2000])
        return Neighbourhoods.chained(*self.sensed.samples.turned(self.angle), ranges, _NEIGHBOURS)

    @cached_property
    def flow(self) -> Flow | None:
        """None where no source can be sought."""
        places = group_numbers(*np.round(self.sensed.samples.where[:, :3] / 10).T).max()
        if self.wind is None or places < _FEWEST_PLACES:
            return None
        first_s, last_s = self.baseline.seconds
        return Flow.of(self.wind, self.bounds, min(first_s, 0), max(last_s, self.job.span_s))
