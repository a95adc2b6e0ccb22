"""How slowly moving sensors respond, where the readings do not say."""

from dataclasses import replace

import numpy as np
import pandas as pd

from airswarm.learning.mapping.estimate import Job
from airswarm.learning.mapping.samples import CHEAP, Samples, column
from airswarm.learning.mapping.scales import floors

SHARES = np.array([0, 0.2, 0.45, 0.7, 1, 1.4, 2.1])
"""The lags worth trying, as multiples of `quickest_fall_s`."""
# Twice the log of the factor by which a lag must make the readings likelier. A slightly wrong plume can mimic a lag.
CLEAR_GAIN = 25.0
_LONGEST_S = 60.0


def is_stated(readings: pd.DataFrame) -> bool:
    return bool(np.isfinite(column(readings, "lag_s")).any())


def quickest_fall_s(job: Job, variation: float) -> float:
    """The time constant of the steepest falls after peaks, or 0 if there are none or the lag is stated.

    No sensor falls faster than its lag allows, so this is that lag where plumes are narrow, and more elsewhere.
    `variation` is how much clean air's readings differ.
    """
    if is_stated(job.readings):
        return 0
    samples = job.samples[(job.samples.grade == CHEAP) & (job.samples.astray == 0)]
    if len(samples) < 2:
        return 0
    samples = samples[np.lexsort((samples.seconds, samples.track))]
    noise_sd = float(np.median(np.abs(np.diff(samples.value))))
    falls_s = np.concatenate([_falls_s(samples, 2**power, 2 * noise_sd, variation) for power in range(7)])
    quickest_s = float(np.quantile(falls_s, 0.1)) if len(falls_s) > 3 else 0
    return quickest_s if quickest_s < _LONGEST_S else 0


def _falls_s(samples: Samples, stride: int, noise_sd: float, variation: float) -> np.ndarray:
    """The time constants of the falls to under half of a peak within `stride` readings. Noise alone makes none."""
    excess = np.abs(samples.value - floors(samples)).clip(0.6 * variation)
    gap_s = samples.seconds[stride:] - samples.seconds[:-stride]
    kept = (excess[stride:] + noise_sd) / (excess[:-stride] - noise_sd).clip(1e-9)
    from_peak = (samples.track[stride:] == samples.track[:-stride]) & (excess[:-stride] > 3 * variation)
    falls = from_peak & (kept < 0.5)
    return gap_s[falls] / -np.log(kept[falls])


def lagged(job: Job, lag_s: float) -> Job:
    return replace(job, readings=job.readings.assign(lag_s=lag_s))


def likeliest_share(costs: np.ndarray, clear_gain: float = CLEAR_GAIN) -> float:
    """From minus twice the log evidence at each of `SHARES`, the lowest point of a parabola through the best three."""
    best = int(costs.argmin())
    if costs[0] - costs[best] < clear_gain:
        return 0
    if best == len(costs) - 1:
        return float(SHARES[best])
    curve, slope, _ = np.polyfit(SHARES[best - 1 : best + 2], costs[best - 1 : best + 2], 2)
    return float(-slope / (2 * curve))


def notes(job: Job, fitted: Job) -> list[str]:
    lag_s = 0 if is_stated(job.readings) else column(fitted.readings, "lag_s", 0).max()
    return [
        f"The moving {job.species.label} sensors were found to lag by {lag_s:.1f} s, which the map allows for."
    ] * bool(lag_s)
