"""A long record as sites × slots of time, on a scale where its variation is about the same at every level."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from airswarm.learning.mapping.baseline import swelling
from airswarm.learning.mapping.samples import CHEAP, REFERENCE, Samples

_SAME_SLOT, _NEXT_SLOT = 18, 3  # neighbours
_APART_M = 1e8  # between slots in the search tree
_BESIDE_M = 500.0  # so near a station, a cheap device should read the same
_SITE_SD, _DEVICE_SD = 0.15, 0.2  # in the log: how far distant sites' levels differ, and cheap devices' gains


@dataclass(frozen=True, eq=False)
class Panel:
    samples: Samples
    """One for each site and slot, in order of time."""
    site: np.ndarray
    shift: float
    """Added before taking logs, so that values near zero do not dominate."""

    @cached_property
    def times(self) -> np.ndarray:
        """(slots,) the seconds of the slots that hold readings."""
        return np.unique(self.samples.seconds)

    @cached_property
    def slot(self) -> np.ndarray:
        return np.searchsorted(self.times, self.samples.seconds)

    @cached_property
    def logs(self) -> np.ndarray:
        return np.log(self.values + self.shift)

    @cached_property
    def values(self) -> np.ndarray:
        """With cheap devices calibrated against the nearest station that reported in the same slot.

        They share a gain and a response to damp. Each also has its own gain, which is taken at face value beside a
        station, and less so further off, where the air may really differ.
        """
        samples, value = self.samples, self.samples.value.clip(0)
        cheap, stations = np.flatnonzero(samples.grade == CHEAP), np.flatnonzero(samples.grade == REFERENCE)
        if not len(cheap) or not len(stations):
            return value
        distance_m, nearest = KDTree(self._placed[stations]).query(self._placed[cheap])
        paired = distance_m < _APART_M / 2
        if not paired.any():
            return value
        rows, partners = cheap[paired], stations[nearest[paired]]
        ratio = np.log((value[rows] + self.shift / 10) / (value[partners] + self.shift / 10))
        damp, device, count = swelling(samples.wetness), samples.device[rows], samples.device.max() + 1

        def by_device(series: np.ndarray) -> np.ndarray:
            return np.bincount(device, series, count) / np.bincount(device, minlength=count).clip(1)

        swings = damp[rows] - by_device(damp[rows])[device]
        slope = max(swings @ ratio / (swings @ swings + 0.5), 0)
        offset, pairs = by_device(ratio - slope * damp[rows]), np.bincount(device, minlength=count)
        doubt = _SITE_SD**2 * (by_device(-np.expm1(-distance_m[paired] / (4 * _BESIDE_M))) + 2 / pairs.clip(1))
        weight = (pairs > 0) / (doubt + _DEVICE_SD**2)
        common = weight @ offset / weight.sum()
        gain = common + weight * _DEVICE_SD**2 * (offset - common)
        value[cheap] /= np.exp(gain[samples.device[cheap]] + slope * damp[cheap])
        return value

    @cached_property
    def levels_and_habits(self) -> tuple[np.ndarray, np.ndarray]:
        """(slots,) and (sites,), whose sums come closest to the logs. The habits average about zero."""
        per_slot, per_site = np.bincount(self.slot), np.bincount(self.site)
        habit = np.zeros(len(per_site))
        for _ in range(12):
            level = np.bincount(self.slot, self.logs - habit[self.site]) / per_slot
            habit = np.bincount(self.site, self.logs - level[self.slot]) / (per_site + 1)
        return level, habit

    def nearest_slot(self, seconds: np.ndarray) -> np.ndarray:
        return np.searchsorted((self.times[1:] + self.times[:-1]) / 2, seconds)

    def neighbours(self, points: np.ndarray, slot: np.ndarray) -> np.ndarray:
        """(q, m) rows near points (q, 3) in their slots, then in those before and after; -1 where there are no more."""
        found = []
        for step, count in (0, min(_SAME_SLOT, self.site.max() + 1)), (-1, _NEXT_SLOT), (1, _NEXT_SLOT):
            placed = np.column_stack([points, (slot + step) * _APART_M])
            found.append(self._tree.query(placed, np.arange(count) + 1, distance_upper_bound=_APART_M / 2)[1])
        rows = np.hstack(found)
        return np.where(rows < len(self.samples), rows, -1)

    @cached_property
    def _placed(self) -> np.ndarray:
        return np.column_stack([self.samples.where[:, :3], self.slot * _APART_M])

    @cached_property
    def _tree(self) -> KDTree:
        return KDTree(self._placed, balanced_tree=False)
