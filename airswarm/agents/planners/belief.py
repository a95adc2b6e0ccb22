"""What a group of UAVs in radio contact believes: the sources found so far, and the ground that may hide others."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.ndimage import correlate

from airswarm.agents.planners.source_posterior import (
    DRAWS,
    MAX_SOURCES,
    PATCHINESS,
    TYPICAL_G_S,
    Evidence,
    air_of,
    plume,
    sample_sources,
    spreads_m2,
)
from airswarm.agents.planners.view import Prior, View
from airswarm.environment.sensor_lag import lag_factors
from airswarm.environment.species import BUILT_IN
from airswarm.learning.mapping.samples import column, seconds_from, turn, usable
from airswarm.learning.mapping.wind import Wind, reported_wind, towards

_REFERENCE = BUILT_IN["pm25"]  # the priors on rates and on the scatter of readings are in its terms
_LOW_TO_LEVEL_SD = 0.896  # from the 10th to the 35th percentile of a normal distribution
_MAX_PROBES = 600
_CELLS_A_SIDE = 24
_EXPECTED_SOURCES = 3.0
_FOUND_WEIGHT = 3.0  # for the field: a flight that cannot react to its readings must cross each plume more often
_FORGET_S = 2400.0
# Ground is searched for typical sources, which show from afar, and for weak ones, which also stand for the background.
_RATES_G_S = (TYPICAL_G_S, TYPICAL_G_S / 8)
_WORTH = np.array([1.8, 0.1])
_DISTANCES_M = np.geomspace(5, 1500, 16)


@dataclass(frozen=True, eq=False)
class Belief:
    t_s: float
    draws: np.ndarray
    """(sources, DRAWS, 4) x_m, y_m, height_m and log rate."""
    weight: np.ndarray
    """(sources,) how much each matters: in a run, the chance that it is real."""
    air: np.ndarray
    background: float
    angle: float
    """Where the wind now blows to, in radians left of east."""
    mean_angle: float
    """The same over the last minutes. The search grid is turned by it, so that its first axis runs downwind."""
    flown: np.ndarray
    """(n, 3) x_m, y_m and the length of track that each reading stands for, less as it ages."""
    read_s: float
    """The time of the latest reading."""
    half_m: np.ndarray
    """(2,) the largest x and y of the area that the team can reach."""

    def probes(self, points: np.ndarray, blur_m2: np.ndarray | float = 0.0) -> np.ndarray:
        """(n, 8) probes at positions (n, 3) in the present wind."""
        probes = np.empty((len(points), 8))
        probes[:, :3], probes[:, 7] = points, blur_m2
        probes[:, 3:7] = np.cos(self.angle), np.sin(self.angle), np.cos(self.mean_angle), np.sin(self.mean_angle)
        return probes

    def predict(self, source: int, probes: np.ndarray) -> np.ndarray:
        """(DRAWS, n) the excess in µg/m³ that each draw of a source would cause."""
        return np.array([plume(draw, probes, self.air) for draw in self.draws[source]])

    @cached_property
    def losses(self) -> np.ndarray:
        """(sources, DRAWS, DRAWS) the squared error of the map if one draw is taken for another.

        The unit is the error of overlooking a typical source.
        """
        typical = self._overlaps(np.array([[0, 0, 50, np.log(TYPICAL_G_S)]]))[0, 0]
        overlaps = np.array([self._overlaps(turn(draws, self.mean_angle)) for draws in self.draws])
        overlaps = overlaps.reshape(-1, DRAWS, DRAWS)
        own = np.einsum("sii->si", overlaps)
        return np.maximum(own[:, :, None] + own[:, None] - 2 * overlaps, 0) * self.weight[:, None, None] / typical

    def _overlaps(self, draws: np.ndarray) -> np.ndarray:
        """(k, k) the volume integral of the product of two plumes, for sources (k, 4) on axes along the wind."""
        gap = np.abs(draws[:, None, :3] - draws[:, :3])[..., None]
        # A map is a mean over the wind's swings, which widen a plume, and it resolves nothing finer than a voxel.
        squares = _DISTANCES_M**2 + (_DISTANCES_M + gap[:, :, 0]) ** 2
        wide, deep = 450 + squares * (self.air[2] ** 2 + 0.25**2), 130 + squares * self.air[4] ** 2
        slices = np.exp(-0.5 * (gap[:, :, 1] ** 2 / wide + gap[:, :, 2] ** 2 / deep)) / np.sqrt(wide * deep)
        return np.exp(draws[:, None, 3] + draws[:, 3]) * (slices @ np.gradient(_DISTANCES_M))

    @property
    def cell_m(self) -> float:
        return max(2 * float(np.sqrt(self.half_m.prod())) / _CELLS_A_SIDE, self.half_m.max() / _CELLS_A_SIDE)

    @cached_property
    def cells(self) -> np.ndarray:
        """(side, side, 2) x and y of the search grid's cells."""
        half = int(np.hypot(*self.half_m) / self.cell_m) + 1
        along, across = np.mgrid[-half : half + 1, -half : half + 1] * self.cell_m
        return turn(np.column_stack([along.ravel(), across.ravel()]), -self.mean_angle).reshape(*along.shape, 2)

    def to_cells(self, xy: np.ndarray) -> np.ndarray:
        """(n, 2) fractional rows and columns of the search grid."""
        return turn(xy[:, :2], self.mean_angle) / self.cell_m + len(self.cells) // 2

    def to_xy(self, cells: np.ndarray) -> np.ndarray:
        return turn((cells - len(self.cells) // 2) * self.cell_m, -self.mean_angle)

    @cached_property
    def sight(self) -> np.ndarray:
        """(2, 13, 7) the hazard, to a typical and a weak source in each cell upwind, of one cell's length of track."""
        along_m = np.maximum(np.arange(13), 0.3) * self.cell_m
        wide, deep = np.array([spreads_m2(self.air, at_m) for at_m in along_m]).T
        peak = np.array(_RATES_G_S)[:, None] * 1e6 * 1.4 / (2 * np.pi * 1.5 * self.air[0] * np.sqrt(wide * deep))
        # Close to a source, its plume is so thin that a UAV may pass over or under it.
        found = peak**2 / (peak**2 + (0.6 * self.background) ** 2) * (0.9 - 0.7 * np.exp(-deep / 400))
        share = np.exp(-0.5 * (np.arange(-3, 4) * self.cell_m) ** 2 / (wide[:, None] + self.cell_m**2 / 4))
        return -np.log1p(-found)[..., None] * share / share.sum(1, keepdims=True)

    def missed(self, tracks: np.ndarray) -> np.ndarray:
        """(2, side, side) the chance that a source in each cell escapes `tracks` (n, 3): x, y and metres flown."""
        edges = np.arange(len(self.cells) + 1) - 0.5
        flown = np.histogramdd(self.to_cells(tracks), bins=(edges, edges), weights=tracks[:, 2] / self.cell_m)[0]
        return np.exp([-correlate(flown, sight, mode="constant", origin=(-6, 0)) for sight in self.sight])

    @cached_property
    def unseen(self) -> np.ndarray:
        """(2, side, side) the map error, in the unit of `losses`, that searching each cell is expected to remove."""
        inside = (np.abs(self.cells) <= self.half_m).all(axis=2)
        return _EXPECTED_SOURCES * _WORTH[:, None, None] * inside / inside.sum() * self.missed(self.flown)


def believe(view: View) -> Belief:
    """The belief that the UAVs in contact share, renewed from the readings if it has gone stale."""
    held: Belief | None = view.notes.get("belief")
    if held is not None and (view.t_s - held.t_s < _fresh_s(len(held.flown)) or view.prior is not None):
        return held
    angle, mean_angle, speed = float(towards(view.wind_dir)), float(towards(view.wind_dir)), view.wind_speed
    draws, chance, flown, background, read_s = np.empty((0, DRAWS, 4)), np.empty(0), np.empty((0, 3)), 30.0, -np.inf
    if view.prior is not None:
        draws, chance, flown = _from_prior(view.prior, view.rng)
    readings = usable(view.readings, view.species.name) if len(view.readings) else view.readings
    if len(readings) and (aloft := (readings["kind"] == "uav").to_numpy()).sum() > 10:
        start = view.now - pd.Timedelta(seconds=view.t_s)
        t_s, points, step_m, value = _deconvolved(readings[aloft], view.species.name, start)
        value = value if view.species.name == _REFERENCE.name else _as_reference(value)
        winds = np.tile(view.downwind * speed, (len(t_s) + 1, 2))
        if wind := reported_wind(view.readings, start):
            times_s = np.append(t_s, view.t_s)
            winds = np.hstack([_mean_wind(wind, times_s, *span_s) for span_s in ((-40, 30), (-270, 0))])
        angle, mean_angle = np.arctan2(winds[-1, 1::2], winds[-1, ::2])
        speed, read_s = float(np.hypot(*winds[:, 2:].T).mean()), t_s.max()
        flown = np.column_stack([points[:, :2], step_m * np.exp((t_s - view.t_s) / _FORGET_S)])
        background = max(float(np.quantile(value, 0.35)), 3.0)
        observed = np.log(np.maximum(value / background, 0.7))
        headings = winds[:-1] / np.maximum(np.hypot(winds[:-1, ::2], winds[:-1, 1::2]), 1e-6).repeat(2, axis=1)
        probes = np.column_stack([points, headings, step_m**2 / 8])
        kept, weight = _thin(observed, step_m, view.rng)
        evidence = Evidence(
            probes[kept], observed[kept], weight, background, air_of(speed, view.area.terrain), view.area.half_m + 200
        )
        draws, chance = sample_sources(held.draws[:, -1] if held else np.empty((0, 4)), evidence, view.rng)
    air = air_of(speed, view.area.terrain)
    half_m = np.minimum(view.area.half_m, (np.abs(view.team.pads[:, :2]) + view.team.reach_m[:, None] / 2).max(0))
    belief = Belief(view.t_s, draws, chance, air, background, angle, mean_angle, flown, read_s, half_m)
    view.notes["belief"] = belief
    return belief


def _fresh_s(readings: int) -> float:
    """How long a belief serves. The more readings it rests on, the less the next few change it."""
    return min(15 + readings / 50, 50)


def _as_reference(value: np.ndarray) -> np.ndarray:
    """Another species' readings as the PM2.5 that would stand out as far from the scatter of clean air."""
    low, level = np.quantile(value, [0.1, 0.35])
    scatter = max((level - low) / _LOW_TO_LEVEL_SD, 1e-3 * abs(level), 1e-3 * np.ptp(value), 1e-12)
    return _REFERENCE.background * (1 + PATCHINESS * (value - level) / scatter)


def _deconvolved(readings: pd.DataFrame, species: str, start: pd.Timestamp) -> tuple[np.ndarray, ...]:
    """Times, positions, lengths and values of the steps between readings, with the sensor's lag undone."""
    t_s, device = seconds_from(start, readings["time"]), pd.factorize(readings["device"])[0]
    order = np.lexsort((t_s, device))
    x, y, z, value = (column(readings, name)[order] for name in ("x_m", "y_m", "height_m", species))
    points, t_s, gap_s = np.column_stack([x, y, z]), t_s[order], np.diff(t_s[order], prepend=-np.inf)
    joined = (np.diff(device[order], prepend=-1) == 0) & (gap_s <= 1.5 * np.median(gap_s))
    step = np.diff(points, axis=0, prepend=points[:1]) * joined[:, None]
    # Past a half, undoing the lag would amplify the noise more than it sharpens.
    left = joined * np.minimum(lag_factors(np.abs(gap_s), column(readings, "lag_s", 0)[order])[0], 0.5)
    value = (value - left * np.roll(value, 1)) / (1 - left)
    return t_s, points - 0.4 * step, np.linalg.norm(step, axis=1), value


def _mean_wind(wind: Wind, times_s: np.ndarray, from_s: float, to_s: float) -> np.ndarray:
    """(t, 2) the reported wind, averaged from `from_s` to `to_s` after each time."""
    moments_s = times_s[:, None] + np.linspace(from_s, to_s, 6)
    return np.column_stack([np.interp(moments_s, wind.seconds, axis).mean(1) for axis in wind.velocity.T])


def _thin(observed: np.ndarray, step_m: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The rows to fit, high readings first, and their weights: neighbours share errors, so each counts for little."""
    keenness = 0.3 + np.clip(observed, 0, 2)
    chance = np.minimum(keenness * _MAX_PROBES / keenness.sum(), 1) if len(observed) > _MAX_PROBES else keenness * 0 + 1
    kept = np.flatnonzero(rng.random(len(chance)) < chance)
    return kept, np.clip(step_m[kept] / 100, 0.35, 0.6) * chance.max() / chance[kept] * min(1, 2 * chance.mean())


def _from_prior(prior: Prior, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Draws of an earlier map's sources, made vaguer because rates and winds differ from day to day."""
    found = prior.sources.dropna(subset=["x_m", "y_m", "height_m", "rate_g_s"]).head(MAX_SOURCES)
    rate_g_s = np.maximum(column(found, "rate_g_s"), 1e-9)
    # Rates are drawn together round the typical one, so that the weak sources are visited too.
    log_rate = np.log(TYPICAL_G_S) + np.log(rate_g_s / rate_g_s.mean()) / 3 if len(found) else rate_g_s
    centre = np.column_stack([*(column(found, name) for name in ("x_m", "y_m", "height_m")), log_rate])
    sd_m = [np.hypot(column(found, f"{name}_sd_m", 0), least) for name, least in (("x", 80), ("y", 80), ("height", 15))]
    draws = rng.normal(centre, np.column_stack([*sd_m, np.full(len(found), 0.4)]), (DRAWS, len(found), 4))
    draws[..., 2] = np.abs(draws[..., 2])
    surveyed = np.unique(np.round(prior.surveyed / 100), axis=0) * 100
    flown = np.column_stack([surveyed, np.full(len(surveyed), 25.0)])
    return np.ascontiguousarray(draws.swapaxes(0, 1)), np.full(len(found), _FOUND_WEIGHT), flown
