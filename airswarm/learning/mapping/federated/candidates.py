"""Candidate sources: each owner searches its own readings and the public ones, and the server joins what they find.

Candidates cannot be added up. Each owner writes its own in its own rows of the answer, so the server reads them.
"""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from airswarm.learning.mapping.federated.agreement import KEPT, Agreement, observed
from airswarm.learning.mapping.federated.questions import Asking, Holding, Published
from airswarm.learning.mapping.federated.terms import PLUME_MACS, Weighing, weighed
from airswarm.learning.mapping.least_squares import Fit
from airswarm.learning.mapping.owner import Owner
from airswarm.learning.mapping.plumes import gaussian as g
from airswarm.learning.mapping.plumes import inversion
from airswarm.learning.mapping.plumes.births import likeliest_births
from airswarm.learning.mapping.plumes.forward import PlumeModel
from airswarm.learning.mapping.plumes.priors import EDDIES, REGIMES
from airswarm.learning.mapping.plumes.search import MOST_SOURCES
from airswarm.learning.mapping.samples import turn
from airswarm.learning.mapping.trend import Shapes, fit_trend
from airswarm.streams import stream

_ROW = g.PER_SOURCE + 1  # a candidate, and how sure its owner is of its place; 0 in an empty row
_NEVER = 1e6  # seconds; it stands for `ALWAYS`, which is beyond the code's range
_FEWEST_SAMPLES, _BIRTHS = 8, 3
_SEARCH_EVALUATIONS = 600
_SAME = np.array([0.2, 0.035, 0.02])  # along the wind, across it and upwards, as shares of the survey's size
_PUBLIC_VALUES = 10  # of a public reading that is sent to the owners


@dataclass(frozen=True, eq=False)
class Proposal(Published):
    """Under each regime, the weighted parameters that all plumes share; then each owner's sources on the map."""

    agreement: Agreement
    model: PlumeModel
    public: Holding

    @property
    def blank(self) -> np.ndarray:
        return self.model.blank(self.model.frame.prior.mean, EDDIES)

    @property
    def size(self) -> int:
        return len(REGIMES) * (1 + len(self.blank)) + self.agreement.charter.owners * MOST_SOURCES * _ROW

    @property
    def sent(self) -> int:
        return 2 * len(self.blank) + self.model.flow.path.size // 8 + _PUBLIC_VALUES * len(self.public.readings)

    @property
    def macs(self) -> float:
        return PLUME_MACS * len(self.blank) * _SEARCH_EVALUATIONS

    def answer(self, holding: Holding) -> np.ndarray:
        model, owners, blank = self.model, self.agreement.charter.owners, self.blank
        shared, rows = np.zeros((len(REGIMES), 1 + len(blank))), np.zeros((owners, MOST_SOURCES, _ROW))
        if holding.slot < owners and (fit := _searched(holding, self)):
            plumes, spread = model.parameters(fit.vector), model.sources(fit.sd)
            sources = plumes.sources.copy()
            sources[:, :2] = model.flow.unbend(sources, plumes.bends)
            sureness = model.flow.size_m / np.sqrt(spread[:, g.X] * spread[:, g.Y])
            rows[holding.slot, : len(sources)] = _rows(sources, sureness.clip(1, 1e5))
            weight = 1 + np.log(sureness.clip(1)).sum()
            standard = (fit.vector[: len(blank)] - blank) / self._units
            shared[round(plumes.air[g.REGIME])] = weight * np.append(1, standard)
        return np.append(shared, rows)

    def read(self, total: np.ndarray) -> tuple[np.ndarray, list[np.ndarray]]:
        """The owners' mean vector without sources, and each one's rows of candidates on that vector's axes."""
        model, blank = self.model, self.blank
        shared, rows = np.split(total, [len(REGIMES) * (1 + len(blank))])
        shared = shared.reshape(len(REGIMES), -1)
        regime = int(shared[:, 0].argmax())
        vector = blank + self._units * shared[regime, 1:] / max(shared[regime, 0], 1)
        model.parameters(vector).air[g.REGIME] = regime
        found = [_read_rows(own) for own in rows.reshape(-1, MOST_SOURCES, _ROW)]
        for own in found:
            own[:, :2] = turn(own[:, :2], model.flow.angle)
            own[:, g.Y] -= model.flow.bends(own) @ model.parameters(vector).bends
        return vector, found

    @property
    def _units(self) -> np.ndarray:
        sd = self.model.prior(self.blank).sd.copy()
        self.model.parameters(sd).air[g.REGIME] = 1
        return sd


@lru_cache(KEPT)
def _searched(holding: Holding, proposal: Proposal) -> Fit | None:
    """The pooled search, on one owner's readings and the public ones."""
    agreement, frame, charter = proposal.agreement, proposal.model.frame, proposal.agreement.charter
    own, public = (observed(one, agreement) for one in (holding, proposal.public))
    if own is None or len(own.samples) < _FEWEST_SAMPLES:
        return None
    parts = [own] if public is None else [own, public]
    owners = [Owner.of(frame, seen, Shapes.none(len(seen.samples)), rank) for rank, seen in enumerate(parts)]
    budget, rng = replace(charter.budget, rounds=1), stream(charter.seed, "map", "owner", holding.slot)
    search, none = inversion.first_search(fit_trend(owners, frame.prior), proposal.model, budget, rng)
    if not search.count(fit := search.first_source(none, budget.tries)):
        return fit
    return inversion.improve(*inversion.populate(search, fit, budget), budget)[1]


def joined(model: PlumeModel, found: list[np.ndarray]) -> tuple[np.ndarray, list[tuple[int, np.ndarray]]]:
    """The union of the owners' candidates, the surest first, and the rest, each with the one that took its place."""
    rows, owner = np.vstack(found), np.repeat(np.arange(len(found)), [len(own) for own in found])
    places = np.column_stack([rows[:, :2], np.exp(rows[:, g.HEIGHT])]) / (_SAME * model.flow.size_m)
    kept: list[int] = []
    claimed: list[set[int]] = []
    rivals = []
    for row in np.argsort(-rows[:, -1], kind="stable").tolist():
        apart = [
            np.inf if owner[row] in owners else float(np.linalg.norm(places[row] - places[other]))
            for other, owners in zip(kept, claimed, strict=True)
        ]
        if min(apart, default=np.inf) < 1:
            claimed[same := int(np.argmin(apart))].add(owner[row])
            rivals.append((same, rows[row, :-1]))
        elif len(kept) < MOST_SOURCES:
            kept.append(row)
            claimed.append({owner[row]})
    return rows[kept, :-1], rivals


@dataclass(frozen=True)
class Births:
    """Each party's likeliest new sources, upwind of its readings that `vector` falls short of."""

    weighing: Weighing
    vector: np.ndarray
    draw: int

    @property
    def size(self) -> int:
        return (self.weighing.agreement.charter.owners + 1) * _BIRTHS * _ROW

    @property
    def sent(self) -> int:
        return len(self.vector)

    @property
    def macs(self) -> float:
        return PLUME_MACS * self.weighing.agreement.charter.budget.candidates

    def answer(self, holding: Holding) -> np.ndarray:
        charter = self.weighing.agreement.charter
        rows = np.zeros((charter.owners + 1, _BIRTHS, _ROW))
        if owner := weighed(holding, self.weighing):
            rng = stream(charter.seed, "map", "births", holding.slot, self.draw)
            for rank, source in enumerate(
                likeliest_births([owner], self.vector, charter.budget.candidates, _BIRTHS, rng)
            ):
                rows[holding.slot, rank] = _rows(source[None], np.ones(1))
        return rows.ravel()


def births(weighing: Weighing, vector: np.ndarray, draw: int) -> Asking[np.ndarray]:
    return _read_rows((yield Births(weighing, vector, draw)).reshape(-1, _ROW))[:, :-1]


def _rows(sources: np.ndarray, sureness: np.ndarray) -> np.ndarray:
    return np.column_stack([sources.clip(-_NEVER, _NEVER), sureness])


def _read_rows(rows: np.ndarray) -> np.ndarray:
    rows = rows[rows[:, -1] > 0.5]
    times = rows[:, [g.START, g.STOP]]
    rows[:, [g.START, g.STOP]] = np.where(np.abs(times) > _NEVER / 2, np.sign(times) * g.ALWAYS, times)
    rows[:, g.KIND] = rows[:, g.KIND].round()
    return rows
