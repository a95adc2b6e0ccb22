"""Source term estimation from the owners' sums: join their candidates, then refine, prune and add in turn."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from airswarm.learning.mapping.federated.agreement import Agreement
from airswarm.learning.mapping.federated.candidates import Proposal, births, joined
from airswarm.learning.mapping.federated.descent import Point, best_of, costed
from airswarm.learning.mapping.federated.posterior import drawn, supported
from airswarm.learning.mapping.federated.questions import Asking, Holding, together
from airswarm.learning.mapping.federated.terms import Weighing, evaluated
from airswarm.learning.mapping.least_squares import Problem, Terms
from airswarm.learning.mapping.plumes import gaussian as g
from airswarm.learning.mapping.plumes.ensemble import Ensemble
from airswarm.learning.mapping.plumes.evidence import Support
from airswarm.learning.mapping.plumes.forward import PlumeModel
from airswarm.learning.mapping.plumes.mapper import Finding
from airswarm.learning.mapping.plumes.search import MOST_SOURCES

EPOCHS = {"low": 2, "normal": 4, "high": 6}
"""Weighings, by effort. Each takes one round for the matrix, `STEPS` rounds of steps, and one for changes."""
STEPS = 3
_OCCAM = 8.0  # what a new source must gain before its matrix is known
_CHALLENGERS, _DOUBTFUL = 2, 25.0  # dropping so many sources is tried, if each is expected to cost less than this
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
    owns = [model.with_sources(blank, own[:, :-1]) for own in found if len(own)] or [vector]
    vector, alone = yield from together(
        _changed(weighing, problem, vector, _first_changes(model, vector, rivals)), evaluated(weighing, owns, 0)
    )
    starts = [vector, owns[int(np.argmin([terms.cost for terms in alone]))]]
    for left in reversed(range(EPOCHS[charter.settings.effort])):
        weighing = Weighing(agreement, model, starts[0], "sought" if left else "ignored")
        summed = yield from evaluated(weighing, starts, 2)
        points = [
            Point(model, problem, one, _definite(terms, model.prior(one).sd))
            for one, terms in zip(starts, summed, strict=True)
        ]
        problem = problem.relearnt(points[0].stepped(2).fit)
        points = [replace(point, problem=problem) for point in points]
        chains = [*map(_descended, [weighing] * len(points), points), *_challenges(weighing, points[0])]
        for step in range(STEPS):
            sought = [births(weighing, points[0].vector, left)] * (left > 0 and step == STEPS - 1)
            results = yield from together(*chains, *sought)
            points = sorted(results[: len(chains)], key=lambda point: point.fit.cost)
            chains = [_descended(weighing, point) for point in points]
            draft(point := points[0])
        if left:
            changes = [(None, source) for source in results[-1]] * (point.count < MOST_SOURCES)
            starts = [(yield from _changed(weighing, problem, point.vector, changes))]
    if not point.count:
        return Finding([])
    support, members = yield from together(
        supported(weighing, point, rng), drawn(weighing, point, charter.budget.members, rng)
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
        unseen_m = support.nearest_m
        for plumes in best, *draws:
            plumes.sources[:, g.RATE] += np.log(support.balance)
    return Ensemble(model, span_s, best, draws, unseen_m)


def _definite(terms: Terms, sd: np.ndarray) -> Terms:
    """Without the slightly negative eigenvalues that rounding leaves."""
    values, vectors = np.linalg.eigh(terms.matrix * np.outer(sd, sd))
    free = terms.matrix.any(axis=0) / sd
    return terms._replace(matrix=(vectors * values.clip(0)) @ vectors.T * np.outer(free, free))


def _descended(weighing: Weighing, point: Point) -> Asking[Point]:
    """One round. The incumbent is asked about again, since the owners that answer may not be the same."""
    trials = yield from costed(weighing, [point, *point.steps()])
    return min(trials, key=lambda trial: trial.fit.cost).bent(trials[0])


def _challenges(weighing: Weighing, point: Point) -> list[Asking[Point]]:
    """The first rounds of rival fits, each without a source that the quadratic model would hardly miss."""
    rivals = sorted(map(point.without, range(point.count)), key=lambda trials: trials[0].fit.cost)
    limit = point.stepped(0).fit.cost + _DOUBTFUL
    return [best_of(weighing, trials) for trials in rivals[:_CHALLENGERS] if trials[0].fit.cost < limit]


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
    costs = np.array([terms.cost for terms in (yield from evaluated(weighing, trials, 0))])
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
