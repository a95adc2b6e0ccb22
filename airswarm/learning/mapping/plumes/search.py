"""Looking for sources: moves that raise the evidence are kept."""

from collections.abc import Iterator
from itertools import combinations, compress, permutations

import numpy as np
from scipy.spatial.distance import pdist

from airswarm.cores import side_by_side
from airswarm.learning.mapping.plumes.births import AIMED_AT, Births, placed
from airswarm.learning.mapping.plumes.model import Guess
from airswarm.learning.mapping.plumes.refine import Fit, Problem
from airswarm.learning.mapping.plumes.shape import KINDS, ONSET, PER_SOURCE, RISE, STACK, STRENGTH, TILT, TURN, X, Y
from airswarm.learning.mapping.plumes.theories import THEORIES

MOST_SOURCES = 12
_CLOSE = 0.15  # along the wind, as a share of the area's size; a third of that across it
_NEAR_GROUND = np.log(24)  # as a `RISE`


class Search:
    """Remembers every fit that it tries in `seen`, since the runners-up are the alternatives to average over."""

    def __init__(self, problem: Problem, bounds: np.ndarray, rng: np.random.Generator) -> None:
        self.problem, self._rng, self._births = problem, rng, Births(problem, bounds, rng)
        self.seen: list[tuple[float, Guess]] = []

    def refine(self, guess: Guess, steps: int) -> Fit:
        return self.best_of([guess], steps)

    def best_of(self, guesses: list[Guess], steps: int, *rivals: Fit) -> Fit:
        """The likeliest of `guesses`, once they are refined, and `rivals`."""
        fits = side_by_side(lambda guess: self.problem.refine(guess, steps, settled=0.7), guesses)
        self.seen += [(fit.cost, fit.guess) for fit in fits]
        return min([*rivals, *fits], key=lambda fit: fit.cost)

    def grow(self, fit: Fit, tries: int) -> Fit:
        """Add sources while that raises the evidence, each time the best of `tries` candidates."""
        while fit.count < MOST_SOURCES:
            best = self.best_of(self._born(fit, tries), 6, fit)
            if best is fit:
                break
            fit = self.prune(self.refine(best.guess, 5))
            if fit.count < best.count and fit.cost > best.cost - 2:
                break
        return fit

    def prune(self, fit: Fit) -> Fit:
        """Drop sources whose work the others can do."""
        # How well a source's strength is known, given that all else may shift, tells how much it would be missed.
        while fit.count and (doubt := fit.doubts(STRENGTH)).max() > 0.17:
            trial = self.best_of([fit.guess.without(int(doubt.argmax()))], 6, fit)
            if trial is fit:
                break
            fit = trial
        return fit

    def join(self, fit: Fit) -> Fit:
        """Try two sources that are close as one, of either's kind, between them and as strong as both."""
        sources = fit.guess.sources
        close = pdist(sources[:, [X, Y]] * [1, 3]) < _CLOSE * self.problem.model.flow.size_m
        trials = []
        for pair in compress(combinations(range(fit.count), 2), close):
            strengths = np.exp(sources[pair, STRENGTH])
            for kept, dropped in permutations(pair):
                both = sources[kept].copy()
                both[:2], both[STRENGTH] = np.average(sources[pair, :2], 0, strengths), np.log(strengths.sum())
                trials.append(fit.guess.changed(kept, both).without(dropped))
        return self.best_of(trials, 10, fit)

    def shake(self, fit: Fit, tries: int) -> Fit:
        """One round of moves on each source: it may die, be born elsewhere, start late, slide along, or split."""
        fit = self.reconsider(fit)
        for k in self._rng.permutation(fit.count):
            if k < fit.count:
                bereft = self.refine(fit.guess.without(k), 3)
                fit = self.best_of([*self._born(bereft, tries - 1), *self._moves(fit.guess, k)], 8, fit, bereft)
        return self.grow(self.prune(self.refine(fit.guess, 10)), tries)

    def reconsider(self, fit: Fit) -> Fit:
        """Try the same sources under the other theories."""
        others = [fit.guess.under(other) for other in range(len(THEORIES)) if other != fit.guess.theory]
        return self.best_of(others, 16, fit)

    def retype(self, fit: Fit) -> Fit:
        """Try each source that might be on the ground as each other kind."""
        model = self.problem.model
        lowest = fit.guess.sources[:, RISE] - 4 * fit.doubts(RISE) * model.source_priors[fit.guess.kinds, RISE, 1]
        for k in np.flatnonzero(lowest < _NEAR_GROUND).tolist():
            others = [model.as_kind(fit.guess.sources[k], kind) for kind in KINDS if kind != fit.guess.kinds[k]]
            fit = self.best_of([fit.guess.changed(k, other) for other in others], 8, fit)
        return fit

    def settle(self, fit: Fit) -> Fit:
        """Try each source just upwind of the readings near it that it falls furthest short of.

        Refinement cannot get there: it takes a few very high readings beside a misplaced source for outliers.
        """
        model = self.problem.model
        for k in range(fit.count):
            close = model.distances_m(fit.guess)[k] < AIMED_AT[-2] * model.flow.size_m
            short = close * (model.samples.value - 2 * model.expected(fit.guess, fit.plumes) - model.baseline.typical)
            rows = np.argsort(-short)[:3]
            if short.max() > 0:
                places = model.behind(fit.guess, rows[short[rows] > 0], AIMED_AT[:4] * model.flow.size_m)
                moved = placed(model.as_kind(fit.guess.sources[k], STACK), places)
                trials = sorted((fit.guess.changed(k, source) for source in moved), key=self.problem.misfit)
                fit = self.best_of(trials[:2], 10, fit)
        return fit

    def _born(self, fit: Fit, count: int) -> list[Guess]:
        return [fit.guess.with_sources(fit.guess.sources, new) for new in self._births.likeliest(fit, count)]

    def _moves(self, guess: Guess, k: int) -> Iterator[Guess]:
        model, source = self.problem.model, guess.sources[k]
        onsets = np.append(0, model.flow.run_at(np.linspace(*model.baseline.seconds, 12)[1:-1]))
        timed = [guess.changed(k, np.where(np.arange(PER_SOURCE) == ONSET, onset, source)) for onset in onsets]
        likeliest = min(timed, key=self.problem.misfit)
        if abs(likeliest.sources[k, ONSET] - source[ONSET]) > 1:
            yield likeliest
        size_m = model.flow.size_m
        along = np.zeros(PER_SOURCE)
        along[[X, Y]] = np.array([1, guess.shared[TURN] + source[TILT]]) * size_m * self._rng.normal(0, 0.07)
        along[RISE] = self._rng.normal(0, 0.6)
        yield guess.changed(k, model.as_kind(source, STACK) + along)
        if len(guess.sources) < MOST_SOURCES and guess.kinds[k] == STACK:
            apart = np.zeros(PER_SOURCE)
            apart[[X, Y, RISE]] = self._rng.normal(0, [0.04 * size_m, 0.012 * size_m, 0.4])
            half = source - np.log(2) * (np.arange(PER_SOURCE) == STRENGTH)
            yield guess.changed(k, half + apart, half - apart)
