"""Mappers that see a long record one slot of time at a time."""

from collections.abc import Callable, Iterable
from dataclasses import fields
from functools import cached_property

import numpy as np
import pandas as pd

from airswarm.learning.mapping.estimate import Estimate, Job
from airswarm.learning.mapping.records.panel import sites_of, slot_of
from airswarm.learning.mapping.samples import Samples

Question = Callable[[Estimate, np.ndarray], np.ndarray]
"""What is asked of a slot's map about points (q, 3)."""
_MOST_SITES = 5000
_BLOCK = 500_000
_GOLDEN = 0.6180339887


def some_slots(job: Job, limit: int) -> Samples:
    """Whole slots from all through the record, with about `limit` samples among them, at the slots' first seconds."""
    slot, site = slot_of(job, job.samples.seconds), sites_of(job.samples)[0]
    slots, chosen, count = np.unique(slot), [], 0
    order = np.argsort(slot, kind="stable")
    starts = np.append(np.searchsorted(slot, slots, sorter=order), len(slot))
    for rank in np.argsort(np.arange(len(slots)) * _GOLDEN % 1):
        rows = order[starts[rank] : starts[rank + 1]]
        merged = job.samples[rows].merged(site[rows])[: 2 * limit]
        merged.where[:, 3] = slots[rank] * job.step_s
        chosen.append((rank, merged))
        if (count := count + len(merged)) >= limit:
            break
    return _joined(merged for _, merged in sorted(chosen, key=lambda pair: pair[0]))


class Snapshots(Estimate):
    """Maps a time from the nearest slot that has readings, and the window from each site's mean over it.

    `reading_sd` gives the error with which a slot's map predicts a reading, where that is not its own `sd_at`.
    """

    def __init__(self, job: Job, mapper: Callable[[Samples], Estimate], reading_sd: Question | None = None) -> None:
        super().__init__(job)
        self._mapper, self._reading_sd = mapper, reading_sd or (lambda estimate, some: estimate.sd_at(some, None))
        self._site = sites_of(job.samples)[0]

    @cached_property
    def _over_window(self) -> Estimate:
        samples = self.job.samples
        inside = (samples.seconds >= 0) & (samples.seconds <= self.job.span_s)
        blocks = np.array_split(np.flatnonzero(inside | ~inside.any()), 1 + inside.sum() // _BLOCK)
        site = np.concatenate([pd.unique(self._site[rows]) for rows in blocks])
        means = _joined(samples[rows].merged(self._site[rows]) for rows in blocks).merged(site)
        return self._mapper(means.thinned(_MOST_SITES))

    @cached_property
    def _slots(self) -> tuple[list[np.ndarray], np.ndarray]:
        """The samples' rows in each slot, and the slots' mean seconds."""
        seconds = self.job.samples.seconds
        slot = slot_of(self.job, seconds)
        order = np.argsort(slot, kind="stable")
        rows = np.split(order, np.flatnonzero(np.diff(slot[order])) + 1)
        return rows, np.array([seconds[some].mean() for some in rows])

    def mean_at(self, points: np.ndarray, seconds: np.ndarray | None) -> np.ndarray:
        if seconds is None:
            return self._over_window.mean_at(points, None)
        return self._ask(lambda estimate, some: estimate.mean_at(some, None), points, seconds)

    def sd_at(self, points: np.ndarray, seconds: np.ndarray | None) -> np.ndarray:
        return (
            self._over_window.sd_at(points, None) if seconds is None else self._ask(self._reading_sd, points, seconds)
        )

    def _ask(self, question: Question, points: np.ndarray, seconds: np.ndarray) -> np.ndarray:
        slots, times = self._slots
        nearest = np.searchsorted((times[1:] + times[:-1]) / 2, seconds)
        order = np.argsort(nearest, kind="stable")
        asked, cuts = np.unique(nearest[order], return_index=True)
        answer = np.empty(len(points))
        for slot, rows in zip(asked, np.split(order, cuts[1:]), strict=False):
            samples = self.job.samples[slots[slot]].merged(self._site[slots[slot]])
            samples = samples.thinned(_MOST_SITES) if len(samples) > _MOST_SITES else samples
            answer[rows] = question(self._mapper(samples), points[rows])
        return answer


def _joined(parts: Iterable[Samples]) -> Samples:
    columns = zip(*([getattr(part, field.name) for field in fields(part)] for part in parts), strict=True)
    return Samples(*map(np.concatenate, columns))
