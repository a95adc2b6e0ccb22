"""The server's side of one federated map, as a generator of questions. Whoever runs it carries them to the owners."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from airswarm.learning.mapping.estimate import Estimate
from airswarm.learning.mapping.federated import sources, trend
from airswarm.learning.mapping.federated.agreement import Agreement, Charter, agree
from airswarm.learning.mapping.federated.descent import Point
from airswarm.learning.mapping.federated.estimate import FederatedMap
from airswarm.learning.mapping.federated.field import Lattice, Presence
from airswarm.learning.mapping.federated.questions import Asking, Holding, together
from airswarm.learning.mapping.federated.terms import Quadratic
from airswarm.learning.mapping.federated.trend import Layout, TrendSums
from airswarm.learning.mapping.fit import fit_map
from airswarm.learning.mapping.least_squares import Terms
from airswarm.learning.mapping.plumes.finding import Finding
from airswarm.learning.mapping.plumes.flow import CALM_M_S, Flow
from airswarm.learning.mapping.plumes.forward import PlumeModel
from airswarm.learning.mapping.plumes.shapes import OwnPlumes, SharedPlumes
from airswarm.learning.mapping.wind import Wind, reported_wind
from airswarm.streams import stream


def rounds_needed(effort: str) -> int:
    """At most."""
    return 1 + sources.rounds_needed(effort) + len(trend.COVARIANCE_STEPS) + 1


@dataclass(frozen=True, eq=False)
class Draft:
    """What the rounds so far have given the server."""

    charter: Charter
    sums: dict[str, TrendSums] = field(default_factory=dict)
    finding: Finding = field(default_factory=lambda: Finding([]))

    def estimate(self, pollutant: str, public: pd.DataFrame, bounds: np.ndarray | None = None) -> Estimate:
        """Of a pollutant that no sum has reached, it is the map of the public readings alone."""
        charter = self.charter
        if pollutant not in self.sums:
            return fit_map(public, pollutant, charter.window, charter.settings, charter.seed, bounds)
        leads = pollutant == (charter.settings.pollutants or ())[0]
        return FederatedMap(self.sums[pollutant], self.finding if leads else Finding([]), public, bounds)

    def estimates(self, public: pd.DataFrame, bounds: np.ndarray | None = None) -> dict[str, Estimate]:
        return {name: self.estimate(name, public, bounds) for name in self.charter.settings.pollutants or ()}


@dataclass(frozen=True, eq=False)
class _LaterWind(Wind):
    """More reports, on the axes that the sources were found on."""

    first_angle: float = 0.0

    @property
    def angle(self) -> float:
        return self.first_angle


class Campaign:
    """`news` gives the public readings, which hold the wind, and the time up to which owners have their own.

    `draft` is replaced whenever a round has improved on it, so a campaign that is cut short still leaves a map.
    """

    def __init__(self, charter: Charter, news: Callable[[], tuple[pd.DataFrame, float]]) -> None:
        self.draft, self._news, self._swings = Draft(charter), news, 0
        self._catch_up()

    def questions(self) -> Asking[None]:
        """Send it the sum of the owners' answers to each. It adds the public readings' part itself."""
        asking = self._asking()
        question = next(asking)
        while True:
            total = (yield question) + question.answer(self._public)
            try:
                question = asking.send(total)
            except StopIteration:
                return

    def _catch_up(self) -> None:
        public, until_s = self._news()
        self.charter = charter = replace(self.draft.charter, until_s=until_s)
        self._public, self._wind = Holding.of(charter.owners, public), reported_wind(public, charter.window[0])

    def _asking(self) -> Asking[None]:
        names, angle = self.charter.settings.pollutants or (), self._wind.angle if self._wind else 0.0
        agreed = yield from together(*(agree(self.charter, name, angle) for name in names))
        agreements = {name: one for name, one in zip(names, agreed, strict=True) if one}
        if not agreements:
            return
        finding = (yield from self._search(agreements[names[0]])) if names[0] in agreements else Finding([])

        self._catch_up()
        if finding.ensemble:
            model = self._model(agreements[names[0]])
            finding = replace(finding, ensemble=replace(finding.ensemble, model=model))
        sums = {}
        for name, agreement in agreements.items():
            shapes = OwnPlumes if name == names[0] else SharedPlumes
            plumes = shapes(finding.ensemble) if finding.ensemble else None
            sums[name] = TrendSums.blank(Layout(replace(agreement, charter=self.charter), plumes))
        lattice = Lattice(self.charter, max(one.stand_ins.where[:, 2].max() for one in agreements.values()))
        for steps in trend.COVARIANCE_STEPS:
            parts = [trend.refined(one, self._public, steps) for one in sums.values()]
            results = yield from together(*parts, *[_occupied(lattice)] * (not steps))
            if not steps:
                cells = results.pop()
            self.draft = Draft(self.charter, sums := dict(zip(sums, results, strict=True)), finding)
        if len(cells):
            results = yield from together(*(trend.with_cells(one, lattice, cells) for one in sums.values()))
            self.draft = Draft(self.charter, dict(zip(sums, results, strict=True)), finding)

    def _search(self, agreement: Agreement) -> Asking[Finding]:
        label = self.charter.species_of(agreement.pollutant).label
        if self._wind is None:
            return Finding([])
        if np.hypot(*self._wind.velocity.T).max() < CALM_M_S:
            return Finding([f"No {label} sources were sought: the wind was calm, below {CALM_M_S} m/s."])

        def draft(point: Point) -> None:
            self.draft = Draft(self.charter, {agreement.pollutant: _provisional(agreement, point)})

        rng = stream(self.charter.seed, "map", "server")
        finding = yield from sources.find_sources(agreement, self._model(agreement), self._public, rng, draft)
        return finding if finding.ensemble else Finding([f"No {label} source stands out in these readings."])

    def _model(self, agreement: Agreement) -> PlumeModel:
        assert self._wind
        charter, frame = self.charter, agreement.frame
        wind = _LaterWind(self._wind.seconds, self._wind.velocity, self._wind.height_m, frame.angle)
        flow = Flow.of(wind, frame.scales, min(charter.first_s, 0), max(charter.last_s, charter.span_s))
        self._swings = self._swings or flow.swings  # more wind must not change the number of parameters
        return PlumeModel(frame, replace(flow, swings=self._swings))


def _occupied(lattice: Lattice) -> Asking[np.ndarray]:
    return np.flatnonzero((yield Presence(lattice)) > 0.5)


def _provisional(agreement: Agreement, point: Point) -> TrendSums:
    """The plumes of a search in progress, and what its sums say of the background and the calibration."""
    plumes = OwnPlumes(sources.ensemble_of(point, agreement.charter.span_s)) if point.count else None
    blank, shared, fit = TrendSums.blank(Layout(agreement, plumes)), len(agreement.frame.prior), point.fit
    vector, sd = np.append(point.vector[:shared], blank.vector[shared:]), fit.prior.sd[:shared]
    marginal = np.linalg.inv(np.linalg.inv(fit.root @ fit.root.T)[:shared, :shared])
    matrix = np.pad(marginal / np.outer(sd, sd), (0, len(vector) - shared))
    return replace(blank, vector=vector, owners=Quadratic(vector, Terms(0, 0 * vector, matrix)))
