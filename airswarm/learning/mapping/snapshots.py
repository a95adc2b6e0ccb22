"""A long record cut into slots of time, and mappers that see one slot at a time."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from airswarm.learning.mapping.estimate import Estimate, Job
from airswarm.learning.mapping.samples import Samples, group_numbers

_MOST_SITES = 1500


def slot_of(job: Job, seconds: np.ndarray) -> np.ndarray:
    return np.floor((seconds - job.samples.seconds.min()) / job.step_s + 0.01).astype(np.int64)


def slotted(job: Job) -> tuple[Samples, np.ndarray]:
    """One sample for each site and slot, in order of time, and each one's site. Moving devices' sites are cells."""
    samples = job.samples
    site, cell_m = group_numbers(samples.device, *samples.where[:, :3].T), 25.0
    while site.max() >= _MOST_SITES:
        site = group_numbers(samples.grade, *np.floor(samples.where[:, :3] / [cell_m, cell_m, cell_m / 2]).T)
        cell_m *= 1.5
    slot = slot_of(job, samples.seconds)
    group = group_numbers(slot, site)
    merged, first = samples.merged(group), np.unique(group, return_index=True)[1]
    merged.where[:, 3] = samples.seconds.min() + slot[first] * job.step_s
    order = np.lexsort((site[first], slot[first]))
    return merged[order], site[first][order]


def some_slots(job: Job, limit: int) -> Samples:
    """Whole slots from all through the record, with about `limit` samples among them."""
    samples, _ = slotted(job)
    rank = np.unique(samples.seconds, return_inverse=True)[1]
    return samples[rank * 0.6180339887 % 1 <= limit / len(samples)][: 2 * limit]


class Snapshots(Estimate):
    """Maps a time from the nearest slot that has readings, and the window from each site's mean over it."""

    def __init__(self, job: Job, mapper: Callable[[Samples], Estimate]) -> None:
        super().__init__(job)
        self._mapper = mapper

    @cached_property
    def _over_window(self) -> Estimate:
        return self._mapper(self.job.samples.during(0, self.job.span_s).thinned(_MOST_SITES))

    @cached_property
    def _slots(self) -> tuple[Samples, np.ndarray, np.ndarray]:
        samples, _ = slotted(self.job)
        slots, starts = np.unique(slot_of(self.job, samples.seconds), return_index=True)
        return samples, slots, np.append(starts, len(samples))

    def mean_at(self, points: np.ndarray, seconds: np.ndarray | None) -> np.ndarray:
        return self._ask(lambda estimate, some: estimate.mean_at(some, None), points, seconds)

    def sd_at(self, points: np.ndarray, seconds: np.ndarray | None) -> np.ndarray:
        return self._ask(lambda estimate, some: estimate.sd_at(some, None), points, seconds)

    def noise_sd(self, mean: np.ndarray) -> np.ndarray:
        return self._over_window.noise_sd(mean)

    def _ask(
        self, question: Callable[[Estimate, np.ndarray], np.ndarray], points: np.ndarray, seconds: np.ndarray | None
    ) -> np.ndarray:
        if seconds is None:
            return question(self._over_window, points)
        samples, slots, starts = self._slots
        nearest = np.searchsorted((slots[1:] + slots[:-1]) / 2, slot_of(self.job, seconds))
        order = np.argsort(nearest, kind="stable")
        asked, cuts = np.unique(nearest[order], return_index=True)
        answer = np.empty(len(points))
        for slot, rows in zip(asked, np.split(order, cuts[1:]), strict=False):
            answer[rows] = question(self._mapper(samples[starts[slot] : starts[slot + 1]]), points[rows])
        return answer
