"""Out-of-distribution photos: where the model does not recognise the site, the mean label within a wide interval."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from airswarm.environment.aqi import STANDARDS, aqi_index

SHARES = (0.03, 0.2, 0.1, 0.3)
"""The quantiles, of held-out photos' recognition, between which the estimate passes from the mean label to the
regression; then those between which the interval narrows. It does so later: too wide costs less than too narrow."""
OUTDOOR_PM25 = (5.0, 250.0)
"""µg/m³, from the WHO's annual guideline to where India's index turns severe. A few training sites do not tell what
range a new one has, so its interval spans at least this."""
LABEL_TAILS = (0.025, 0.975)
BEYOND_TAILS = 1.25
"""A new site is the cleanest or dirtiest of k + 1 with a chance of 2 / (k + 1), so the tails move out this much."""
UNFAMILIAR = 0.5
"""The familiarity below which a photo is reported as unlike the training set."""


class Estimates(NamedTuple):
    """Each is (n,); the first three are in the label's unit."""

    predicted: np.ndarray
    lo: np.ndarray
    hi: np.ndarray
    familiarity: np.ndarray
    """The weight of the photo in `predicted`; the rest is the mean label. NaN where the model cannot tell."""


@dataclass(frozen=True, eq=False)
class Fallback:
    thresholds: np.ndarray
    """(4,) the recognition at each of `SHARES`."""
    span: np.ndarray
    """(2,) the interval for a photo that says nothing."""

    def applied(self, plain: Estimates, recognition: np.ndarray, mean: np.ndarray) -> Estimates:
        """The regression's `plain` estimates, moved to the `mean` label as their `recognition` (n,) falls."""
        familiarity = np.interp(recognition, self.thresholds[:2], (0, 1))
        widening = np.interp(recognition, self.thresholds[2:], (1, 0))
        predicted = mean + familiarity * (plain.predicted - mean)
        lo = plain.lo + widening * np.minimum(self.span[0] - plain.lo, 0)
        hi = plain.hi + widening * np.maximum(self.span[1] - plain.hi, 0)
        return Estimates(predicted, np.minimum(lo, predicted), np.maximum(hi, predicted), familiarity)


def unknown_span(labels: np.ndarray, label: str, standard: str) -> np.ndarray:
    """(2,) the interval at a new site: beyond the training `labels`' tails, and over the range of outdoor air."""
    tails = np.quantile(labels, LABEL_TAILS)
    beyond, outdoor = tails * [1 / BEYOND_TAILS, BEYOND_TAILS], np.array(OUTDOOR_PM25)
    if label == "aqi":
        beyond, outdoor = beyond.clip(*STANDARDS[standard].limits), aqi_index({"pm25": outdoor}, standard)
    return np.array([np.min([tails, beyond, outdoor]), np.max([tails, beyond, outdoor])])
