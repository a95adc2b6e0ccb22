"""Each pollutant's background, calibration and share of the plumes from the owners' sums, and what those leave."""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from airswarm.learning.mapping.covariance import unresolved_var
from airswarm.learning.mapping.federated.agreement import KEPT, Agreement, observed
from airswarm.learning.mapping.federated.field import Lattice
from airswarm.learning.mapping.federated.questions import Asking, Holding, Published, triangle
from airswarm.learning.mapping.federated.terms import PLUME_MACS, Quadratic, opened, sealed
from airswarm.learning.mapping.least_squares import FIXED, Fit, Prior, Problem
from airswarm.learning.mapping.observations import Observations
from airswarm.learning.mapping.owner import Owner
from airswarm.learning.mapping.plumes.shapes import OwnPlumes
from airswarm.learning.mapping.residuals import ResidualModel
from airswarm.learning.mapping.samples import Samples
from airswarm.learning.mapping.survey import shapes_at
from airswarm.learning.mapping.trend import Shapes

COVARIANCE_STEPS = 0, 3, 3
"""In each round."""
_TAILS = 30.0
_PLUME_VALUES = 250  # of one member of the ensemble, as it is sent
_WEIGHT = 1e3  # of a reading in clean air, so that one in a plume is still well above the code's resolution


@dataclass(frozen=True, eq=False)
class Layout(Published):
    """The shapes in which one pollutant is mapped."""

    agreement: Agreement
    plumes: OwnPlumes | None

    def owner(self, seen: Observations) -> Owner:
        signal = shapes_at(self.agreement.frame, seen, self.plumes) if self.plumes else Shapes.none(len(seen.samples))
        return Owner.of(self.agreement.frame, seen, signal)

    def prior(self, owner: Owner) -> Prior:
        """Of the whole vector, as one owner's samples suggest it."""
        frame, signal = self.agreement.frame, owner.signal
        assert isinstance(signal, Shapes)
        return (
            Prior.joined(frame.prior, self.plumes.prior(frame, owner.samples, signal.shapes))
            if self.plumes
            else frame.prior
        )


@dataclass(frozen=True, eq=False)
class TrendSums:
    """All that the server has of the owners for one pollutant's map."""

    layout: Layout
    prior: Prior
    vector: np.ndarray
    model: ResidualModel
    """The mean of the owners' own, by their numbers of samples."""
    owners: Quadratic | None = None
    cells: Samples | None = None

    @classmethod
    def blank(cls, layout: Layout) -> "TrendSums":
        frame, stand_ins = layout.agreement.frame, layout.agreement.stand_ins
        level = replace(stand_ins[:1], value=np.full(1, frame.scales.level))
        prior = layout.prior(layout.owner(frame.observe(level, 1)))
        return cls(layout, prior, prior.mean, ResidualModel.usual(frame.scales, frame.long_lived))

    def fitted(self, public: Owner | None) -> tuple[Problem, Fit]:
        """With the `public` readings, which the server can work on as often as it likes."""
        parties: list = [self.owners or Quadratic(self.vector, opened(np.zeros(1), self.prior.sd))]
        if public:
            parties.append(public.with_model(self.model).reweighed(self.vector, 0, "texture", _TAILS))
        problem, vector = Problem(parties, lambda _: self.prior), self.vector
        for _ in range(6):
            fit = problem.refine(vector, 2)
            vector, problem = fit.vector, problem.relearnt(fit)
        return problem, fit


@lru_cache(KEPT)
def laid_out(holding: Holding, layout: Layout) -> Owner | None:
    seen = observed(holding, layout.agreement)
    return layout.owner(seen) if seen else None


@dataclass(frozen=True)
class TrendTerms:
    """The terms at `vector`; and, weighted by the samples, the owner's covariance and the prior that it suggests."""

    layout: Layout
    vector: np.ndarray
    units: np.ndarray
    model: ResidualModel
    steps: int

    @property
    def size(self) -> int:
        free = int((self.units > FIXED).sum())
        return 1 + len(self.model.parameters) + 1 + 1 + free + triangle(free)

    @property
    def sent(self) -> int:
        leads = self.layout.plumes and not self.steps and type(self.layout.plumes) is OwnPlumes
        members = self.layout.agreement.charter.budget.members * _PLUME_VALUES if leads else 0
        return 2 * len(self.vector) + len(self.model.parameters) + members

    @property
    def macs(self) -> float:
        return 20 * PLUME_MACS * len(self.vector)

    def answer(self, holding: Holding) -> np.ndarray:
        if holding.slot == self.layout.agreement.charter.owners or (owner := laid_out(holding, self.layout)) is None:
            return np.zeros(self.size)
        owner = owner.with_model(self.model).reweighed(self.vector, self.steps, "texture", _TAILS)
        logs = np.log(owner.weights.model.parameters / self.model.parameters)
        means = np.concatenate([[1], logs, [self.layout.prior(owner).sd[-1] / self.units[-1]]])
        return np.append(len(owner.samples) * means, sealed(owner.terms(self.vector), self.units))


def refined(sums: TrendSums, public: Holding, steps: int) -> Asking[TrendSums]:
    """One round of generalised least squares, in turn with `steps` of fitting the covariance."""
    blank, shared = TrendSums.blank(sums.layout), len(sums.layout.agreement.frame.prior)
    total = yield TrendTerms(sums.layout, sums.vector, blank.prior.sd, sums.model, steps)
    (count, *means), terms = np.split(total, [2 + len(sums.model.parameters)])
    if count < 0.5:
        return sums
    *logs, wider = np.array(means) / count
    prior = replace(blank.prior, sd=blank.prior.sd * np.where(np.arange(len(blank.prior)) < shared, 1, wider))
    model = replace(sums.model, parameters=sums.model.parameters * np.exp(logs))
    sums = replace(sums, prior=prior, model=model, owners=Quadratic(sums.vector, opened(terms, blank.prior.sd)))
    return replace(sums, vector=sums.fitted(laid_out(public, sums.layout))[1].vector)


@dataclass(frozen=True)
class Residuals:
    """In each of `cells`, the sums of the readings' weights, and of their weighted residuals and times."""

    layout: Layout
    vector: np.ndarray
    model: ResidualModel
    lattice: Lattice
    cells: np.ndarray

    @property
    def size(self) -> int:
        return 3 * len(self.cells)

    @property
    def sent(self) -> int:
        return len(self.vector) + len(self.cells) // 2

    @property
    def macs(self) -> float:
        return PLUME_MACS * len(self.vector)

    def answer(self, holding: Holding) -> np.ndarray:
        agreement, model = self.layout.agreement, self.model
        if holding.slot == agreement.charter.owners or (owner := laid_out(holding, self.layout)) is None:
            return np.zeros(self.size)
        samples, (background, excess, gains) = owner.samples, owner.parts(self.vector)
        envelope = owner.signal.envelope(agreement.frame.split(self.vector)[2])
        covariance = model.among(samples, samples.turned(agreement.frame.angle)[1], envelope, background + excess)
        within = np.tile([self.lattice.width_m**2 / 12] * 2 + [0], (len(samples), 1))
        # The cell's own sample carries what lasts and is wider than it. Gusts and finer detail average as noise does.
        variance = covariance.noise_var + covariance.amplitudes[2] ** 2
        variance += unresolved_var(covariance.ranges[:2], covariance.amplitudes[:2], within)
        weight = _WEIGHT * model.clean_sd**2 / variance
        residual = (samples.value - background - excess) / gains / model.clean_sd
        cell = self.lattice.cells(samples)
        asked, rank = np.isin(cell, self.cells), np.searchsorted(self.cells, cell)
        parts = weight, weight * residual, weight * samples.seconds / self._time_s
        return np.concatenate([np.bincount(rank[asked], part[asked], len(self.cells)) for part in parts])

    @property
    def _time_s(self) -> float:
        charter = self.layout.agreement.charter
        return max(abs(charter.first_s), abs(charter.last_s), 1)

    def read(self, total: np.ndarray) -> Samples | None:
        """A sample for each cell with readings: the trend there, and its mean residual."""
        agreement, sd = self.layout.agreement, self.model.clean_sd
        weight, residual, time = total.reshape(3, -1)
        if not (held := weight > 1e-2).any():
            return None
        weight, wetness = weight[held], float(agreement.stand_ins.wetness[0])
        samples = self.lattice.samples(self.cells[held], time[held] / weight * self._time_s, wetness)
        background, excess, gains = self.layout.owner(agreement.frame.observe(samples, len(samples))).parts(self.vector)
        value = background + excess + gains * sd * residual[held] / weight
        return replace(samples, value=value, stated_var=_WEIGHT * sd**2 / weight)


def with_cells(sums: TrendSums, lattice: Lattice, cells: np.ndarray) -> Asking[TrendSums]:
    question = Residuals(sums.layout, sums.vector, sums.model, lattice, cells)
    return replace(sums, cells=question.read((yield question)))
