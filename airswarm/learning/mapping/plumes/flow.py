"""The wind that carries the plumes: its axes, its meander in time and its bends in space."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.integrate import cumulative_trapezoid
from scipy.interpolate import CubicSpline

from airswarm.learning.mapping.plumes.shape import PATH_STEP_M
from airswarm.learning.mapping.samples import turn
from airswarm.learning.mapping.wind import Wind

SLOWEST_M_S = 0.5
_SMOOTH_S = 30.0
_MEMORY_S = 400.0  # how long a swing of the wind is taken to last beyond the reports
_MOST_WIGGLES = 28
_BENDS = 6, 4  # along and across the wind


@dataclass(frozen=True, eq=False)
class Flow:
    angle: float
    """Of the first axis, in radians left of east."""
    speed: float
    box: np.ndarray
    """(2, 2) the least and the greatest x and y of the mapped area, on the wind's axes."""
    clock: np.ndarray
    """(2, t) seconds, and the run by then."""
    reported: np.ndarray
    """(3, m) the path that the reports give."""
    wiggles: np.ndarray
    """(m, w) corrections to its displacement. The first scales the reported meander, and the rest are brief."""

    @classmethod
    def of(cls, wind: Wind, bounds: np.ndarray, first_s: float, last_s: float) -> Self:
        """For readings from `first_s` to `last_s`, of air that may have crossed `bounds` (2, 2) before."""
        corners = turn(np.array([[x, y] for x in bounds[:, 0] for y in bounds[:, 1]]), wind.angle)
        box = np.array([corners.min(axis=0), corners.max(axis=0)])
        seconds = np.linspace(first_s - min(np.ptp(box[:, 0]) / wind.speed, 7200), last_s + 1, 400)
        gaps_s = np.abs(seconds[:, None] - wind.seconds)
        silence_s = gaps_s.min(axis=1)
        smooth_s = max(_SMOOTH_S, np.median(np.diff(wind.seconds)) / 2 if len(wind.seconds) > 1 else 0)
        weights = np.exp((silence_s[:, None] ** 2 - gaps_s**2) / (2 * smooth_s**2))
        swings = turn(wind.velocity, wind.angle) - [wind.speed, 0]
        swing = weights @ swings / weights.sum(axis=1, keepdims=True)
        # A plume's centre line follows every turn, but its own length smooths how much it slants and thins.
        sharp = swing[:, 1]
        if len(wind.seconds) > 3:
            spline = CubicSpline(wind.seconds, swings[:, 1], bc_type="natural")
            sharp = np.where(silence_s < 2 * _SMOOTH_S, spline(seconds.clip(*wind.seconds[[0, -1]])), sharp)
        heard = np.exp(-(silence_s - smooth_s).clip(0) / _MEMORY_S)
        along = (wind.speed + heard * swing[:, 0]).clip(0.3 * wind.speed)
        clock = np.array([seconds, cumulative_trapezoid(along, seconds, initial=0)])

        runs = np.arange(0, clock[1, -1] + 2 * PATH_STEP_M, PATH_STEP_M)
        in_time = heard * sharp / along, heard * swing[:, 1] / along, wind.speed / along, heard
        heading, slope, crowding, heard = (np.interp(runs, clock[1], series) for series in in_time)
        knots = np.linspace(0, runs[-1], int(np.clip((seconds[-1] - seconds[0]) / 120, 3, _MOST_WIGGLES)))
        hats = (1 - np.abs(runs[:, None] - knots) / knots[1]).clip(0)
        # Where nobody reported, the wind may have swung as far as it was seen to at other times.
        hats *= np.sqrt(1 + (1 - heard**2) * (slope.std() / 0.05) ** 2)[:, None]
        wiggles = cumulative_trapezoid(np.column_stack([heading, hats]), runs, axis=0, initial=0)
        return cls(wind.angle, wind.speed, box, clock, np.array([wiggles[:, 0], slope, crowding]), wiggles)

    @property
    def size_m(self) -> float:
        return float(np.sqrt(np.ptp(self.box, axis=0).prod()))

    def path(self, wiggle: np.ndarray) -> np.ndarray:
        """(3, m) the reported path with corrections (w,). Its slope, which only slants the plume, stays as reported."""
        return np.array([self.reported[0] + self.wiggles @ wiggle, self.reported[1], self.reported[2]])

    def run_at(self, seconds: np.ndarray) -> np.ndarray:
        return np.interp(seconds, *self.clock)

    def bends(self, where: np.ndarray) -> np.ndarray:
        """(n, b) sideways displacements of the streamlines, in metres per unit slope, at points on the wind's axes."""
        steps = np.ptp(self.box, axis=0) / (np.array(_BENDS) - 1)
        along, across = (
            np.exp(-((((where[:, axis, None] - self.box[0, axis]) / steps[axis]) - np.arange(count)) ** 2) / 1.3)
            for axis, count in enumerate(_BENDS)
        )
        return (steps[0] * along[:, :, None] * across[:, None, :]).reshape(len(where), np.prod(_BENDS))

    def receptors(self, where: np.ndarray, blur: np.ndarray) -> np.ndarray:
        """(8, n) for points (n, 4) on the wind's axes, before bending."""
        return np.ascontiguousarray(np.vstack([where[:, :3].T, self.run_at(where[:, 3]), blur.T]))

    def unbend(self, straight: np.ndarray, bend: np.ndarray) -> np.ndarray:
        """(k, 2) map positions of points (k, 2) on axes along which the bent streamlines are straight."""
        where = np.array(straight[:, :2])
        for _ in range(6):
            where[:, 1] = straight[:, 1] + self.bends(where) @ bend
        return turn(where, -self.angle)


def straightened(receptors: np.ndarray, displacement: np.ndarray) -> np.ndarray:
    receptors = receptors.copy()
    receptors[1] -= displacement
    return receptors
