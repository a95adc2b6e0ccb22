"""Changes to the set of sources, which a gradient cannot make. One round of costs says which are worth refining."""

from itertools import zip_longest

import numpy as np

from airswarm.learning.mapping.federated.questions import Asking, triangle
from airswarm.learning.mapping.federated.terms import Weighing, evaluated
from airswarm.learning.mapping.least_squares import FIXED, Problem
from airswarm.learning.mapping.plumes import gaussian as g
from airswarm.learning.mapping.plumes.forward import PlumeModel
from airswarm.learning.mapping.plumes.priors import REGIMES, kinds_of
from airswarm.learning.mapping.plumes.search import MOST_SOURCES

Change = tuple[int | None, np.ndarray | None]
"""The number of a source to take out, and a source to put in."""
Family = list[np.ndarray]
"""Vectors that come of one sort of move."""
_OCCAM = 8.0  # what a new source must gain before its matrix is known
_APART = 0.1  # across the wind, as a share of the survey's size: plumes that share no readings
MATRIX_VALUES = {"low": 9000, "normal": 15_000, "high": 45_000}
"""By effort, the values in one round's matrices, beyond which no further rival is refined."""


def costs_of(weighing: Weighing, problem: Problem, vectors: list[np.ndarray]) -> Asking[np.ndarray]:
    """Minus twice the log posterior, with a fixed charge for each source in place of its Occam factor."""
    costs = np.array([terms.cost for terms in (yield from evaluated(weighing, vectors, 0))])
    for rank, vector in enumerate(vectors):
        prior, count = problem.prior_at(vector), len(weighing.model.sources(vector))
        costs[rank] += (((vector - prior.mean) / prior.sd) ** 2).sum() + prior.cost + _OCCAM * count
    return costs


def changed(weighing: Weighing, problem: Problem, vector: np.ndarray, changes: list[Change]) -> Asking[np.ndarray]:
    """Each change is tried alone. Those that gain are made, unless a better one touched the same air."""
    model = weighing.model
    sources = model.sources(vector)

    def made(some: list[Change]) -> np.ndarray:
        kept = np.delete(sources, [k for k, _ in some if k is not None], axis=0)
        return model.with_sources(vector, kept, *(new for _, new in some if new is not None))

    before, *costs = yield from costs_of(weighing, problem, [vector, *(made([change]) for change in changes)])
    chosen: list[Change] = []
    across: list[float] = []
    for rank in np.argsort(costs):
        k, new = changes[rank]
        y_m = (new if k is None else sources[k])[g.Y]
        apart = np.abs(np.array(across) - y_m).min(initial=np.inf) > _APART * model.flow.size_m
        if costs[rank] < before and apart and len(model.sources(made([*chosen, (k, new)]))) <= MOST_SOURCES:
            chosen.append((k, new))
            across.append(y_m)
    return made(chosen)


def ranked(weighing: Weighing, problem: Problem, families: list[Family]) -> Asking[list[np.ndarray]]:
    """The best of each family in their order, then the second best of each, and so on."""
    costs = iter((yield from costs_of(weighing, problem, [vector for family in families for vector in family])))
    orders = [[family[rank] for rank in np.argsort([next(costs) for _ in family])] for family in families]
    return [vector for rank in zip_longest(*orders) for vector in rank if vector is not None]


def affordable(model: PlumeModel, vectors: list[np.ndarray], effort: str) -> list[np.ndarray]:
    """The first two distinct `vectors`, and as many more as `effort` has matrices for."""
    distinct = list({vector.tobytes(): vector for vector in vectors}.values())
    values = np.cumsum([triangle(int((model.prior(vector).sd > FIXED).sum())) for vector in distinct])
    return distinct[: max(2, int((values <= MATRIX_VALUES[effort]).sum()))]


def other_regimes(model: PlumeModel, vector: np.ndarray) -> Family:
    regime = round(model.parameters(vector).air[g.REGIME])
    return [model.under(vector, other) for other in REGIMES if other != regime]


def other_kinds(model: PlumeModel, vector: np.ndarray) -> Family:
    sources = model.sources(vector)
    return [
        model.changed(vector, k, model.as_kind(source, kind))
        for k, (source, own) in enumerate(zip(sources, kinds_of(sources), strict=True))
        for kind in g.KINDS
        if kind != own
    ]


def with_each(model: PlumeModel, vector: np.ndarray, sources: np.ndarray) -> Family:
    own = model.sources(vector)
    return [model.with_sources(vector, own, new) for new in sources if len(own) < MOST_SOURCES]
