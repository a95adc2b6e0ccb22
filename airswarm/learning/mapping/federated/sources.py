"""Source term estimation from the owners' sums: join their candidates, then refine rival sets of sources in turn."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from airswarm.learning.mapping.federated import moves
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
from airswarm.learning.mapping.plumes.finding import Finding
from airswarm.learning.mapping.plumes.forward import PlumeModel

EPOCHS = {"low": 2, "normal": 4, "high": 7}
"""Weighings, by effort. Each takes one round for the matrices, `STEPS` rounds of steps, and one for moves."""
STEPS = 3
_CHALLENGERS, _DOUBTFUL = 2, 25.0  # dropping so many sources is tried, if each is expected to cost less than this
_UNSEEN = 0.05  # the share of the survey's size from which a source is taken to be seen, until that is known


def rounds_needed(effort: str) -> int:
    return 2 + EPOCHS[effort] * (STEPS + 2)


def find_sources(
    agreement: Agreement, model: PlumeModel, public: Holding, rng: np.random.Generator, draft: Callable[[Point], None]
) -> Asking[Finding]:
    """`draft` is told of every improvement, in case the rounds are cut short."""
    charter, problem, effort = agreement.charter, Problem([], model.prior), agreement.charter.settings.effort
    starts = yield from _proposed(Proposal(agreement, model, public), problem)
    for left in reversed(range(EPOCHS[effort])):
        weighing = Weighing(agreement, model, starts[0], "sought" if left else "ignored")
        points = yield from _linearised(weighing, problem, moves.affordable(model, starts, effort))
        problem = points[0].problem
        chains = [*(_descended(weighing, point) for point in points), *_challenges(weighing, points[0])]
        for step in range(STEPS):
            bases = _bases(points[0], left) if left and step == STEPS - 1 else []
            results = yield from together(*chains, *(births(weighing, base, left) for base in bases))
            points = sorted(results[: len(chains)], key=lambda point: point.fit.cost)
            chains = [_descended(weighing, point) for point in points]
            draft(point := points[0])
        if left:
            starts = yield from _moved(weighing, points, bases, results[len(chains) :], left)
    if not point.count:
        return Finding([])
    support, members = yield from together(
        supported(weighing, point, rng), drawn(weighing, point, charter.budget.members, rng)
    )
    return (
        Finding([], ensemble_of(point, charter.span_s, members, support), support)
        if support.sure.any()
        else Finding([])
    )


def ensemble_of(
    point: Point, span_s: float, members: list[np.ndarray] | None = None, support: Support | None = None
) -> Ensemble:
    """With no `members`, of the best fit alone."""
    model = point.model
    best, *draws = (model.parameters(vector.copy()) for vector in (point.vector, *(members or [point.vector])))
    if support is None:
        return Ensemble(model, span_s, best, draws, np.full(point.count, _UNSEEN * model.flow.size_m))
    for plumes in best, *draws:
        plumes.sources[:, g.RATE] += np.log(support.balance)
    return Ensemble(model, span_s, best, draws, support.nearest_m)


def _proposed(proposal: Proposal, problem: Problem) -> Asking[list[np.ndarray]]:
    """Two rounds. To start from: the union of the owners' candidates, then each owner's own, and each one alone."""
    model, (blank, found) = proposal.model, proposal.read((yield proposal))
    union, rivals = joined(model, found)
    vector = model.with_sources(blank, union)
    weighing = Weighing(proposal.agreement, model, vector, "sought")
    owns = [model.with_sources(blank, own[:, :-1]) for own in found if len(own)]
    changes: list[moves.Change] = [*rivals, *((k, None) for k in range(len(union)))]
    vector, others = yield from together(
        moves.changed(weighing, problem, vector, changes),
        moves.ranked(weighing, problem, [owns, moves.with_each(model, blank, np.vstack(found)[:, :-1])]),
    )
    return [vector, *others]


def _bases(point: Point, turn: int) -> list[np.ndarray]:
    """To seek new sources beside: the fit, and the fit less one of its less sure sources, which take turns."""
    bereft = sorted((point.without(k) for k in range(point.count)), key=lambda trials: trials[0].fit.cost)
    return [point.vector, *([bereft[(turn - 1) % len(bereft)][-1].vector] if bereft else [])]


def _moved(
    weighing: Weighing, points: list[Point], bases: list[np.ndarray], born: list[np.ndarray], turn: int
) -> Asking[list[np.ndarray]]:
    """One round. The best fit with any source that plainly gains, and then its rivals, whose sorts take turns."""
    model, (best, *beaten) = weighing.model, points
    added, *reborn = (
        moves.with_each(model, base, sources) for base, sources in zip([best.vector, *bases[1:]], born, strict=True)
    )
    families = [added, *reborn, moves.other_regimes(model, best.vector)]
    families = [*families[-turn % len(families) :], *families[: -turn % len(families)]]
    families += [[point.vector for point in beaten[:1]], moves.other_kinds(model, best.vector)]
    vector, others = yield from together(
        moves.changed(weighing, best.problem, best.vector, [(None, source) for source in born[0]]),
        moves.ranked(weighing, best.problem, families),
    )
    return [vector, *others]


def _linearised(weighing: Weighing, problem: Problem, vectors: list[np.ndarray]) -> Asking[list[Point]]:
    """One round of matrices. The priors' spreads are learnt again at the first of `vectors`."""
    model, summed = weighing.model, (yield from evaluated(weighing, vectors, 2))
    points = [
        Point(model, problem, vector, _definite(terms, model.prior(vector).sd))
        for vector, terms in zip(vectors, summed, strict=True)
    ]
    problem = problem.relearnt(points[0].stepped(2).fit)
    return [replace(point, problem=problem) for point in points]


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
