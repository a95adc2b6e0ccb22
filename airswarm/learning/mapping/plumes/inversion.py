"""From readings to an ensemble of plumes: several starts, rounds of moves, then draws around the best fits."""

from dataclasses import dataclass, replace

import numpy as np

from airswarm.cores import side_by_side
from airswarm.learning.mapping.leftover import PLUME_SHARE, Leftover, fit_leftover
from airswarm.learning.mapping.plumes import shape
from airswarm.learning.mapping.plumes.ensemble import Member, Plumes
from airswarm.learning.mapping.plumes.model import SPREADS, Guess, Model
from airswarm.learning.mapping.plumes.refine import Fit, Problem
from airswarm.learning.mapping.plumes.search import Search
from airswarm.learning.mapping.plumes.setting import Setting
from airswarm.learning.mapping.samples import turn
from airswarm.learning.mapping.sensed import rough_excess
from airswarm.learning.mapping.trend import Trend


@dataclass(frozen=True)
class Budget:
    samples: int
    """That the search works on; twice as many enter the map."""
    starts: int
    tries: int
    """Candidates refined for each new source."""
    rounds: int
    members: int


BUDGETS = {"low": Budget(600, 1, 1, 0, 8), "normal": Budget(1100, 3, 2, 2, 24), "high": Budget(2000, 7, 3, 5, 48)}
PILOT = Budget(700, 1, 2, 1, 2)
"""Enough to tell the sensors' lag by."""
# Where the search starts: a theory, and changes to the reported direction and to the log of the usual spread.
_STARTS = (0, 0, 0), (1, 0.15, -0.2), (2, -0.15, -0.2), (0, 0, 0.4), (0, 0, -0.7), (2, 0.35, 0), (1, -0.35, 0)
_FIRST_PLUME_SHARE = 0.2
# How far astray the first fit's sources may be, as a share of the area's size. Errors sized by that fit alone would
# forgive its own mistakes and no rival's.
_DOUBT = 0.008
_TEMPERATURE = 1.3  # the evidence is approximate and the model imperfect, so its verdicts are softened


@dataclass(frozen=True, eq=False)
class Inversion:
    plumes: Plumes
    trend: Trend
    problem: Problem
    best: Guess
    cost: float
    """Minus twice the log evidence of the best fit."""


def invert(
    setting: Setting, budget: Budget, rng: np.random.Generator, earlier: Inversion | None = None
) -> Inversion | None:
    """None if no source is found."""
    if setting.flow is None:
        return None
    model, near, bounds = Model(setting.sensed, setting.flow, setting.baseline), setting.near, setting.bounds
    samples, typical, size_m = model.samples, model.baseline.typical, model.flow.size_m
    excess = rough_excess(samples, setting.size_m)  # by which to weigh the samples until there is a fit
    leftover = Leftover.usual(typical, size_m)
    level = samples.value.clip(typical / 2, None)
    if earlier is None:
        residual = samples.value - np.median(samples.value - excess)
        leftover = fit_leftover(leftover, samples, near, residual, excess, level, steps=3)
    else:
        leftover = replace(leftover, parameters=earlier.trend.leftover.parameters.copy())
    # Errors that ran far along the plumes would explain the plumes themselves away.
    leftover.parameters[PLUME_SHARE:] = _FIRST_PLUME_SHARE, size_m / 80, size_m / 120, 20, 300
    whitener, log_det = near.whitener(leftover.among(samples, near.blur, excess, level))
    search = Search(Problem(model, whitener, earlier.problem.spreads if earlier else SPREADS), bounds, rng)

    starts = [_fresh_start(model, *start) for start in _STARTS[: budget.starts]]
    if earlier is not None:
        starts[-1] = _carried_over(model, earlier.plumes)
    fits = [search.grow(search.prune(search.refine(start, 12)), budget.tries) for start in starts]

    fit, leftover = min(fits, key=lambda fit: fit.cost), Leftover.usual(typical, size_m)
    for done, doubt_m in enumerate(np.linspace(_DOUBT * size_m, 0, budget.rounds + 1)):
        if not fit.count:
            return None
        plume, level = model.envelope(fit.guess, doubt_m), model.expected(fit.guess, fit.plumes)
        leftover = fit_leftover(leftover, samples, near, samples.value - level, plume, level, steps=3 if done else 5)
        # Where the fit falls far short, a source may yet be found: its readings must not count as exact.
        plume, level = np.maximum(plume, (excess - typical) / 2), np.maximum(level, samples.value - typical)
        whitener, log_det = near.whitener(leftover.among(samples, near.blur, plume, level))
        problem = Problem(model, whitener, search.problem.spreads)
        for _ in range(3):
            fit = problem.refine(fit.guess, 4)
            problem = replace(problem, spreads=problem.learnt_spreads(fit))
        rivals = _distinct(search.seen, model, budget.starts)[1:]
        search = Search(problem, bounds, rng)
        fit = search.prune(search.best_of([fit.guess, *(guess for _, guess in rivals)], 12))
        fit = search.join(search.retype(search.settle(fit)))
        if done < budget.rounds:
            fit = search.shake(fit, budget.tries)

    fit = search.reconsider(fit)
    fit = search.problem.refine(fit.guess, 20, settled=0.05)
    guesses = _ensemble(search, fit, budget.members, rng)
    members = [
        Member(g.shared[model.air], g.shared[model.wiggle], g.shared[model.bend], g.sources, g.theory) for g in guesses
    ]
    plumes = Plumes(model.flow, setting.job.span_s, members[0], members[1:], model.unseen_m(guesses[0]))
    shared = np.array([guess.shared for guess in guesses[1:]])
    trend = Trend(
        model.baseline, model.flow.angle, shared[:, model.background], shared[:, model.gain], leftover, plumes.at
    )
    return Inversion(plumes, trend, search.problem, fit.guess, fit.cost + log_det) if fit.count else None


def _fresh_start(model: Model, theory: int, turn_by: float, widen_by: float) -> Guess:
    guess = model.blank(theory)
    guess.shared[[shape.TURN, shape.WIDTH, shape.DEPTH]] += turn_by, widen_by, widen_by
    return guess


def _carried_over(model: Model, earlier: Plumes) -> Guess:
    """An earlier fit on the present axes, which have moved with the mean wind."""
    guess, best = model.blank(earlier.best.theory), earlier.best
    guess.shared[model.air] = best.air
    sources = best.sources.copy()
    sources[:, :2] = turn(earlier.flow.unbend(sources, best.bend), model.flow.angle)
    sources[:, shape.ONSET] = 0
    sources[:, shape.STRENGTH] += np.log(earlier.flow.speed / model.flow.speed)
    return guess.with_sources(sources)


def _distinct(seen: list[tuple[float, Guess]], model: Model, count: int) -> list[tuple[float, Guess]]:
    """The best `count` fits that differ in the number or the places of their sources."""
    unit = np.array([0.05 * model.flow.size_m, 0.02 * model.flow.size_m, 1])
    kept: list[tuple[float, Guess]] = []

    def alike(one: Guess, other: Guess) -> bool:
        if len(one.sources) != len(other.sources) or one.theory != other.theory:
            return False
        apart = np.abs(one.sources[:, None, :3] - other.sources[:, :3]) / unit
        return bool(((apart.max(axis=2) < 1) & (one.kinds[:, None] == other.kinds)).any(axis=1).all())

    for cost, guess in sorted(seen, key=lambda entry: entry[0]):
        if len(kept) < count and not any(alike(guess, other) for _, other in kept):
            kept.append((cost, guess))
    return kept


def _ensemble(search: Search, best: Fit, members: int, rng: np.random.Generator) -> list[Guess]:
    """The best guess, then `members` draws, shared among the distinct fits in proportion to their evidence."""
    modes = _distinct([(best.cost, best.guess), *search.seen], search.problem.model, members // 2)
    costs = np.array([cost for cost, _ in modes])
    weights = np.exp((costs[0] - costs) / (2 * _TEMPERATURE))
    chosen = np.searchsorted(np.cumsum(weights) / weights.sum(), (np.arange(members // 2) + 0.5) / (members // 2))
    starts = zip(chosen, rng.spawn(len(chosen)), strict=True)
    pairs = side_by_side(lambda start: search.problem.draw(modes[start[0]][1], start[1]), starts)
    return [modes[0][1], *(guess for pair in pairs for guess in pair)]
