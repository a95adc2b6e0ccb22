"""What is believed of the air before any reading: rival theories of how plumes spread, for the evidence to weigh."""

import numpy as np

# Means and standard deviations, in the order of `shape.AIR`.
_COMMON = [
    (0, 0.2),
    (0, 0.08),
    (np.log(65), 0.5),  # Briggs's classes give 20 to 150 m
    (np.log(45), 0.7),
    (np.log(12_000), 1.0),
    (np.log(600), 0.7),
    (-0.2, 0.3),
    (0, 0.12),
    (0.5, 0.7),
    (-0.5, 0.35),  # air aloft is faster, so it has had less time to spread
    (-0.5, 0.4),
]
# Medians in metres, and standard deviations of the logs: both memories, then the first width and depth.
_RIVALS = [
    [(2500, 0.6), (3000, 1.0), (7, 0.45), (5, 0.35)],  # a narrow plume among large eddies, as in Briggs's curves
    [(6, 0.8), (6, 0.8), (25, 0.45), (11, 0.45)],  # a plume wider than the eddies, which simply diffuses
    [(700, 0.8), (400, 0.9), (22, 0.5), (10, 0.5)],  # between the two
]
THEORIES = np.array([[*_COMMON, *((np.log(median), sd) for median, sd in rival)] for rival in _RIVALS])
"""(theories, air, 2)"""
