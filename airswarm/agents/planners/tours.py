"""The tour that removes most map error for the energy left: an orienteering problem, solved by annealing.

Positions are in cells of the belief's search grid. A stop is a row, a column, and the source visited there or -1.
"""

import math
from typing import NamedTuple

import numba
import numpy as np

MAX_STOPS = 14
VISIT_SHARE = 0.45
"""How much of a source's remaining error one visit is expected to remove."""


class Errand(NamedTuple):
    start: np.ndarray
    home: np.ndarray
    energy: float
    """In cells of flight across the wind."""
    follow_up: float
    """The energy that tracing a new plume takes. One found with less left is worth less."""
    heading_cost: np.ndarray
    """(h,) energy a cell, by heading from downwind round to the left."""
    unseen: np.ndarray
    """(2, side, side) what searching each cell is worth."""
    escapes: np.ndarray
    """(2, upwind, across) the share of that which is left after flying one cell."""
    open_cells: np.ndarray
    """(side, side) where the UAV may fly."""
    sources: np.ndarray
    """(s, 4) row, column, the error left in each source, and the energy of a visit."""


@numba.njit(cache=True, fastmath=True)
def _search(errand: Errand, unseen: np.ndarray, row: int, column: int) -> float:
    """The worth of flying one cell, which is taken out of `unseen`."""
    gain, side, wings = 0.0, unseen.shape[1], errand.escapes.shape[2] // 2
    for layer in range(2):
        for upwind in range(min(errand.escapes.shape[1] // (1 + layer), row + 1)):
            for wing in range(max(-wings, -column), min(wings + 1, side - column)):
                before = unseen[layer, row - upwind, column + wing]
                after = before * errand.escapes[layer, upwind, wing + wings]
                unseen[layer, row - upwind, column + wing] = after
                gain += before - after
    return gain


@numba.njit(cache=True, fastmath=True)
def _cost(errand: Errand, start: np.ndarray, end: np.ndarray) -> tuple[float, float]:
    """A leg's length and energy."""
    along, across, headings = end[0] - start[0], end[1] - start[1], len(errand.heading_cost)
    length = math.hypot(along, across)
    return length, length * errand.heading_cost[round(math.atan2(across, along) / (2 * math.pi) * headings) % headings]


@numba.njit(cache=True, fastmath=True)
def _worth(errand: Errand, stops: np.ndarray) -> float:
    """The error that a tour removes; below zero, by the energy that it lacks."""
    needed, here = 0.0, errand.start
    for number in range(len(stops) + 1):
        stop = stops[number] if number < len(stops) else errand.home
        needed += _cost(errand, here, stop)[1] + (errand.sources[int(stop[2]), 3] if stop[2] >= 0 else 0.3)
        here = stop
    if needed > errand.energy:
        return errand.energy - needed
    unseen, errors, side = errand.unseen.copy(), errand.sources[:, 2].copy(), len(errand.open_cells)
    gain, left, ahead, here = 0.0, errand.energy, 0.5, errand.start
    for number in range(len(stops) + 1):
        stop = stops[number] if number < len(stops) else errand.home
        length, energy = _cost(errand, here, stop)
        while ahead < length:
            share, ahead = ahead / length, ahead + 1
            row, column = round(here[0] + share * (stop[0] - here[0])), round(here[1] + share * (stop[1] - here[1]))
            if 0 <= row < side and 0 <= column < side and errand.open_cells[row, column]:
                then = left - share * energy
                timely = (0.35 + 0.65 * min(then / errand.follow_up, 1)) * (0.8 + 0.2 * then / errand.energy)
                gain += timely * _search(errand, unseen, row, column)
            else:
                gain *= 0.97  # the way round a zone is longer than this
        ahead, left, here = ahead - length, left - energy, stop
        if stop[2] >= 0:
            source = int(stop[2])
            gain += VISIT_SHARE * errors[source] * (0.8 + 0.2 * left / errand.energy)
            errors[source] *= 1 - VISIT_SHARE
            left -= errand.sources[source, 3]
    return gain


@numba.njit(cache=True)
def _varied(errand: Errand, stops: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """`stops` with one moved, dropped or added, or with a stretch reversed."""
    varied, count, move = stops.copy(), len(stops), rng.random()
    at, reach = int(rng.random() * count), 0.7 * 12 ** rng.random()
    if count and move < 0.45 and stops[at, 2] < 0:
        varied[at, 0] += reach * rng.normal()
        varied[at, 1] += reach * rng.normal()
        return varied
    if count > 1 and 0.45 <= move < 0.55:
        other = int(rng.random() * count)
        varied[min(at, other) : max(at, other) + 1] = stops[min(at, other) : max(at, other) + 1][::-1]
        return varied
    if count and (move < 0.8 or count == MAX_STOPS):
        varied = stops[np.arange(count) != at]
        if move < 0.65:
            return varied
    at = int(rng.random() * (len(varied) + 1))
    before, after = varied[at - 1] if at else errand.start, varied[at] if at < len(varied) else errand.home
    added = np.full((1, 3), -1.0)
    if len(errand.sources) and rng.random() < 0.5:
        source = int(rng.random() * len(errand.sources))
        added[0, :2], added[0, 2] = errand.sources[source, :2], source
    else:
        added[0, :2] = before[:2] + rng.random() * (after[:2] - before[:2]) + reach * rng.standard_normal(2)
    return np.vstack((varied[:at], added, varied[at:]))


@numba.njit(cache=True)
def best_tour(errand: Errand, stops: np.ndarray, steps: int, heat: float, rng: np.random.Generator) -> np.ndarray:
    """Improve on `stops` (k, 3). At first a tour that is worse by the share `heat` is readily taken."""
    worth = _worth(errand, stops)
    best, best_worth = stops, worth
    for step in range(steps):
        varied = _varied(errand, stops, rng)
        varied_worth = _worth(errand, varied)
        if varied_worth > worth - max(worth, 0) * heat * (1 - step / steps) * rng.exponential():
            stops, worth = varied, varied_worth
            if worth > best_worth:
                best, best_worth = stops, worth
    return best
