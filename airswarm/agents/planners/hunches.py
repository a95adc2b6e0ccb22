"""A quick posterior over point sources, by Markov chain Monte Carlo on Gaussian plumes.

It is far cruder than the mapper, and a hundred times cheaper: enough to steer by, every few seconds.
A source is x_m, y_m, height_m and the log of its rate in g/s. A probe is a place where the air is sampled: x, y, z,
the direction that the wind has lately blown towards and its longer mean (two unit vectors), and a blur in m².
"""

import math

import numba
import numpy as np

from airswarm.environment.dispersion import BRIGGS, STABILITIES, WIND_EXPONENTS, Terrain

MAX_SOURCES = 10
DRAWS = 32
TYPICAL_G_S = 5.0
PATCHINESS, PLUME_ERROR = 0.22, 0.5
"""Standard deviations of the log of a reading, in clean air and well inside a plume."""
_RATE_SPREAD = 0.8
_TALLEST_M = 130.0
_SOURCE_COST = 5.0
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


@numba.njit(cache=True, fastmath=True)
def _misfit(observed: float, excess: float) -> float:
    """Student's t, on the log of a reading over its background, given the predicted excess over background."""
    variance = PATCHINESS**2 + (PLUME_ERROR * excess / (1 + excess)) ** 2
    return 2.5 * math.log1p((observed - math.log1p(excess)) ** 2 / (4 * variance)) + 0.5 * math.log(variance)


@numba.njit(cache=True, fastmath=True)
def _worsening(data: np.ndarray, total: np.ndarray, change: np.ndarray) -> float:
    """The loss of log likelihood if the predicted excess moves from `total` by `change`."""
    loss = 0.0
    for row in range(len(total)):
        if abs(change[row]) > 0.004 * (1 + total[row]):
            after = max(total[row] + change[row], 0.0)
            loss += data[row, 1] * (_misfit(data[row, 0], after) - _misfit(data[row, 0], total[row]))
    return loss


@numba.njit(cache=True)
def _implausibility(source: np.ndarray, half_m: np.ndarray) -> float:
    if abs(source[0]) > half_m[0] or abs(source[1]) > half_m[1] or not 0 < source[2] < _TALLEST_M:
        return 1e9
    return 0.5 * ((source[3] - math.log(TYPICAL_G_S)) / _RATE_SPREAD) ** 2


@numba.njit(cache=True)
def _pick(weights: np.ndarray, rng: np.random.Generator) -> int:
    running = np.cumsum(weights)
    return min(int(np.searchsorted(running, rng.random() * running[-1])), len(weights) - 1)


@numba.njit(cache=True)
def _newborn(
    probes: np.ndarray, unexplained: np.ndarray, air: np.ndarray, background: float, rng: np.random.Generator
) -> np.ndarray:
    """A source upwind of a high reading, just strong enough to explain it."""
    row = _pick(np.log1p(unexplained) ** 4 + 1e-12, rng)
    probe, along = probes[row], 30 * 50 ** rng.random()
    across, up = 0.12 * along * rng.normal(), 0.14 * along * rng.normal()
    source = np.zeros(4)
    source[0] = probe[0] - along * probe[3] - across * probe[4]
    source[1] = probe[1] - along * probe[4] + across * probe[3]
    source[2] = abs(probe[2] + up) % _TALLEST_M
    source[3] = math.log((unexplained[row] * background + 1e-3) / (plume(source, probes[row : row + 1], air)[0] + 1e-9))
    return source


@numba.njit(cache=True)
def _moved(
    source: np.ndarray, excess: np.ndarray, probes: np.ndarray, air: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, float]:
    """A proposal near `source`, and the log of its Jacobian."""
    moved = source.copy()
    if rng.random() < 0.4:
        # One crossing cannot tell a weak, near source from a strong, far one: slide along that ridge.
        pivot = probes[_pick(excess, rng)].reshape(1, -1)
        stretch = 0.35 * rng.normal()
        moved[:2] = pivot[0, :2] + (source[:2] - pivot[0, :2]) * math.exp(stretch)
        moved[2] += 15 * rng.random() * rng.normal()
        moved[3] += math.log((plume(source, pivot, air)[0] + 1e-6) / (plume(moved, pivot, air)[0] + 1e-6))
        return moved, 2 * stretch
    size = 20 ** rng.random()
    for axis, step in enumerate((3 * size, 3 * size, 2 * size, 0.25)):
        if rng.random() < 0.6:
            moved[axis] += step * rng.normal()
    return moved, 0.0


@numba.njit(cache=True)
def sample_sources(
    start: np.ndarray,
    probes: np.ndarray,
    data: np.ndarray,
    background: float,
    air: np.ndarray,
    half_m: np.ndarray,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """Draws (s, DRAWS, 4) of each source that the readings call for, and the chance (s,) that it is real.

    The chain starts from the sources `start` (k, 4). `data` is (n, 2): the log of each probe's reading over
    `background`, and its weight.
    """
    sources, excess = np.zeros((MAX_SOURCES, 4)), np.zeros((MAX_SOURCES, len(probes)))
    count = len(start)
    sources[:count] = start
    for slot in range(count):
        excess[slot] = plume(sources[slot], probes, air) / background
    total, seen = excess.sum(axis=0), np.expm1(data[:, 0])
    draws = np.zeros((MAX_SOURCES, DRAWS, 4))
    # Sources come and go only in the first sweeps, so that each slot's draws are of one source.
    for sweep in range(-12, DRAWS):
        for _ in range(8 if sweep < -3 else 0):
            born = _newborn(probes, np.maximum(seen - total, 0), air, background, rng)
            cost = _implausibility(born, half_m) + _SOURCE_COST
            if count < MAX_SOURCES and cost < 20:
                added = plume(born, probes, air) / background
                if cost + _worsening(data, total, added) < 0:
                    sources[count], excess[count], total, count = born, added, total + added, count + 1
        for slot in range(count - 1, -1, -1):
            for _ in range(8):
                moved, bonus = _moved(sources[slot], excess[slot], probes, air, rng)
                room = (
                    bonus + rng.exponential() - _implausibility(moved, half_m) + _implausibility(sources[slot], half_m)
                )
                if room > -1e6:
                    change = plume(moved, probes, air) / background - excess[slot]
                    if _worsening(data, total, change) < room:
                        sources[slot], excess[slot], total = moved, excess[slot] + change, np.maximum(total + change, 0)
            if sweep >= 0:
                draws[slot, sweep] = sources[slot]
            elif _worsening(data, total, -excess[slot]) < _implausibility(sources[slot], half_m) + _SOURCE_COST - 2:
                total, count = np.maximum(total - excess[slot], 0), count - 1
                sources[slot], excess[slot] = sources[count], excess[count]
    evidence = np.array([_worsening(data, total, -excess[slot]) for slot in range(count)])
    return draws[:count], 1 / (1 + np.exp(np.minimum((_SOURCE_COST + 2 - evidence) / 2, 50)))
