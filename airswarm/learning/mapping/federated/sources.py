"""Source term estimation from the owners' sums: join their candidates, then refine, prune and add in turn."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from airswarm.learning.mapping.federated.agreement import Agreement
from airswarm.learning.mapping.federated.candidates import Proposal, births, joined
from airswarm.learning.mapping.federated.descent import Point
from airswarm.learning.mapping.federated.questions import Asking, Holding, together
from airswarm.learning.mapping.federated.terms import PLUME_MACS, Evaluation, Weighing, weighed
from airswarm.learning.mapping.least_squares import Problem, Terms
from airswarm.learning.mapping.plumes import gaussian as g
from airswarm.learning.mapping.plumes.ensemble import Ensemble
from airswarm.learning.mapping.plumes.evidence import Support, owner_support, summed_support
from airswarm.learning.mapping.plumes.forward import PlumeModel
from airswarm.learning.mapping.plumes.mapper import Finding
from airswarm.learning.mapping.plumes.search import MOST_SOURCES

EPOCHS = {"low": 2, "normal": 4, "high": 6}
"""Weighings, by effort. Each takes one round for the matrix, `STEPS` rounds of steps, and one for changes."""
STEPS = 3
_OCCAM = 8.0  # what a new source must gain before its matrix is known
_DOUBTFUL = 8.0  # the gain below which dropping a source is tried
_SHRUNK = np.array([1, 0.6, 0.3])  # the multiples of a draw from the Laplace posterior that are tried
_NEAREST, _POWER = 1e-2, 3  # distances count from this share of the survey's size, by this inverse power
_UNSEEN = 0.05  # the share of the survey's size from which a source is taken to be seen, until that is known


def rounds_needed(effort: str) -> int:
    return 2 + EPOCHS[effort] * (STEPS + 2)


def find_sources(
    agreement: Agreement, model: PlumeModel, public: Holding, rng: np.random.Generator, draft: Callable[[Point], None]
) -> Asking[Finding]:
    """`draft` is told of every improvement, in case the rounds are cut short."""
    charter, proposal = agreement.charter, Proposal(agreement, model, public)
    blank, found = proposal.read((yield proposal))
    union, rivals = joined(model, found)
    vector, problem = model.with_sources(blank, union), Problem([], model.prior)
    weighing = Weighing(agreement, model, vector, "sought")
    vector = yield from _changed(weighing, problem, vector, _first_changes(model, vector, rivals))
    for left in reversed(range(EPOCHS[charter.settings.effort])):
        weighing = Weighing(agreement, model, vector, "sought" if left else "ignored")
        (terms,) = yield from _evaluated(weighing, [vector], 2)
        point = Point(model, problem, vector, _definite(terms, model.prior(vector).sd))
        point = replace(point, problem=(problem := problem.relearnt(point.stepped(2).fit)))
        for _ in range(STEPS - bool(left)):
            draft(point := (yield from _descended(weighing, point)))
        if left:
            point, born = yield from together(_descended(weighing, point), births(weighing, point.vector, left))
            draft(point)
            changes = [(None, source) for source in born] * (point.count < MOST_SOURCES)
            vector = yield from _changed(weighing, problem, point.vector, changes)
    if not point.count:
        return Finding([])
    support, members = yield from together(
        _supported(weighing, point, rng), _members(weighing, point, charter.budget.members, rng)
    )
    if not support.sure.any():
        return Finding([])
    return Finding([], ensemble_of(point, charter.span_s, members, support), support)


def ensemble_of(
    point: Point, span_s: float, members: list[np.ndarray] | None = None, support: Support | None = None
) -> Ensemble:
    """With no `members`, of the best fit alone."""
    model = point.model
    best, *draws = (model.parameters(vector.copy()) for vector in (point.vector, *(members or [point.vector])))
    unseen_m = np.full(point.count, _UNSEEN * model.flow.size_m)
    if support:
        unseen_m = np.hypot(*(support.seen_from - best.sources[:, :2]).T)
        for plumes in best, *draws:
            plumes.sources[:, g.RATE] += np.log(support.balance)
    return Ensemble(model, span_s, best, draws, unseen_m)


def _evaluated(weighing: Weighing, vectors: list[np.ndarray], order: int) -> Asking[list[Terms]]:
    question = Evaluation(weighing, vectors, order)
    return question.read((yield question))


def _definite(terms: Terms, sd: np.ndarray) -> Terms:
    """Without the slightly negative eigenvalues that rounding leaves."""
    values, vectors = np.linalg.eigh(terms.matrix * np.outer(sd, sd))
    free = terms.matrix.any(axis=0) / sd
    return terms._replace(matrix=(vectors * values.clip(0)) @ vectors.T * np.outer(free, free))


def _descended(weighing: Weighing, point: Point) -> Asking[Point]:
    """One round. The incumbent is asked about again, since the owners that answer may not be the same."""
    trials, fewer = [point, *point.steps()], point
    for _ in range(2):
        if fewer.count and (gains := fewer.gains()).min() < _DOUBTFUL:
            fewer = fewer.without(int(gains.argmin()))
            trials += [fewer.stepped(2), fewer.stepped(120)]
    summed = yield from _evaluated(weighing, [trial.vector for trial in trials], 1)
    costs = [
        replace(trial, terms=trial.terms._replace(cost=terms.cost)).fit.cost
        for trial, terms in zip(trials, summed, strict=True)
    ]
    best = int(np.argmin(costs))
    return trials[best].measured(summed[best], point.measured(summed[0], point))


Change = tuple[int | None, np.ndarray | None]
"""The number of a source to take out, and a source to put in."""


def _first_changes(model: PlumeModel, vector: np.ndarray, rivals: list[tuple[int, np.ndarray]]) -> list[Change]:
    return [*rivals, *((k, None) for k in range(len(model.sources(vector))))]


def _changed(weighing: Weighing, problem: Problem, vector: np.ndarray, changes: list[Change]) -> Asking[np.ndarray]:
    """One round, which tries each change alone. Those that gain are made, unless a better one touched the same air."""
    model = weighing.model
    sources = model.sources(vector)

    def made(some: list[Change]) -> np.ndarray:
        kept = np.delete(sources, [k for k, _ in some if k is not None], axis=0)
        return model.with_sources(vector, kept, *(new for _, new in some if new is not None))

    trials = [vector, *(made([change]) for change in changes)]
    costs = np.array([terms.cost for terms in (yield from _evaluated(weighing, trials, 0))])
    for rank, trial in enumerate(trials):
        prior = problem.prior_at(trial)
        costs[rank] += (((trial - prior.mean) / prior.sd) ** 2).sum() + prior.cost
        costs[rank] += _OCCAM * max(len(model.sources(trial)) - len(sources), 0)
    chosen: list[Change] = []
    across: list[float] = []
    for rank in np.argsort(costs[1:]):
        k, new = changes[rank]
        y_m = (new if k is None else sources[k])[g.Y]  # type: ignore[index]
        apart = np.abs(np.array(across) - y_m).min(initial=np.inf) > 0.1 * model.flow.size_m
        if costs[1 + rank] < costs[0] and apart and len(model.sources(made([*chosen, (k, new)]))) <= MOST_SOURCES:
            chosen.append((k, new))
            across.append(y_m)
    return made(chosen)


def _members(weighing: Weighing, point: Point, count: int, rng: np.random.Generator) -> Asking[list[np.ndarray]]:
    """Opposite pairs of Laplace draws, each pair drawn in until it costs no more than twice what the theory expects."""
    steps = point.fit.draws(count, rng) - point.vector
    trials = point.vector + _SHRUNK[:, None, None] * steps
    at_best, *summed = yield from _evaluated(weighing, [point.vector, *np.vstack(list(trials))], 0)
    rises = (np.array([terms.cost for terms in summed]) - at_best.cost).reshape(len(_SHRUNK), 2, -1).mean(axis=1)
    sound = rises < 2 * (1 - point.fit.variances).sum()
    sound[-1] = True
    return list(trials[np.tile(sound.argmax(axis=0), 2), np.arange(count)])


@dataclass(frozen=True)
class Witness:
    """The sums behind each source's `Support`. For the place from which it was seen, there is only a rough distance."""

    weighing: Weighing
    vector: np.ndarray

    @property
    def size(self) -> int:
        return 5 * len(self.weighing.model.sources(self.vector))

    @property
    def sent(self) -> int:
        return len(self.vector)

    @property
    def macs(self) -> float:
        return PLUME_MACS * self.sent

    @property
    def units(self) -> np.ndarray:
        balance = 1e-2 * np.sqrt(self.weighing.model.frame.scales.excess)
        return np.array([[1e-2], [1e-1], [balance], [balance], [1e-7]])

    def answer(self, holding: Holding) -> np.ndarray:
        if (owner := weighed(holding, self.weighing)) is None:
            return np.zeros(self.size)
        sums, _, nearest_m = owner_support(owner, self.vector)
        far = (nearest_m / (_NEAREST * self.weighing.model.flow.size_m)).clip(1)
        return (np.vstack([sums, 2 ** (-_POWER * np.round(2 * np.log2(far)) / 2)]) / self.units).ravel()


def _supported(weighing: Weighing, point: Point, rng: np.random.Generator) -> Asking[Support]:
    model, question = point.model, Witness(weighing, point.vector)
    sums = (yield question).reshape(5, -1) * question.units
    distance_m = _NEAREST * model.flow.size_m * sums[4].clip(_NEAREST**_POWER) ** (-1 / _POWER)
    seen_from = model.sources(point.vector)[:, :2] + np.outer(distance_m, [1, 0])
    return summed_support(model, point.fit, point.gains(), sums[:4], seen_from, rng)
