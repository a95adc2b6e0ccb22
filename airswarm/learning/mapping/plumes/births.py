"""Proposing new sources: a matched filter over a lattice, and over places upwind of unexplained readings."""

import numpy as np
from scipy.linalg import solve_triangular

from airswarm.cores import side_by_side
from airswarm.learning.mapping.plumes.model import Guess
from airswarm.learning.mapping.plumes.refine import Fit, Problem
from airswarm.learning.mapping.plumes.shape import RISE, STACK, STRENGTH, SUNK_M, TURN, WIDTH, X, Y
from airswarm.learning.mapping.samples import turn

AIMED_AT = 0.0025 * 1.8 ** np.arange(9)
"""Distances upwind, as shares of the area's size."""
_HEIGHTS_M = 15, 45, 100
_LATTICE = 22, 64  # candidates along and across the wind
_SHORTLIST = 400
_BLOCK = 128  # candidates whose plumes fit in the processor's cache
_AIMED = 12
_WORTH_TRYING = 5.0  # roughly twice the log of a candidate's Bayes factor


class Births:
    def __init__(self, problem: Problem, bounds: np.ndarray, rng: np.random.Generator) -> None:
        self._problem, self._bounds, self._rng = problem, bounds, rng
        self._made_for: Guess | None = None
        self._whitener, self._response = problem.whitener.astype(np.float32), problem.model.response.astype(np.float32)
        self._sharpness = np.sqrt(problem.whitener.diagonal())  # between ranking misses in µg/m³ and in errors

    def likeliest(self, fit: Fit, count: int) -> list[np.ndarray]:
        """The `count` distinct candidates that best match the residual, allowing for what the fit can absorb."""
        if not count:
            return []
        self._update_lattice(fit.guess)
        residual = fit.residual.astype(np.float32)
        rows = np.argsort(-(residual @ self._shapes) / np.sqrt(self._sizes + 1))[:_SHORTLIST]
        # The lattice is too coarse for a plume crossed close to its source, so some are aimed at unexplained readings.
        model = self._problem.model
        short = (model.samples.value - model.expected(fit.guess, fit.plumes)) * self._sharpness
        missed = np.argsort(-short @ model.response)[:_AIMED]
        aimed, aimed_shapes = self._whitened(fit.guess, model.behind(fit.guess, missed, AIMED_AT * model.flow.size_m))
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
        model, old = self._problem.model, self._made_for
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
        sources = placed(self._problem.model.source_priors[STACK, :, 0], places)

        def whiten(some: np.ndarray) -> np.ndarray:
            plumes = self._problem.model.plumes(guess.with_sources(some))
            return self._whitener @ (self._response @ np.ascontiguousarray(plumes.T, np.float32))

        return sources, np.hstack(side_by_side(whiten, np.array_split(sources, 1 + len(sources) // _BLOCK)))


def placed(source: np.ndarray, places: np.ndarray) -> np.ndarray:
    """(c, PER_SOURCE) copies of a source at `places` (c, 3)."""
    sources = np.tile(source, (len(places), 1))
    sources[:, [X, Y]], sources[:, RISE] = places[:, :2], np.log(places[:, 2].clip(2) + SUNK_M)
    return sources
