"""Maps that are weighted means of the readings: the plain mean, inverse distance, and PPASI."""

from collections.abc import Callable
from functools import cache, partial
from itertools import product

import numpy as np
from scipy.spatial import KDTree

from airswarm.learning.accuracy import root_mean_square
from airswarm.learning.mapping.estimate import Estimate, Job
from airswarm.learning.mapping.samples import Samples
from airswarm.learning.mapping.snapshots import Snapshots, some_slots

Rule = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]
"""From the squared distances, values and trusts of each point's neighbours, all (q, k), to its estimate (q,)."""
_NEIGHBOURS = 32
_MOST_SAMPLES = 100_000
_MOST_TO_TUNE = 2000
_BLOCK = 20_000


def plain_mean(distance_m2: np.ndarray, values: np.ndarray, trust: np.ndarray) -> np.ndarray:
    return np.average(values, axis=1, weights=trust)


def inverse_square(distance_m2: np.ndarray, values: np.ndarray, trust: np.ndarray) -> np.ndarray:
    return np.average(values, axis=1, weights=trust / (distance_m2 + 1e-6))


def ppasi_rule(
    distance_m2: np.ndarray, values: np.ndarray, trust: np.ndarray, alpha: float, beta: float, noise: float = 0
) -> np.ndarray:
    """Weights exp(-α d²) exp(-β |zᵢ - z|), normalised, with z from a first pass at β = 0.

    Differences up to the `noise` level count as none.
    """
    nearness = np.log(trust) - alpha * distance_m2

    def weigh(logs: np.ndarray) -> np.ndarray:
        return np.average(values, axis=1, weights=np.exp(logs - logs.max(axis=1, keepdims=True)))

    first = weigh(nearness)
    return weigh(nearness - beta * (np.abs(values - first[:, None]) - noise).clip(0)) if beta else first


class Weighted(Estimate):
    """Its standard deviation is one number: the error on flights and sites left out."""

    def __init__(self, job: Job, samples: Samples, rule: Rule, error: Callable[[], float]) -> None:
        super().__init__(job)
        self._samples, self._rule, self._error = samples, rule, error

    def mean_at(self, points: np.ndarray, seconds: np.ndarray | None) -> np.ndarray:
        samples, trust = self._samples, _trust(self._samples)
        if self._rule is plain_mean:
            return np.full(len(points), np.average(samples.value, weights=trust * samples.count))
        tree, blur_m2 = KDTree(samples.where[:, :3]), samples.spread[:, [0, 1, 3]].sum(axis=1)
        mean = np.empty(len(points))
        for start in range(0, len(points), _BLOCK):
            distance_m, near = tree.query(points[start : start + _BLOCK], np.arange(min(_NEIGHBOURS, tree.n)) + 1)
            mean[start : start + _BLOCK] = self._rule(distance_m**2 + blur_m2[near], samples.value[near], trust[near])
        return mean

    def sd_at(self, points: np.ndarray, seconds: np.ndarray | None) -> np.ndarray:
        return np.full(len(points), self._error())


def mean(job: Job) -> Estimate:
    return _weighted(job, plain_mean)


def idw(job: Job) -> Estimate:
    return _weighted(job, inverse_square)


def ppasi(job: Job) -> Estimate:
    """α, β and the noise level are those that best predict flights and sites left out."""
    trial = _left_out(job)
    if trial is None:
        return _weighted(job, inverse_square)
    *neighbours, truth = trial
    gap_m2, sd = max(float(np.median(neighbours[0][:, 0])), 0.01), max(float(truth.std()), 1e-6)
    alphas, betas, noises = 2.0 ** np.arange(-6, 5) / gap_m2, np.array([0.3, 1, 3]) / sd, np.array([0, 0.3, 1]) * sd
    rules = [
        partial(ppasi_rule, alpha=alpha, beta=beta, noise=noise)
        for alpha, (beta, noise) in product(alphas, [(0, 0), *product(betas, noises)])
    ]
    return _weighted(job, min(rules, key=lambda rule: root_mean_square(rule(*neighbours) - truth)))


def _weighted(job: Job, rule: Rule) -> Estimate:
    @cache
    def error() -> float:
        trial = _left_out(job)
        if trial is None:
            return float(job.samples.value.std()) or 0.3 * job.samples.typical
        return root_mean_square(rule(*trial[:3]) - trial[3])

    if job.step_s:
        return Snapshots(job, lambda samples: Weighted(job, samples, rule, error))
    return Weighted(job, _in_window(job, _MOST_SAMPLES), rule, error)


def _in_window(job: Job, limit: int) -> Samples:
    return job.samples.during(0, job.span_s).thinned(limit)


def _trust(samples: Samples) -> np.ndarray:
    """1 for an ordinary reading, and less for one that states a large error."""
    return 1 / (1 + samples.stated_var / (0.2 * samples.typical) ** 2)


def _left_out(job: Job) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray] | None:
    """A rule's three arguments from other tracks at the same time, and the values that it should give."""
    samples = some_slots(job, _MOST_TO_TUNE) if job.step_s else _in_window(job, _MOST_TO_TUNE)
    places = samples.where[:, :3]
    distance_m2 = sum((axis[:, None] - axis) ** 2 for axis in places.T) + samples.spread[:, [0, 1, 3]].sum(axis=1)
    barred = samples.track[:, None] == samples.track
    if job.step_s:
        barred |= samples.seconds[:, None] != samples.seconds
    asked = ~barred.all(axis=1) & (samples.stated_var == 0)
    if not asked.any():
        return None
    near = np.argsort(np.where(barred, np.inf, distance_m2)[asked], axis=1)[:, :_NEIGHBOURS]
    closed = np.take_along_axis(barred[asked], near, axis=1)
    distance_m2 = np.where(closed, 1e30, np.take_along_axis(distance_m2[asked], near, axis=1))
    return distance_m2, samples.value[near], np.where(closed, 1e-30, _trust(samples)[near]), samples.value[asked]
