"""Where the puffs of each source are at one moment.

The air at time t is an integral over the age of what was released before t. Each puff is one step of that
integral, about as long as the puff is wide, and is traced from its release through the weather since. So any
moment can be had without stepping through those before it, and some forty puffs make a whole plume.
"""

import math

import numpy as np
from numba import njit

from airswarm.environment.dispersion import BRIGGS, STABILITIES
from airswarm.environment.truth.weather import MEMORY_S, STEP_S, Weather


def _record(*names: str) -> np.dtype:
    return np.dtype([(name, float) for name in names])


EMITTER = _record("x_m", "y_m", "height_m", "sigma_y", "sigma_z", "start_s", "end_s", "reach_m")
"""A source with its initial spread. Its puffs are followed until they are wholly beyond `reach_m`."""
PUFF = _record("emitter", "seconds", "x_m", "y_m", "tilt_x", "tilt_y", "height_m", "sigma_y", "sigma_z", "lid_m")
"""`seconds` of an emitter's release. Shear leans it: its centre at height z is at x_m + tilt_x·z, y_m + tilt_y·z."""

SPACING = 1.2  # puff widths between neighbours; the sum's ripple, 2·exp(-2π²/1.2²), is two in a million
LEGS = 8
CALM_M_S = 1.0  # eddies keep spreading a puff when the mean wind dies
_SHEAR_ROOTS = 8  # rows of the shear table for each √m of height, which puts most of them near the ground
_OCTILES = np.array([-1.5341, -0.8871, -0.4888, -0.1573, 0.1573, 0.4888, 0.8871, 1.5341])


class PuffTracer:
    def __init__(self, emitters: np.ndarray, weather: Weather) -> None:
        self._emitters, self._weather = emitters, weather
        heights_m = (np.arange(25 * _SHEAR_ROOTS) / _SHEAR_ROOTS) ** 2
        self._shear = np.array([weather.shear(heights_m, stability) for stability in STABILITIES])
        self._last: tuple[float, np.ndarray] | None = None

    def at(self, t_s: float) -> np.ndarray:
        """`PUFF` records, emitter by emitter."""
        if self._last is None or self._last[0] != t_s:
            day = self._weather.stretch(t_s)
            air = day.path_m, day.run_m, day.stability, day.lid_m, self._shear, BRIGGS[self._weather.terrain]
            puffs = _trace(float(t_s), t_s - day.first_s, self._emitters, *air)
            self._last = t_s, puffs.view(PUFF).ravel()
        return self._last[1]


@njit(cache=True)
def _between(table: np.ndarray, row: float) -> complex:
    row = min(max(row, 0.0), len(table) - 1.000001)
    below = int(row)
    return table[below] + (row - below) * (table[below + 1] - table[below])


@njit(cache=True)
def _briggs(a: float, b: float, c: float, distance_m: float) -> float:
    # Briggs's exponents are all whole or half, and a root is several times faster than a power.
    base = 1 + b * distance_m
    return a * distance_m * (math.sqrt(base) if c > 0 else 1 / base if c < -0.75 else 1 / math.sqrt(base))


@njit(cache=True)
def _growth(row: np.ndarray, first: int, from_m: float, to_m: float) -> float:
    a, b, c = row[first], row[first + 1], row[first + 2]
    return _briggs(a, b, c, to_m) - _briggs(a, b, c, from_m)


@njit(cache=True)
def _felt(shear: np.ndarray, height_m: float, sigma_z: float, lid_m: float) -> tuple[complex, complex, float, float]:
    """Over a puff's mass: the mean shear factor, its covariance with height, and height's mean and variance."""
    mean, product, mean_z, square_z = 0j, 0j, 0.0, 0.0
    for octile in _OCTILES:
        z = abs(height_m + min(sigma_z, lid_m) * octile)
        if (z > lid_m) == (height_m < lid_m):
            z = abs(2 * lid_m - z)
        factor = _between(shear, math.sqrt(z) * _SHEAR_ROOTS)
        mean += factor * 0.125
        product += factor * (z * 0.125)
        mean_z += z * 0.125
        square_z += z * z * 0.125
    return mean, product - mean * mean_z, mean_z, max(square_z - mean_z**2, 1e-6)


@njit(cache=True)
def _trace(
    t_s: float,
    now_s: float,
    emitters: np.ndarray,
    path_m: np.ndarray,
    run_m: np.ndarray,
    stability: np.ndarray,
    lids_m: np.ndarray,
    shear: np.ndarray,
    briggs: np.ndarray,
) -> np.ndarray:
    """(puffs, 10) in the order of `PUFF`. `now_s` is `t_s` counted from the first row of the weather."""
    puffs, count = np.empty((64, 10)), 0
    for number in range(len(emitters)):
        source = emitters[number]
        youngest_s, oldest_s = max(t_s - source.end_s, 0.0), min(t_s - source.start_s, MEMORY_S)
        age_s, span_s = 0.0, 0.0  # a first puff with no mass only sizes the next
        while age_s < oldest_s:
            span_s = min(span_s, oldest_s - age_s)
            own_age_s = age_s + span_s / 2

            moved, lean, mean_z, variance_z = 0j, 0j, source.height_m, 1.0
            travelled_m, grown_y, grown_z, lid_m, pace = 0.0, 0.0, 0.0, 0.0, 1.0
            sigma_z, row = source.sigma_z, (now_s - own_age_s) / STEP_S
            for leg in range(1, LEGS + 1):
                next_row = (now_s - own_age_s * (1 - (leg / LEGS) ** 2)) / STEP_S
                middle = int((row + next_row) / 2)
                lid_m = max(lid_m, lids_m[middle])  # a falling lid leaves behind what was mixed under it
                spreads = briggs[stability[middle] if source.height_m < lid_m else 5]
                run = (_between(run_m, next_row) - _between(run_m, row)).real
                least_m = CALM_M_S * (next_row - row) * STEP_S
                halfway_z = grown_z + _growth(spreads, 3, travelled_m, travelled_m + max(pace * run, least_m) / 2)
                factor, covariance, mean_z, variance_z = _felt(
                    shear[stability[middle]], source.height_m, math.sqrt(source.sigma_z**2 + halfway_z**2), lid_m
                )
                pace = math.sqrt(factor.real**2 + factor.imag**2)
                further_m = travelled_m + max(pace * run, least_m)
                grown_y += _growth(spreads, 0, travelled_m, further_m)
                grown_z += _growth(spreads, 3, travelled_m, further_m)
                wider_z = math.sqrt(source.sigma_z**2 + grown_z**2)
                # Mixing between the ground and the lid undoes the lean at the rate of its slowest mode.
                mixed = (math.pi / lid_m) ** 2 * (wider_z**2 - sigma_z**2) / 2
                blown = _between(path_m, next_row) - _between(path_m, row)
                moved += factor * blown
                lean = (lean + covariance * blown) * (1 / (1 + mixed))
                travelled_m, sigma_z, row = further_m, wider_z, next_row

            sigma_y = math.sqrt(source.sigma_y**2 + grown_y**2)
            if abs(moved) > source.reach_m + 4 * sigma_y:
                break
            seconds = age_s + span_s - max(age_s, youngest_s)
            if seconds > 0:
                if count == len(puffs):
                    puffs = np.concatenate((puffs, puffs))
                tilt = lean * (1 / variance_z)
                foot = complex(source.x_m, source.y_m) + moved - tilt * mean_z
                values = foot.real, foot.imag, tilt.real, tilt.imag, source.height_m, sigma_y, sigma_z, lid_m
                puffs[count, 0], puffs[count, 1] = number, seconds
                for column in range(8):
                    puffs[count, 2 + column] = values[column]
                count += 1
            age_s += span_s
            # Neighbours lie apart by the wind at their release. A wide source still needs short steps at first,
            # while its depth changes fast, so its own width is not counted.
            released = min(int(max(now_s - age_s, 0.0) / STEP_S), len(run_m) - 2)
            speed = max(pace * (run_m[released + 1] - run_m[released]) / STEP_S, CALM_M_S)
            if span_s > 0:
                speed = max(speed, travelled_m / own_age_s)
            span_s = SPACING * math.sqrt(min(source.sigma_y, source.sigma_z) ** 2 + grown_y**2) / speed
    return puffs[:count]
