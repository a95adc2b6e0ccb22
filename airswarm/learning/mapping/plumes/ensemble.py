"""Several sets of plumes that all suit the readings. Their mean is the map, and their spread its uncertainty."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from airswarm.cores import side_by_side
from airswarm.learning.mapping.estimate import SOURCE_COLUMNS
from airswarm.learning.mapping.plumes import shape
from airswarm.learning.mapping.plumes.flow import Flow, straightened
from airswarm.learning.mapping.plumes.model import NOW
from airswarm.learning.mapping.samples import turn

_MOMENTS = 10  # at which each member is evaluated for a mean over the window
_FINEST, _COARSEST_M = 0.12, 30.0
_AGREED = 0.7  # the share of members that must hold a source for it to be reported


@dataclass(frozen=True, eq=False)
class Member:
    air: np.ndarray
    wiggle: np.ndarray
    bend: np.ndarray
    sources: np.ndarray
    theory: int = 0


@dataclass(frozen=True, eq=False)
class Plumes:
    flow: Flow
    span_s: float
    best: Member
    members: list[Member]
    unseen_m: np.ndarray
    """(sources,) for the best fit, how far each plume runs before a reading meets it."""
    _last: dict[bytes, tuple[np.ndarray, np.ndarray]] = field(default_factory=dict, init=False, repr=False)

    def at(self, where: np.ndarray, blur: np.ndarray, window: bool) -> tuple[np.ndarray, np.ndarray]:
        """(members, n) at points (n, 4) on the wind's axes, at their own times or as means over the `window`.

        Also (n,) the size to which their errors are proportional.
        """
        # Every pollutant asks about the same grid in turn.
        question = np.hstack([where, blur]).tobytes() if window else None
        if question and question in self._last:
            return self._last[question]
        fits = [*zip(self.members, self._doubts[1:], strict=True)]
        fits.append((replace(self.best, sources=shape.widened(self.best.sources)), self._doubts[0]))
        totals = np.array(self._each(fits, where, blur, window, summed=True))
        if question:
            self._last.clear()
            self._last[question] = totals[:-1], totals[-1]
        return totals[:-1], totals[-1]

    def by_source(self, where: np.ndarray, blur: np.ndarray, window: bool) -> np.ndarray:
        """(sources, n) of the best fit."""
        return self._each([(self.best, self._doubts[0])], where, blur, window, summed=False)[0]

    def _each(
        self, fits: list[tuple[Member, np.ndarray]], where: np.ndarray, blur: np.ndarray, window: bool, summed: bool
    ) -> list[np.ndarray]:
        receptors, bends = self.flow.receptors(where, blur), self.flow.bends(where)
        if window:
            receptors[3] = 0

        def plumes_of(rank: int) -> np.ndarray:
            member, doubts = fits[rank]
            # Members take turns, so that between them they cover the window finely.
            moments = (np.arange(_MOMENTS) + (rank + 0.5) / len(fits)) / _MOMENTS * self.span_s
            path, bent = self.flow.path(member.wiggle), straightened(receptors, bends @ member.bend)
            runs = self.flow.run_at(moments) if window else NOW
            plumes = shape.each_plume(member.air, member.sources, doubts, path, bent, runs)
            return plumes.sum(axis=0) if summed else plumes

        return side_by_side(plumes_of, range(len(fits)))

    @cached_property
    def _matched(self) -> tuple[list[np.ndarray], list[np.ndarray]]:
        """The `table` rows of each of the best fit's sources in all fits that have it; and for each fit, whose."""
        tables = [self.table(member) for member in (self.best, *self.members)]
        stretch = np.array([0.1, 0.04]) * self.flow.size_m  # a source is placed better across the wind than along it
        places = [turn(table[:, :2], self.flow.angle) / stretch for table in tables]
        owners = [np.full(len(table), -1) for table in tables]
        for place, owner in zip(places, owners, strict=True):
            apart = cdist(places[0], place).clip(0, 2)
            mine, theirs = linear_sum_assignment(apart**2)
            owner[theirs] = np.where(apart[mine, theirs] < 2, mine, -1)
        return [np.vstack(tables)[np.concatenate(owners) == k] for k in range(len(tables[0]))], owners

    @cached_property
    def _doubts(self) -> list[np.ndarray]:
        """For each fit, (sources, 3) variances by which to smear them: a few members would leave a few false spikes."""
        copies, owners = self._matched
        variances = [turn(rows[:, :3], self.flow.angle).var(axis=0) for rows in copies]
        unmatched = (np.array([0.04, 0.01, 0.005]) * self.flow.size_m) ** 2
        spread = np.array([*variances, unmatched])
        # A peak narrower than any reading could show would be a guess, and a costly one if wrong.
        finest_m = np.minimum(_FINEST * np.append(self.unseen_m, np.inf), _COARSEST_M)[:, None] * [1, 1, 0.5]
        first = [
            np.exp(2 * fit.air[[shape.FIRST_WIDTH, shape.FIRST_WIDTH, shape.FIRST_DEPTH]])
            for fit in (self.best, *self.members)
        ]
        return [np.maximum(spread, finest_m**2 - own)[owner] for owner, own in zip(owners, first, strict=True)]

    def table(self, member: Member) -> np.ndarray:
        """(k, 5) x, y and height in metres, the rate in g/s, and the radius in metres, which is 0 for a point."""
        rate_g_s = np.exp(member.sources[:, shape.STRENGTH] + member.air[shape.DRIFT]) * self.flow.speed / 1e6
        height_m = np.abs(np.exp(member.sources[:, shape.RISE]) - shape.SUNK_M)
        radius_m = np.floor(2 * np.exp(member.sources[:, shape.GIRTH]))  # of a disc with that σ
        return np.column_stack([self.flow.unbend(member.sources, member.bend), height_m, rate_g_s, radius_m])

    def sources(self) -> pd.DataFrame:
        """The best fit's sources that most members share, as means and standard deviations over those members."""
        kept = [len(rows) - 1 >= _AGREED * len(self.members) for rows in self._matched[0]]
        shared = compress(self._matched[0], kept)
        rows = [[*copies[:, :4].mean(axis=0), *copies[:, :4].std(axis=0), np.median(copies[:, 4])] for copies in shared]
        found = pd.DataFrame(rows, columns=SOURCE_COLUMNS[:9], dtype=float).reindex(columns=SOURCE_COLUMNS)
        # The members share one idea of a young plume and of an area. Its errors move a source along the wind.
        unseen_m = self.unseen_m[kept].clip(max=self.flow.size_m)
        along_m = np.hypot(np.hypot(0.6 * shape.head_start_m(self.best.air), 0.2 * unseen_m), found["radius_m"])
        for name, share in ("x_sd_m", np.cos(self.flow.angle)), ("y_sd_m", np.sin(self.flow.angle)):
            found[name] = np.hypot(found[name], share * along_m)
        found = found[found["rate_g_s"] > 2 * found["rate_sd_g_s"]]
        return found.sort_values("rate_g_s", ascending=False, ignore_index=True)
