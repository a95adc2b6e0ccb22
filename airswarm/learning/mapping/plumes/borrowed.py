"""A further pollutant, mapped in the plumes of the first. Each may add to it or, as with ozone, take from it."""

import numpy as np

from airswarm.learning.mapping import lag
from airswarm.learning.mapping.plumes.inversion import Inversion
from airswarm.learning.mapping.plumes.setting import Setting
from airswarm.learning.mapping.samples import Samples
from airswarm.learning.mapping.survey import Survey
from airswarm.learning.mapping.trend import fit_linear


def borrowed(main: Inversion, setting: Setting, rng: np.random.Generator) -> Survey:
    plumes, typical = main.plumes, main.trend.baseline.typical

    def shapes(where: np.ndarray, blur: np.ndarray, window: bool) -> tuple[np.ndarray, np.ndarray]:
        """The members' totals, and the shapes: their mean, its saturated form for what reacts, and each source."""
        totals = plumes.at(where, blur, window)[0]
        total, each = totals.mean(axis=0), plumes.by_source(where, blur, window)
        # The best fit's peaks stand far above the members' mean, so they only say whose share of it is whose.
        shares = each / (each.sum(axis=0) + 0.01 * typical)
        return totals, np.vstack([total, total / (1 + total / typical), shares * total])

    def at_inlets(setting: Setting) -> np.ndarray:
        return shapes(*setting.sensed.inlets.turned(plumes.flow.angle), False)[1].T

    if quickest_s := lag.quickest_fall_s(setting.job):  # a gas cell is slower than a particle counter beside it
        trial = Setting(lag.lagged(setting.job, quickest_s), setting.limit)
        air, samples = at_inlets(trial), trial.sensed.samples
        costs = [_misfit(trial.sensed.slowed(share).response @ air, samples) for share in lag.SHARES]
        setting = Setting(lag.lagged(setting.job, quickest_s * lag.likeliest_share(np.array(costs))), setting.limit)

    sensed, baseline = setting.sensed, setting.baseline
    design = sensed.response @ at_inlets(setting)
    # A plume may be far richer in this pollutant than the background is. Too tight a prior would go into the gains.
    total, above = design[:, 0], sensed.samples.value - baseline.typical
    ratio = np.hypot(baseline.typical / typical, total @ above / (total @ total + typical**2))
    shape_sd = ratio * np.array([1, 0.5, *[0.5] * len(plumes.best.sources)])
    fit = fit_linear(sensed.samples, setting.near, baseline, design, shape_sd, setting.size_m)
    draws = fit.draws(len(plumes.members), rng)

    def excess(where: np.ndarray, blur: np.ndarray, window: bool) -> tuple[np.ndarray, np.ndarray]:
        totals, design = shapes(where, blur, window)
        # Where the members differ, this pollutant differs with them, in its ratio to the main one there.
        mean = draws[:, : len(design)] @ design
        return mean * (totals + 0.01 * typical) / (design[0] + 0.01 * typical), np.abs(mean.mean(axis=0))

    return Survey(setting.job, sensed, fit.trend(draws, baseline, plumes.flow.angle, excess))


def _misfit(design: np.ndarray, samples: Samples) -> float:
    """Minus twice the log likelihood of the best sum of a constant and the shapes (n, s), with relative errors."""
    size = samples.typical + np.abs(samples.value)
    design = np.column_stack([design, np.ones(len(design))]) / size[:, None]
    errors = design @ np.linalg.lstsq(design, samples.value / size)[0] - samples.value / size
    return float(len(errors) * np.log(errors @ errors + 1e-12))
