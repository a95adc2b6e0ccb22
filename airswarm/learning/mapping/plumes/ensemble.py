"""Several sets of plumes that all suit the readings. Their mean is the map, and their spread its uncertainty."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from airswarm.cores import side_by_side
from airswarm.learning.mapping.plumes import gaussian as g
from airswarm.learning.mapping.plumes.forward import Parameters, PlumeModel, straightened
from airswarm.learning.mapping.residuals import Envelope

_MOMENTS, _MOMENTS_TURNING = 5, 12  # at which each member is evaluated for a mean over the window
_TURNING = 0.5  # the standard deviation of the wind's direction, in radians, above which it takes more
# A peak narrower than any reading could show would be a guess, and a costly one if wrong. So a source is smeared by a
# share of the distance to the first reading of its plume, up to a share of the survey's size.
_FINEST, _COARSEST = 0.12, 0.01
_SHAPE = np.array([3, 1, 0.5])  # of that smear along the wind, where a source is least sure, across it and upwards
_BANDWIDTH = 0.9  # of the members' scatter, by which each is smeared: a few members would leave a few false spikes
_SAME = np.array([0.2, 0.08])  # along and across the wind, as shares of the size: how far a source's copies may stray
_Moment = tuple[int, float, Parameters, np.ndarray, np.ndarray]


class PlumeField(NamedTuple):
    totals: np.ndarray
    """(members, n)"""
    envelope: Envelope


@dataclass(frozen=True, eq=False)
class Ensemble:
    model: PlumeModel
    span_s: float
    best: Parameters
    members: list[Parameters]
    unseen_m: np.ndarray
    """(sources,) for the best fit, how far each plume runs before a reading meets it."""
    _last: dict[bytes, PlumeField] = field(default_factory=dict, init=False, repr=False)

    def at(self, where: np.ndarray, blur: np.ndarray, window: bool) -> PlumeField:
        """At points (n, 4) on the wind's axes, at their own times or as means over the `window`."""
        # Every pollutant asks about the same grid in turn.
        question = np.hstack([where, blur]).tobytes() if window else None
        if question in self._last:
            return self._last[question]
        receptors, bends = self.model.flow.receptors(where, blur), self.model.flow.bends(where)

        def plumes_of(rank: int) -> np.ndarray:
            bent = straightened(receptors, bends @ self._fits[rank].bends)
            evaluate = self.model.plumes if rank else self.model.envelope
            total = np.zeros((1 if rank else 2, len(where)))
            for _, weight, source, placed, smear in self._moments(rank, bent, window):
                total += weight * evaluate(source, placed, smear)
            return total

        sums, *totals = side_by_side(plumes_of, range(len(self._fits)))
        answer = PlumeField(np.vstack(totals), self.model.as_envelope(sums))
        if question:
            self._last.clear()
            self._last[question] = answer
        return answer

    def by_source(self, where: np.ndarray, blur: np.ndarray, window: bool) -> np.ndarray:
        """(sources, n) of the best fit."""
        flow, each = self.model.flow, np.zeros((len(self.best.sources), len(where)))
        receptors = straightened(flow.receptors(where, blur), flow.bends(where) @ self.best.bends)
        for k, weight, source, placed, smear in self._moments(0, receptors, window):
            each[k] += weight * self.model.plumes(source, placed, smear)[0]
        return each

    def _moments(self, rank: int, receptors: np.ndarray, window: bool) -> Iterator[_Moment]:
        """For each source of one fit, its number, and weights with the arguments of plumes whose sum it makes.

        A mean over the window is stratified by the wind's direction. The fits take turns within each stratum.
        """
        fit, flow = self._fits[rank], self.model.flow
        for k, (source, smear) in enumerate(zip(fit.sources, self._smears[rank], strict=True)):
            first_s, last_s = source[[g.START, g.STOP]].clip(0, self.span_s)
            if not window:
                yield k, 1.0, fit._replace(sources=source[None]), receptors, np.append(smear, 0)
            elif source[g.START] < last_s + 1 and source[g.STOP] >= first_s:
                runs = flow.run_at(np.linspace(first_s, last_s, 240))
                headings = flow.heading(runs, g.REFERENCE * flow.size_m)
                order, steady = (
                    np.argsort(headings),
                    np.concatenate([source[: g.START], [-g.ALWAYS, g.ALWAYS], source[g.KIND :]]),
                )
                count = 1 if headings.std() < 1e-3 else _MOMENTS if headings.std() < _TURNING else _MOMENTS_TURNING
                for stratum in np.array_split(order, count):
                    receptors[:, 3] = runs[stratum[int((rank / len(self._fits) + 0.5) % 1 * len(stratum))]]
                    weight = (last_s - first_s + 1e-9) / (self.span_s + 1e-9) / count
                    yield (
                        k,
                        weight,
                        fit._replace(sources=steady[None]),
                        receptors,
                        np.append(smear, headings[stratum].var()),
                    )

    @property
    def _fits(self) -> list[Parameters]:
        return [self.best, *self.members]

    @cached_property
    def matches(self) -> list[np.ndarray]:
        """For each fit, (its sources,) which of the best fit's each one is a copy of, or -1."""
        places = [fit.sources[:, :2] / (_SAME * self.model.flow.size_m) for fit in self._fits]
        matches = [np.full(len(place), -1) for place in places]
        for place, match in zip(places, matches, strict=True):
            apart = cdist(places[0], place)
            ours, theirs = linear_sum_assignment(np.log1p(apart**2))
            match[theirs] = np.where((apart[ours, theirs] < 1) | (len(place) == len(places[0])), ours, -1)
        return matches

    def copies(self, k: int) -> list[Parameters]:
        """The best fit, then the members that have its source `k`, each with that source alone."""
        pairs = zip(self._fits, self.matches, strict=True)
        return [fit._replace(sources=fit.sources[match == k]) for fit, match in pairs if k in match]

    @cached_property
    def _smears(self) -> list[np.ndarray]:
        """For each fit, (sources, 3) variances along x, y and z."""
        size_m, scatter = self.model.flow.size_m, []
        for k in range(len(self.best.sources)):
            copies = np.vstack([copy.sources for copy in self.copies(k)])
            scatter.append([*copies[:, :2].var(axis=0), np.exp(copies[:, g.HEIGHT]).var()])
        variances = np.array([*_BANDWIDTH**2 * np.array(scatter), (np.array([0.04, 0.01, 0.005]) * size_m) ** 2])
        finest_m = np.minimum(_FINEST * np.append(self.unseen_m, np.inf), _COARSEST * size_m)[:, None] * _SHAPE
        smears = []
        for fit, match in zip(self._fits, self.matches, strict=True):
            own = np.outer([g.first_width(fit.air, source) ** 2 for source in fit.sources], [1, 1, 0.36])
            smears.append(np.maximum(variances[match], finest_m[match] ** 2 - own))
        return smears
