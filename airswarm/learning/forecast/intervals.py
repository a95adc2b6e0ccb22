"""Conformal calibration: keeping 90% intervals at 90% as the seasons change, from errors known at the issue time."""

import numpy as np

COVERAGE = 0.9
_WINDOW, _REVIEW_EVERY = 336, 24  # steps
_FEWEST = 40  # errors, below which the last factor stands


def widening(misses: np.ndarray, lead: int, first_step: int, trained_until: int) -> np.ndarray:
    """(steps,) the factor for the intervals issued at each step.

    `misses` (stations, steps) are the errors of forecasts `lead` steps ahead, by issue step, over the distance to
    the interval's end on their side. The factor is the split conformal quantile, 0.9 (1 + 1/n), of the n in the
    last two weeks (as in conformalised quantile regression: Romano, Patterson and Candès 2019). Errors on training
    data are too small, so they are let go as soon as a few days' worth from after `trained_until` are in.
    Reviews fall on fixed steps of the calendar (`first_step` is the first's number), wherever the files begin.
    """
    factor = np.ones(misses.shape[1], np.float32)
    for review in range(-first_step % _REVIEW_EVERY, len(factor), _REVIEW_EVERY):
        end = max(review - lead + 1, 0)
        start = max(end - _WINDOW, min(trained_until, end - _WINDOW // 3), 0)
        known = misses[:, start:end][np.isfinite(misses[:, start:end])]
        if len(known) >= _FEWEST:
            factor[review:] = np.quantile(known, min(COVERAGE * (1 + 1 / len(known)), 1))
    return factor
