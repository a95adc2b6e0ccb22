"""Source term estimation for planners: a quick posterior over point sources, by Metropolis MCMC on Gaussian plumes.

It is far cruder than the mapper, and a hundred times cheaper: enough to steer by, every few seconds.
A source is x_m, y_m, height_m and the log of its rate in g/s. A probe is a place where the air is sampled: x, y, z,
the direction that the wind has lately blown towards and its longer mean (two unit vectors), and a blur in m².
"""

import math
from typing import NamedTuple

import numba
import numpy as np
from scipy.special import expit

from airswarm.environment.dispersion import BRIGGS, STABILITIES, WIND_EXPONENTS, Terrain

MAX_SOURCES = 10
DRAWS = 32
TYPICAL_G_S = 5.0
PATCHINESS, PLUME_ERROR = 0.22, 0.5
"""Standard deviations of the log of a reading, in clean air and well inside a plume."""
_RATE_SPREAD = 0.8
_TALLEST_M = 130.0
_SOURCE_COST = 4.0
_BIRTHS, _CANDIDATES = 4, 12
_WIND_ERROR_RAD = 0.08


def air_of(wind_speed: float, terrain: Terrain) -> np.ndarray:
    """What `plume` needs to know of neutral air: wind speed, shear, and Briggs's spreads across and up."""
    neutral = STABILITIES.index("D")
    return np.array([max(wind_speed, 1.0), WIND_EXPONENTS[terrain][neutral], *BRIGGS[terrain][neutral, [0, 1, 3, 4]]])


@numba.njit(cache=True, fastmath=True)
def spreads_m2(air: np.ndarray, along_m: float) -> tuple[float, float]:
    """A plume's variance across the wind and upwards."""
    return (
        64 + along_m**2 * (air[2] ** 2 / (1 + air[3] * along_m) + _WIND_ERROR_RAD**2),
        36 + along_m**2 * air[4] ** 2 / (1 + air[5] * along_m),
    )


@numba.njit(cache=True, fastmath=True)
def plume(source: np.ndarray, probes: np.ndarray, air: np.ndarray) -> np.ndarray:
    """(n,) µg/m³ from one source (4,) at `probes` (n, 8)."""
    found = np.zeros(len(probes))
    strength = 1e6 * math.exp(source[3]) / (2 * math.pi * air[0] * (max(source[2], 20.0) / 10) ** air[1])
    for row in range(len(probes)):
        east, north, z = probes[row, 0] - source[0], probes[row, 1] - source[1], probes[row, 2]
        along = east * probes[row, 3] + north * probes[row, 4]
        if along < -40:
            continue
        # Air that has come further was carried by the winds of longer ago.
        old = min(max(along, 0.0) / 1200, 1.0)
        across = (1 - old) * (north * probes[row, 3] - east * probes[row, 4])
        across += old * (north * probes[row, 5] - east * probes[row, 6])
        wide, deep = spreads_m2(air, max(along, 0.0))
        wide += probes[row, 7]
        if across**2 < 18 * wide:
            upright = math.exp(-0.5 * (z - source[2]) ** 2 / deep) + math.exp(-0.5 * (z + source[2]) ** 2 / deep)
            onset = 1.0 if along > 40 else 1 / (1 + math.exp(-along / 7))
            found[row] = onset * strength * math.exp(-0.5 * across**2 / wide) * upright / math.sqrt(wide * deep)
    return found


class Evidence(NamedTuple):
    probes: np.ndarray
    """(n, 8)"""
    observed: np.ndarray
    """(n,) the log of each reading over `background`."""
    weight: np.ndarray
    background: float
    air: np.ndarray
    half_m: np.ndarray
    """(2,) the largest x and y of a source."""


def sample_sources(start: np.ndarray, evidence: Evidence, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Draws (s, DRAWS, 4) of each source that the readings call for, and the chance (s,) that it is real.

    The chain starts from the sources `start` (k, 4).
    """
    sources = [source.copy() for source in start]
    excess = [plume(source, evidence.probes, evidence.air) / evidence.background for source in sources]

    def rest(slot: int) -> np.ndarray:
        return sum(excess[:slot] + excess[slot + 1 :], np.zeros(len(evidence.probes)))

    def walk(slot: int, steps: int) -> float:
        cost, excess[slot] = _metropolis(sources[slot], rest(slot), evidence, _variates(rng, steps), 1.0)
        return cost

    # Sources come and go only here, so that each one's draws below are of the same thing. The last turns are empty
    # places; in the others, a source that is stuck in a poor spot may lose its place to a newborn one.
    for slot in [*range(len(sources)), *[MAX_SOURCES] * _BIRTHS]:
        held = walk(slot, 30) if slot < len(sources) else -_SOURCE_COST
        candidate = _birth(rest(slot), evidence, rng)
        cost, added = _metropolis(candidate, rest(slot), evidence, _variates(rng, 80), 0.3)
        if slot < len(sources) and cost < held - 3:
            sources[slot], excess[slot] = candidate, added
        elif len(sources) < MAX_SOURCES <= slot and cost < held:
            sources.append(candidate)
            excess.append(added)
    for slot in reversed(range(len(sources))):
        if walk(slot, 30) > 2 - _SOURCE_COST:
            del sources[slot], excess[slot]
    draws, costs = np.zeros((len(sources), DRAWS, 4)), np.zeros((len(sources), DRAWS))
    for draw, slot in np.ndindex(DRAWS, len(sources)):
        costs[slot, draw], draws[slot, draw] = walk(slot, 12), sources[slot]
    return draws, expit(-(costs.mean(1) + _SOURCE_COST) / 2)


def _variates(rng: np.random.Generator, steps: int) -> np.ndarray:
    """(steps, 12) uniform numbers, then normal ones."""
    return np.hstack([rng.random((steps, 8)), rng.standard_normal((steps, 4))])


def _birth(rest: np.ndarray, evidence: Evidence, rng: np.random.Generator) -> np.ndarray:
    """The best of several sources upwind of one reading that the plumes `rest` (n,) leave unexplained."""
    surprise = np.maximum(evidence.observed - np.log1p(rest), 1e-3)
    row = rng.choice(len(rest), p=surprise**5 / (surprise**5).sum())
    probe, along_m = evidence.probes[row], 25 * 50 ** rng.random(_CANDIDATES)
    across_m, up_m = rng.normal(0, 0.14 * along_m + 10, (2, _CANDIDATES))
    xy = probe[:2] - along_m[:, None] * probe[3:5] + across_m[:, None] * [-probe[4], probe[3]]
    candidates = np.column_stack([xy, np.abs(probe[2] + up_m) % _TALLEST_M, np.zeros(_CANDIDATES)])
    wanted = evidence.background * np.expm1(surprise[row]) * (1 + rest[row])
    for candidate in candidates:
        candidate[3] = np.clip(np.log(wanted / (plume(candidate, probe[None], evidence.air)[0] + 1e-9)), -1, 3.5)
    before = np.zeros(len(rest))
    return min(candidates, key=lambda candidate: _cost(candidate, rest, before, evidence)[0])


@numba.njit(cache=True, fastmath=True)
def _misfit(observed: float, excess: float) -> float:
    """Student's t, on the log of a reading over its background, given the predicted excess over background."""
    variance = PATCHINESS**2 + (PLUME_ERROR * excess / (1 + excess)) ** 2
    return 2.5 * math.log(1 + (observed - math.log(1 + excess)) ** 2 / (4 * variance)) + 0.5 * math.log(variance)


@numba.njit(cache=True, fastmath=True)
def _cost(source: np.ndarray, rest: np.ndarray, before: np.ndarray, evidence: Evidence) -> tuple[float, np.ndarray]:
    """The loss of log probability in adding `source` to the plumes `rest` (n,), and its own excess (n,).

    `before` keeps each reading's misfit without the source, or zero until that has been needed.
    """
    excess = plume(source, evidence.probes, evidence.air)
    cost = 0.5 * ((source[3] - math.log(TYPICAL_G_S)) / _RATE_SPREAD) ** 2
    if abs(source[0]) > evidence.half_m[0] or abs(source[1]) > evidence.half_m[1] or not 0 < source[2] < _TALLEST_M:
        cost += 1e6
    for row in range(len(rest)):
        excess[row] /= evidence.background
        if excess[row] > 0.01 * (1 + rest[row]):
            observed = evidence.observed[row]
            before[row] = before[row] or _misfit(observed, rest[row])
            cost += evidence.weight[row] * (_misfit(observed, rest[row] + excess[row]) - before[row])
    return cost, excess


@numba.njit(cache=True, fastmath=True)
def _metropolis(
    source: np.ndarray, rest: np.ndarray, evidence: Evidence, variates: np.ndarray, temperature: float
) -> tuple[float, np.ndarray]:
    """Move `source` in place by a Metropolis step for each row of `variates`. Returns its last `_cost`."""
    moved, before = source.copy(), np.zeros(len(rest))
    cost, excess = _cost(source, rest, before, evidence)
    for variate in variates:
        jacobian, size = 0.0, 20 ** variate[1]
        for axis, step in enumerate((3 * size, 3 * size, 2 * size, 0.25)):
            moved[axis] = source[axis] + step * variate[8 + axis] * (variate[4 + axis] < 0.6)
        if variate[0] < 0.4:
            # One crossing cannot tell a weak, near source from a strong, far one: slide along that ridge.
            row, share = 0, variate[3] * excess.sum()
            while share > excess[row] and row + 1 < len(excess):
                row, share = row + 1, share - excess[row]
            pivot, jacobian = evidence.probes[row : row + 1], 0.7 * variate[8]
            for axis in range(2):
                moved[axis] = pivot[0, axis] + (source[axis] - pivot[0, axis]) * math.exp(jacobian / 2)
            was, now = excess[row] * evidence.background, plume(moved, pivot, evidence.air)[0]
            moved[3] += max(min(math.log((was + 1e-6) / (now + 1e-6)), 3.0), -3.0)
        moved_cost, moved_excess = _cost(moved, rest, before, evidence)
        if moved_cost - cost < temperature * (jacobian - math.log(1 - variate[2])):
            cost, excess = moved_cost, moved_excess
            for axis in range(4):
                source[axis] = moved[axis]
    return cost, excess
