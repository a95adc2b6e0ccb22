"""Who shares masks with whom: everyone with everyone, or SecAgg+'s sparse graph (Bell et al., CCS 2020)."""

import math
from functools import cache

import numpy as np

COLLUDING = 0.05  # γ: the share of a cohort that may side with the server
LEAK_CHANCE, FAILURE_CHANCE = 2.0**-40, 2.0**-20  # in one round


@cache
def degree_and_threshold(cohort: int, minimum: int) -> tuple[int, int]:
    """The fewest neighbours k, and the shares t that recover a secret, if all but `minimum` devices may drop out.

    A device's neighbours are a random sample, so the colluders and the survivors among them are hypergeometric. No
    device may have t colluders or fewer than t survivors, and no k/2 in a row may be gone, which could cut the ring.
    Where no sparse graph does, it is the complete one, with the threshold at the minimum (Bonawitz et al., CCS 2017).
    """
    colluders = math.ceil(COLLUDING * cohort)
    gone = (colluders + cohort - minimum) / cohort
    for degree in range(2, cohort - 1, 2) if gone < 1 else ():
        if cohort * gone ** (degree / 2) > LEAK_CHANCE / 2:
            continue
        from scipy.stats import hypergeom

        counts = np.arange(2, degree + 1)
        safe = cohort * hypergeom.sf(counts - 1, cohort - 1, colluders, degree) <= LEAK_CHANCE / 2
        sure = cohort * hypergeom.cdf(counts - 1, cohort - 1, minimum - 1, degree) <= FAILURE_CHANCE
        if (safe & sure).any():
            return degree, int(counts[safe & sure][-1])
    return cohort - 1, minimum


def ring(devices: np.ndarray, degree: int, rng: np.random.Generator) -> dict[int, list[int]]:
    """Each device's neighbours in a Harary graph: the nearest `degree` on a ring, in an order that `rng` draws."""
    order, half = rng.permutation(devices), degree // 2
    steps = np.arange(1, len(order)) if degree >= len(order) - 1 else np.r_[-half:0, 1 : half + 1]
    return dict(zip(order.tolist(), order[(np.arange(len(order))[:, None] + steps) % len(order)].tolist(), strict=True))
