"""A robust rule and an attack of your own.

Set `learning.<task>.aggregation: examples.own_aggregation:GeometricMedian`, against
`faults: [{kind: poison, target: phone, share: 0.2, attack: examples.own_aggregation:shuffled}]`.
"""

import numpy as np


class GeometricMedian:
    """The point with the least sum of distances to all updates, by Weiszfeld's iteration."""

    def __init__(self, settings):
        self.settings = settings

    def combine(self, updates):
        centre = np.median(updates, axis=0)
        for _ in range(20):
            weights = 1 / np.maximum(np.linalg.norm(updates - centre, axis=1), 1e-9)
            centre = weights @ updates / weights.sum()
        return centre


def shuffled(update, rng):
    """The right values in the wrong places."""
    return rng.permutation(update)
