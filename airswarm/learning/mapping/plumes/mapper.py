"""The `plume` method: it looks for sources where there is wind, and keeps them only if they predict better."""

from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from airswarm.cores import side_by_side
from airswarm.learning.mapping import lag
from airswarm.learning.mapping.estimate import Estimate, Job
from airswarm.learning.mapping.plumes.borrowed import borrowed
from airswarm.learning.mapping.plumes.ensemble import Plumes
from airswarm.learning.mapping.plumes.inversion import BUDGETS, PILOT, Inversion, invert
from airswarm.learning.mapping.plumes.model import Model
from airswarm.learning.mapping.plumes.setting import Setting
from airswarm.learning.mapping.record import Record
from airswarm.learning.mapping.regions import by_region
from airswarm.learning.mapping.sensed import Sensed
from airswarm.learning.mapping.survey import Survey
from airswarm.learning.mapping.trend import fit_linear
from airswarm.streams import stream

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
    earlier = job.earlier if isinstance(job.earlier, PlumeSurvey) else None
    if earlier and earlier.job.pollutant != job.pollutant:
        return borrowed(earlier.inversion, Setting(job, budget.samples), rng)

    setting = Setting(_with_lag(job), budget.samples)
    job, baseline, samples = setting.job, setting.baseline, setting.sensed.samples
    finer = Sensed.of(job.samples, baseline, setting.size_m, 2 * budget.samples)
    plain = fit_linear(samples, setting.near, baseline, np.empty((len(samples), 0)), np.empty(0), setting.size_m)
    inversion = invert(setting, budget, rng, earlier.inversion if earlier else None)
    if inversion and inversion.cost < plain.cost - _CLEAR_GAIN:
        return PlumeSurvey(job, finer, inversion)
    return Survey(job, finer, plain.trend(plain.draws(budget.members, rng), baseline, setting.angle))


def _with_lag(job: Job) -> Job:
    """With the lag under which the sources of a quick first fit are likeliest, unless the readings state one."""
    quickest_s = lag.quickest_fall_s(job)
    if not quickest_s:
        return job
    setting = Setting(lag.lagged(job, quickest_s), PILOT.samples)
    pilot = invert(setting, PILOT, stream(job.seed, "lag", job.pollutant))
    if pilot is None:
        return job

    def cost(share: float) -> float:
        model = Model(setting.sensed.slowed(share), pilot.plumes.flow, setting.baseline)
        return replace(pilot.problem, model=model).refine(pilot.best, 15).cost

    costs = np.array(side_by_side(cost, lag.SHARES))
    return lag.lagged(job, quickest_s * lag.likeliest_share(costs))
