"""The `plume` method: it looks for sources where there is wind, and keeps them only if they predict better."""

from functools import cached_property

import numpy as np
import pandas as pd

from airswarm.learning.mapping.baseline import Baseline
from airswarm.learning.mapping.estimate import Estimate, Job
from airswarm.learning.mapping.likelihood import Neighbourhoods
from airswarm.learning.mapping.plumes.ensemble import Plumes
from airswarm.learning.mapping.plumes.flow import SLOWEST_M_S, Flow
from airswarm.learning.mapping.plumes.inversion import BUDGETS, Inversion, invert
from airswarm.learning.mapping.plumes.model import Model
from airswarm.learning.mapping.record import Record
from airswarm.learning.mapping.regions import by_region
from airswarm.learning.mapping.samples import Samples, group_numbers
from airswarm.learning.mapping.sensed import Sensed, rough_excess
from airswarm.learning.mapping.survey import Survey
from airswarm.learning.mapping.trend import Excess, LinearFit, Trend, fit_linear
from airswarm.streams import stream

_FEWEST_PLACES = 25  # fewer cannot tell a plume from a patch
_NEIGHBOURS = 12
_CLEAR_GAIN = 20.0  # twice the log of the factor by which plumes must make the readings likelier


class PlumeSurvey(Survey):
    def __init__(self, job: Job, sensed: Sensed, inversion: Inversion) -> None:
        super().__init__(job, sensed, inversion.trend)
        self.inversion = inversion

    @property
    def plumes(self) -> Plumes:
        return self.inversion.plumes

    @cached_property
    def sources(self) -> pd.DataFrame:
        return self.plumes.sources()


def plume(job: Job) -> Estimate:
    if job.step_s:
        return by_region(job, Record)
    budget, rng = BUDGETS[job.settings.effort], stream(job.seed, "map", job.pollutant)
    baseline = Baseline.of(job.samples, raw="kind" in job.readings)
    bounds = _bounds(job)
    size_m = float(np.sqrt(np.ptp(bounds, axis=0).prod()))
    wind = job.wind if job.wind and job.wind.speed >= SLOWEST_M_S else None
    angle = wind.angle if wind else 0
    sensed = Sensed.of(job.samples, baseline, size_m, budget.samples)
    samples = sensed.samples
    earlier = job.earlier if isinstance(job.earlier, PlumeSurvey) else None
    if earlier and earlier.job.pollutant != job.pollutant:
        return Survey(job, sensed, _borrowed(earlier, sensed, baseline, size_m, rng))

    finer = Sensed.of(job.samples, baseline, size_m, 2 * budget.samples)
    near = _neighbourhoods(samples, angle, size_m)
    plain = fit_linear(samples, near, baseline, np.empty((len(samples), 0)), np.empty(0), size_m)
    if wind and group_numbers(*np.round(samples.where[:, :3] / 10).T).max() >= _FEWEST_PLACES:
        flow = Flow.of(wind, bounds, min(baseline.seconds[0], 0), max(baseline.seconds[1], job.span_s))
        model, start = Model(sensed, flow, baseline), earlier.inversion if earlier else None
        inversion = invert(model, near, rough_excess(samples, size_m), bounds, job.span_s, budget, rng, start)
        if inversion and inversion.cost < plain.cost - _CLEAR_GAIN:
            return PlumeSurvey(job, finer, inversion)
    return Survey(job, finer, _trend(plain, plain.draws(budget.members, rng), baseline, angle))


def _bounds(job: Job) -> np.ndarray:
    """The mapped area, or the readings' if that is larger."""
    corners = np.quantile(job.samples.where[:, :2], [0.005, 0.995], axis=0)
    corners = np.vstack([corners, corners.mean(axis=0) + np.array([[-50], [50]])])
    corners = corners if job.bounds is None else np.vstack([corners, job.bounds])
    low, high = corners.min(axis=0), corners.max(axis=0)
    short = (np.max(high - low) / 2 - (high - low)).clip(0) / 2  # a single transect has sources beside it
    return np.array([low - short, high + short])


def _neighbourhoods(samples: Samples, angle: float, size_m: float) -> Neighbourhoods:
    return Neighbourhoods.chained(*samples.turned(angle), np.array([size_m / 8, size_m / 10, 150, 2000]), _NEIGHBOURS)


def _trend(fit: LinearFit, draws: np.ndarray, baseline: Baseline, angle: float, excess: Excess | None = None) -> Trend:
    backgrounds, log_gains = np.split(draws[:, -len(baseline.prior) :], [baseline.PROFILES], axis=1)
    return Trend(baseline, angle, backgrounds, log_gains, fit.leftover, excess)


def _borrowed(main: PlumeSurvey, sensed: Sensed, baseline: Baseline, size_m: float, rng: np.random.Generator) -> Trend:
    """A trend in the plumes of another pollutant. Each may add to this one or, as with ozone, take from it."""
    samples = sensed.samples
    plumes, typical = main.plumes, main.trend.baseline.typical

    def shapes(where: np.ndarray, blur: np.ndarray, window: bool) -> tuple[np.ndarray, np.ndarray]:
        """The members' totals, and the shapes: their mean, its saturated form for what reacts, and each source."""
        totals = plumes.at(where, blur, window)[0]
        total = totals.mean(axis=0)
        return totals, np.vstack([total, total / (1 + total / typical), plumes.by_source(where, blur, window)])

    near = _neighbourhoods(samples, plumes.flow.angle, size_m)
    design = sensed.response @ shapes(*sensed.inlets.turned(plumes.flow.angle), False)[1].T
    shape_sd = baseline.typical / typical * np.array([1, 0.5, *[0.5] * len(plumes.best.sources)])
    fit = fit_linear(samples, near, baseline, design, shape_sd, size_m)
    draws = fit.draws(len(plumes.members), rng)

    def excess(where: np.ndarray, blur: np.ndarray, window: bool) -> tuple[np.ndarray, np.ndarray]:
        totals, design = shapes(where, blur, window)
        # Where the members differ, this pollutant differs with them, in its ratio to the main one there.
        mean = draws[:, : len(design)] @ design
        return mean * (totals + 0.01 * typical) / (design[0] + 0.01 * typical), np.abs(mean.mean(axis=0))

    return _trend(fit, draws, baseline, plumes.flow.angle, excess)
