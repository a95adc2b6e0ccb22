"""Looking for sources: a matched filter proposes new ones, and moves that raise the evidence are kept."""

from collections.abc import Iterator

import numpy as np
from scipy.linalg import solve_triangular

from airswarm.learning.mapping.plumes.model import Guess
from airswarm.learning.mapping.plumes.refine import Fit, Problem
from airswarm.learning.mapping.plumes.shape import (
    KINDS,
    ONSET,
    PER_SOURCE,
    RISE,
    STACK,
    STRENGTH,
    SUNK_M,
    TILT,
    TURN,
    WIDTH,
    X,
    Y,
)
from airswarm.learning.mapping.plumes.theories import THEORIES
from airswarm.learning.mapping.samples import turn

MOST_SOURCES = 12
_HEIGHTS_M = 15, 45, 100
_LATTICE = 22, 64  # candidates along and across the wind
_SHORTLIST = 400
_AIMED = 12
_AIMED_AT = 0.0025 * 1.8 ** np.arange(9)  # distances upwind, as shares of the area's size
_WORTH_TRYING = 5.0  # roughly twice the log of a candidate's Bayes factor


class Search:
    """Remembers every fit that it tries in `seen`, since the runners-up are the alternatives to average over."""

    def __init__(self, problem: Problem, bounds: np.ndarray, rng: np.random.Generator) -> None:
        self.problem, self._bounds, self._rng = problem, bounds, rng
        self.seen: list[tuple[float, Guess]] = []
        self._made_for: Guess | None = None
        self._whitener, self._response = problem.whitener.astype(np.float32), problem.model.response.astype(np.float32)
        self._sharpness = np.sqrt(problem.whitener.diagonal())  # between ranking misses in µg/m³ and in errors

    def refine(self, guess: Guess, steps: int = 8) -> Fit:
        fit = self.problem.refine(guess, steps, settled=0.7)
        self.seen.append((fit.cost, fit.guess))
        return fit

    def grow(self, fit: Fit, tries: int) -> Fit:
        """Add sources while that raises the evidence, each time the best of `tries` candidates."""
        while fit.count < MOST_SOURCES:
            born = [self.refine(fit.guess.with_sources(fit.guess.sources, new), 6) for new in self._births(fit, tries)]
            best = min(born, key=lambda trial: trial.cost, default=fit)
            if best.cost >= fit.cost:
                break
            fit = self.prune(self.refine(best.guess, 5))
            if fit.count < best.count and fit.cost > best.cost - 2:
                break
        return fit

    def prune(self, fit: Fit) -> Fit:
        """Drop sources whose work the others can do."""
        while fit.count:
            # How well a source's strength is known, given that all else may shift, tells how much it would be missed.
            doubt = (fit.inverse_root() ** 2).sum(axis=0)[len(fit.guess.shared) + STRENGTH :: PER_SOURCE]
            if doubt.max() < 0.03:
                break
            trial = self.refine(self._without(fit, int(doubt.argmax())), 6)
            if trial.cost >= fit.cost:
                break
            fit = trial
        return fit

    def shake(self, fit: Fit, tries: int) -> Fit:
        """One round of moves on each source: it may die, be born elsewhere, start late, slide along, or split."""
        fit = self.reconsider(fit)
        for k in self._rng.permutation(fit.count):
            if k < fit.count:
                fit = min([fit, *self._moves(fit, k, tries)], key=lambda trial: trial.cost)
        return self.grow(self.prune(self.refine(fit.guess, 10)), tries)

    def retype(self, fit: Fit) -> Fit:
        """Try each source that might be on the ground as each other kind."""
        model = self.problem.model
        doubt = np.linalg.norm(fit.inverse_root(), axis=0)[len(fit.guess.shared) + RISE :: PER_SOURCE]
        lowest = fit.guess.sources[:, RISE] - 4 * doubt * model.source_priors[fit.guess.kinds, RISE, 1]
        for k in np.flatnonzero(lowest < np.log(2 * SUNK_M)).tolist():
            trials = [
                self.refine(self._changed(fit, k, model.as_kind(fit.guess.sources[k], kind)))
                for kind in KINDS
                if kind != fit.guess.kinds[k]
            ]
            fit = min([fit, *trials], key=lambda trial: trial.cost)
        return fit

    def reconsider(self, fit: Fit) -> Fit:
        """Try the same sources under the other theories."""
        others = [
            self.refine(fit.guess.under(other), 16) for other in range(len(THEORIES)) if other != fit.guess.theory
        ]
        return min([fit, *others], key=lambda trial: trial.cost)

    def settle(self, fit: Fit) -> Fit:
        """Try each source just upwind of the readings near it that it falls furthest short of.

        Refinement cannot get there: it takes a few very high readings beside a misplaced source for outliers.
        """
        model = self.problem.model
        for k in range(fit.count):
            source, expected = fit.guess.sources[k], model.expected(fit.guess, fit.plumes)
            close = model.distances_m(fit.guess)[k] < _AIMED_AT[-2] * model.flow.size_m
            short = close * (model.samples.value - 2 * expected - model.baseline.typical)
            rows = np.argsort(-short)[:3]
            if short.max() > 0:
                places = model.behind(fit.guess, rows[short[rows] > 0], _AIMED_AT[:4] * model.flow.size_m)
                trials = [self._changed(fit, k, moved) for moved in _placed(model.as_kind(source, STACK), places)]
                refined = [self.refine(trial, 10) for trial in sorted(trials, key=self.problem.misfit)[:2]]
                fit = min([fit, *refined], key=lambda trial: trial.cost)
        return fit

    def _moves(self, fit: Fit, k: int, tries: int) -> Iterator[Fit]:
        source, rest = fit.guess.sources[k], self._without(fit, k)
        bereft = self.refine(rest, 3)
        yield bereft
        for new in self._births(bereft, tries - 1):
            yield self.refine(bereft.guess.with_sources(bereft.guess.sources, new))
        flow = self.problem.model.flow
        onsets = np.append(0, flow.run_at(np.linspace(*self.problem.model.baseline.seconds, 12)[1:-1]))
        timed = [self._changed(fit, k, np.where(np.arange(PER_SOURCE) == ONSET, onset, source)) for onset in onsets]
        likeliest = min(timed, key=self.problem.misfit)
        if abs(likeliest.sources[k, ONSET] - source[ONSET]) > 1:
            yield self.refine(likeliest)
        size_m = flow.size_m
        along = np.zeros(PER_SOURCE)
        along[[X, Y]] = np.array([1, fit.guess.shared[TURN] + source[TILT]]) * size_m * self._rng.normal(0, 0.07)
        along[RISE] = self._rng.normal(0, 0.6)
        yield self.refine(self._changed(fit, k, self.problem.model.as_kind(source, STACK) + along))
        if fit.count < MOST_SOURCES and fit.guess.kinds[k] == STACK:
            apart = np.zeros(PER_SOURCE)
            apart[[X, Y, RISE]] = self._rng.normal(0, [0.04 * size_m, 0.012 * size_m, 0.4])
            half = source - np.log(2) * (np.arange(PER_SOURCE) == STRENGTH)
            yield self.refine(fit.guess.with_sources(rest.sources, half + apart, half - apart))

    @staticmethod
    def _changed(fit: Fit, k: int, source: np.ndarray) -> Guess:
        return fit.guess.with_sources(fit.guess.sources[:k], source, fit.guess.sources[k + 1 :])

    @staticmethod
    def _without(fit: Fit, k: int) -> Guess:
        return fit.guess.with_sources(np.delete(fit.guess.sources, k, axis=0))

    def _births(self, fit: Fit, count: int) -> list[np.ndarray]:
        """The `count` distinct candidates that best match the residual, allowing for what the fit can absorb."""
        if not count:
            return []
        self._update_lattice(fit.guess)
        residual = fit.residual.astype(np.float32)
        rows = np.argsort(-(residual @ self._shapes) / np.sqrt(self._sizes + 1))[:_SHORTLIST]
        # The lattice is too coarse for a plume crossed close to its source, so some are aimed at unexplained readings.
        model = self.problem.model
        short = (model.samples.value - model.expected(fit.guess, fit.plumes)) * self._sharpness
        missed = np.argsort(-short @ model.response)[:_AIMED]
        aimed, aimed_shapes = self._whitened(fit.guess, model.behind(fit.guess, missed, _AIMED_AT * model.flow.size_m))
        candidates, shapes = np.vstack([self._lattice[rows], aimed]), np.hstack([self._shapes[:, rows], aimed_shapes])
        match, sizes = (residual @ shapes).astype(float), np.einsum("ij,ij->j", shapes, shapes).astype(float)
        absorbed = solve_triangular(fit.root, fit.slopes.T.astype(np.float32) @ shapes, lower=True, check_finite=False)
        size = (sizes - (absorbed**2).sum(axis=0)).clip(0.1 * sizes) + 1
        score = match.clip(0) ** 2 / size - np.log(size)
        births: list[np.ndarray] = []
        while len(births) < count and score.max() > _WORTH_TRYING:
            best = int(score.argmax())
            source = candidates[best].copy()
            source[STRENGTH] += np.log(match[best] / np.sqrt(size[best] * (sizes[best] + 1)))
            births.append(source)
            alike = shapes[:, best] @ shapes / np.sqrt(sizes * sizes[best] + 1e-12)
            score[alike > 0.7] = score[best] = -np.inf
        return births

    def _update_lattice(self, guess: Guess) -> None:
        """Whiten the plume of every candidate, unless the air is much as it was the last time."""
        model, old = self.problem.model, self._made_for
        if old is not None:
            change = np.abs(guess.shared - old.shared)
            if change[TURN] < 0.05 and change[WIDTH] < 0.25 and change[model.bend].max() < 0.08:
                return
        box = model.flow.box
        axes = [box[0, i] + (np.arange(n) + self._rng.random()) / n * np.ptp(box[:, i]) for i, n in enumerate(_LATTICE)]
        lattice = np.stack(np.meshgrid(*axes, _HEIGHTS_M), axis=-1).reshape(-1, 3)
        on_map = turn(lattice[:, :2], -model.flow.angle)
        margin = 0.04 * model.flow.size_m
        lattice = lattice[((on_map > self._bounds[0] - margin) & (on_map < self._bounds[1] + margin)).all(axis=1)]
        self._lattice, self._shapes = self._whitened(guess, lattice)
        self._sizes = np.einsum("ij,ij->j", self._shapes, self._shapes)
        self._made_for = guess

    def _whitened(self, guess: Guess, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Typical sources (c, PER_SOURCE) at `places` (c, 3), and their whitened plumes (n, c)."""
        sources = _placed(self.problem.model.source_priors[STACK, :, 0], places)
        # A block at a time stays in the processor's cache.
        blocks = (
            self.problem.model.plumes(guess.with_sources(sources[at : at + 128])) for at in range(0, len(sources), 128)
        )
        return sources, np.hstack(
            [self._whitener @ (self._response @ np.ascontiguousarray(block.T, np.float32)) for block in blocks]
        )


def _placed(source: np.ndarray, places: np.ndarray) -> np.ndarray:
    """(c, PER_SOURCE) copies of a source at `places` (c, 3)."""
    sources = np.tile(source, (len(places), 1))
    sources[:, [X, Y]], sources[:, RISE] = places[:, :2], np.log(places[:, 2].clip(2) + SUNK_M)
    return sources
