"""Ordinary kriging with a Matérn 3/2 covariance whose ranges are fitted by maximum likelihood."""

from collections.abc import Callable
from dataclasses import replace
from itertools import pairwise

import numpy as np

from airswarm.learning.mapping.covariance import ENDLESS, Covariance, unresolved_var
from airswarm.learning.mapping.estimate import Z_90, Estimate, Job, Prediction, timed
from airswarm.learning.mapping.likelihood import Neighbourhoods, fit_covariance
from airswarm.learning.mapping.process import Process
from airswarm.learning.mapping.samples import Samples, turn
from airswarm.learning.mapping.snapshots import Snapshots, some_slots

_MOST_SAMPLES = 5000
_MOST_TO_FIT = 2500
_NEIGHBOURS = 16
_NOISE_DEPTHS = 5
_LONE_M = 500.0  # the extent assumed of readings at one place


def kriging(job: Job) -> Estimate:
    """Three ranges, on the map's axes or the wind's, whichever is likelier. A long record is kriged hour by hour."""
    return _kriging(job, lambda samples: samples)


def log_kriging(job: Job) -> Estimate:
    """The same on the logarithm, so that a few very high readings do not lift the air for far around."""
    # Noise about zero stays where the logarithm is nearly straight, so that clean air is not biased.
    shift = 0.25 * job.samples.typical + _NOISE_DEPTHS * max(-float(np.quantile(job.samples.value, 0.02)), 0)

    def logged(samples: Samples) -> Samples:
        lifted = np.maximum(samples.value + shift, shift / 2)
        stated_var = samples.stated_var / np.maximum(lifted, 5 * shift) ** 2
        return replace(samples, value=np.log(lifted / shift), stated_var=stated_var)

    return Exponentiated(_kriging(job, logged), shift)


def _kriging(job: Job, scaled: Callable[[Samples], Samples]) -> Estimate:
    if job.step_s:
        slots = scaled(some_slots(job, _MOST_TO_FIT))
        angle, parameters = _fit(_slot_anomalies(slots), [0], job.step_s / 100)
        widening = _widening(job, slots, parameters)
        return Snapshots(
            job,
            lambda samples: Kriged(job, scaled(samples), angle, parameters),
            lambda estimate, points: widening * np.hypot(estimate.sd_at(points, None), parameters[4]),
        )
    samples = scaled(job.samples.thinned(_MOST_SAMPLES))
    angle, parameters = _fit(samples, [0, job.wind.angle] if job.wind else [0], ENDLESS)
    return Kriged(job, samples, angle, parameters)


class Exponentiated(Estimate):
    """The median and the interval of a map of log(1 + concentration / shift).

    The median stops at the highest reading, as a small overshoot in the logarithm would be a vast one.
    """

    def __init__(self, logs: Estimate, shift: float) -> None:
        super().__init__(logs.job)
        self._logs, self._shift = logs, shift
        self._highest = max(float(logs.job.samples.value.max()), 0)

    def mean_at(self, points: np.ndarray, seconds: np.ndarray | None) -> np.ndarray:
        return np.minimum(self._shift * np.expm1(self._logs.mean_at(points, seconds)), self._highest)

    def sd_at(self, points: np.ndarray, seconds: np.ndarray | None) -> np.ndarray:
        return self.predict_at(points, seconds).sd

    def predict_at(self, points: np.ndarray, seconds: np.ndarray | None) -> Prediction:
        log = self._logs.predict_at(points, seconds)
        mean, lo, hi = self._shift * np.expm1([log.mean, log.lo, log.hi])
        mean = np.minimum(mean, self._highest)
        return Prediction(mean, (mean + self._shift) * log.sd, np.minimum(lo, mean), hi)

    def noise_sd(self, mean: np.ndarray) -> np.ndarray:
        return (mean + self._shift) * self._logs.noise_sd(mean)


class Kriged(Estimate):
    def __init__(self, job: Job, samples: Samples, angle: float, parameters: np.ndarray) -> None:
        super().__init__(job)
        self._angle, self._parameters, self._level = angle, parameters, _level(samples)
        where, blur = samples.turned(angle)
        covariance = _covariance(parameters, samples, blur, ENDLESS)
        self._process = Process(where, blur, covariance, samples.value - self._level)

    def mean_at(self, points: np.ndarray, seconds: np.ndarray | None) -> np.ndarray:
        return self._level + self._process.mean(*self._query(points))

    def sd_at(self, points: np.ndarray, seconds: np.ndarray | None) -> np.ndarray:
        return np.sqrt(self._process.variance(*self._query(points)))

    def noise_sd(self, mean: np.ndarray) -> np.ndarray:
        return np.full_like(mean, self._parameters[4])

    def left_out_scores(self) -> np.ndarray:
        """(n,) each sample's error when it is predicted from the others, in standard deviations of a reading."""
        error, variance = self._process.left_out()
        return error / np.sqrt(variance + self._process.covariance.noise_var)

    def _query(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return turn(timed(points, None), self._angle), _amplitudes(self._parameters[3], len(points))


def _widening(job: Job, slots: Samples, parameters: np.ndarray) -> float:
    """The factor by which intervals come to hold 90% of readings left out. Real errors are far from Gaussian."""
    starts = np.append(np.unique(slots.seconds, return_index=True)[1], len(slots))
    parts = [slots[first:end][:_MOST_TO_FIT] for first, end in pairwise(starts) if end - first > 1]
    scores = np.concatenate([[], *(Kriged(job, part, 0, parameters).left_out_scores() for part in parts)])
    return max(float(np.quantile(np.abs(scores), 0.9)) / Z_90, 0.2) if len(scores) >= 30 else 1


def _amplitudes(sd: float, count: int) -> np.ndarray:
    """The second term is the unknown mean, which makes this ordinary and not simple kriging."""
    return np.array([[sd], [5 * sd]]).repeat(count, axis=1)


def _covariance(parameters: np.ndarray, samples: Samples, blur: np.ndarray, memory_s: float) -> Covariance:
    *ranges_m, sd, noise_sd = parameters
    ranges = np.array([[*ranges_m, memory_s], [ENDLESS, ENDLESS, ENDLESS, memory_s]])
    amplitudes = _amplitudes(sd, len(samples))
    noise_var = noise_sd**2 * samples.noisiness + samples.stated_var
    if samples.astray.any():
        noise_var = noise_var + samples.astray * unresolved_var(ranges, amplitudes, blur)
    return Covariance(ranges, amplitudes, noise_var)


def _level(samples: Samples) -> float:
    return float(np.average(samples.value, weights=1 / (samples.typical**2 / 4 + samples.stated_var)))


def _fit(samples: Samples, angles: list[float], memory_s: float) -> tuple[float, np.ndarray]:
    """The likeliest of `angles`, and its three ranges, the field's standard deviation and the noise's."""
    values = samples.value - _level(samples)
    across_m, up_m = float(np.ptp(samples.where[:, :2], axis=0).max()), float(np.ptp(samples.where[:, 2]))
    width_m = (max(across_m, up_m) if across_m > 1 else _LONE_M) / 6
    height_m = max(up_m / 3, min(width_m, 60))
    sd = max(float(values.std()), 1e-3 * samples.typical) if len(samples) > 2 else 0.3 * samples.typical
    prior = np.array([[width_m, 1.5], [width_m, 1.5], [height_m, 1.5], [sd, 1], [sd / 4, 1.5]])

    def improved(angle: float, parameters: np.ndarray) -> tuple[float, float, np.ndarray]:
        where, blur = samples.turned(angle)
        for steps in (12, 0):  # who is near whom depends on the ranges, so the result is judged among new neighbours
            near = Neighbourhoods.chained(where, blur, np.append(parameters[:3], memory_s), _NEIGHBOURS)
            near = Neighbourhoods(where, blur, near.sets[:: 1 + (len(samples) - 1) // _MOST_TO_FIT])
            parameters, cost = fit_covariance(
                lambda trial: _covariance(trial, samples, blur, memory_s),
                prior,
                near,
                values,
                start=parameters,
                steps=steps,
            )
        return cost, angle, parameters

    # From long ranges alone, a survey beside a source leads to a vast trend that takes every peak for noise.
    sizes = [[1, 1, 1, 1, 1], [0.1, 0.1, 0.3, 1, 1]][: 2 if memory_s == ENDLESS else 1]
    starts = [(angle, prior[:, 0] * size) for angle in angles for size in sizes]
    fits = sorted((improved(*start) for start in starts), key=lambda fit: fit[0])[: len(angles)]
    return min([*fits, *(improved(*fit[1:]) for fit in fits)], key=lambda fit: fit[0])[1:]


def _slot_anomalies(samples: Samples) -> Samples:
    """Hours of a long record, each brought to the same mean."""
    slot = np.unique(samples.seconds, return_inverse=True)[1]
    means = np.bincount(slot, samples.value) / np.bincount(slot)
    return replace(samples, value=samples.value - means[slot] + samples.typical)
