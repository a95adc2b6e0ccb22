"""A survey's samples, thinned to a workable number, with the way that slow sensors mix the air they passed through."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import sparse
from scipy.ndimage import maximum_filter1d
from scipy.spatial import KDTree

from airswarm.learning.mapping.baseline import Baseline
from airswarm.learning.mapping.samples import Samples, group_numbers, moments

_FORGOTTEN = 3e-4  # the share of a reading below which earlier air is ignored


@dataclass(frozen=True, eq=False)
class Sensed:
    """Moving a late reading back along its track suits smooth air. A plume a hundred times above the background
    rises at once and fades slowly in a sensor, so plumes are worked out at the `inlets` and passed through `response`.
    """

    samples: Samples
    inlets: Samples
    """The same, but where the sensors were when they reported."""
    response: sparse.csr_array
    """(n, n) from the air at the inlets to what is reported."""
    _readings: Samples
    _group: np.ndarray

    @classmethod
    def of(cls, samples: Samples, baseline: Baseline, size_m: float, limit: int) -> Self:
        """At most `limit` samples, made by merging close readings."""
        few = len(samples) <= limit
        group = np.arange(len(samples)) if few else _groups(samples, baseline, size_m, limit)
        inlets = replace(samples, where=samples.where + samples.trail, spread=samples.spread - moments(samples.trail))
        group = group_numbers(group)
        return cls(samples.merged(group), inlets.merged(group), _response(inlets, group), inlets, group)

    def slowed(self, share: float) -> Self:
        """The same samples, from sensors whose lag is `share` of what it was."""
        readings = replace(self._readings, trail=share * self._readings.trail)
        return replace(self, response=_response(readings, self._group), _readings=readings)


def rough_excess(samples: Samples, size_m: float) -> np.ndarray:
    """(n,) how far the air around each sample stands above the cleaner samples."""
    places = samples.where / [size_m / 50, size_m / 50, 25, 120]
    near = KDTree(places).query(places, np.arange(min(3, len(samples))) + 1)[1]
    exact = samples.stated_var == 0
    clean = np.quantile(samples.value[exact] if exact.any() else samples.value, 0.3)
    values = samples.value - np.sqrt(samples.stated_var)
    return ((values + values[near].mean(axis=1)) / 2 - clean).clip(0)


def _groups(samples: Samples, baseline: Baseline, size_m: float, limit: int) -> np.ndarray:
    """(n,) which readings to merge. Those in and beside plumes come first, as a mean over a peak loses its source."""
    cell, classes = (size_m / 600, 2, 8), baseline.classes(samples)
    group = samples.cells(8 * limit, cell, classes)
    excess = rough_excess(samples.merged(group), size_m)[group] / baseline.typical
    vague = (samples.stated_var > 0) | (samples.astray > 0)
    order = np.lexsort((samples.seconds, samples.track, vague))
    excess[order] = maximum_filter1d(np.where(vague, 0, excess)[order], 5)
    peak = (excess > 1) & ~vague
    if peak.any():
        coarseness = np.array([9, 3, 1])[np.digitize(excess[peak], [3, 9])]
        group[peak] = samples[peak].cells(limit if peak.all() else limit // 2, cell, classes[peak], coarseness)
    if not peak.all():
        taken = len(np.unique(group[peak]))
        coarseness = np.where(vague, 6, np.where(excess > 0.4, 1, 2))[~peak]
        group[~peak] = taken + samples[~peak].cells(limit - taken, cell, classes[~peak], coarseness)
    return group


def _response(inlets: Samples, group: np.ndarray) -> sparse.csr_array:
    """A first-order response to air that changes linearly from one reading to the next, between groups of readings."""
    count, rows = len(group), np.arange(len(group))
    # A drone's photos are no part of its sensor's past.
    order = np.lexsort((inlets.seconds, inlets.track, inlets.grade))
    before = rows.copy()
    before[order[1:]] = order[:-1]
    follows = inlets.trail[:, 3] > 0
    lags = np.where(follows, (inlets.seconds - inlets.seconds[before]) / inlets.trail[:, 3].clip(1e-9), np.inf)
    kept, settled = np.exp(-lags), -np.expm1(-lags) / lags

    def one_each(weights: np.ndarray, columns: np.ndarray, width: int) -> sparse.csr_array:
        return sparse.csr_array((weights, (rows, columns)), (count, width))

    groups = group.max() + 1
    mixed = one_each(1 - settled, group, groups) + one_each(settled - kept, group[before], groups)
    while kept.max() > _FORGOTTEN:  # each pass doubles the readings remembered
        mixed = mixed + one_each(kept, before, count) @ mixed
        kept, before = kept * kept[before], before[before]
    means = one_each(inlets.count / np.bincount(group, inlets.count)[group], group, groups).T
    response = sparse.csr_array(means @ mixed)
    response.data[response.data < _FORGOTTEN] = 0
    response.eliminate_zeros()
    response.data /= np.repeat(response.sum(axis=1), np.diff(response.indptr))
    return response
