"""The map of a long record, such as years of a city's stations.

In the logarithm, the air is a level for each hour, plus each place's lasting habit, plus passing differences between
districts and between sites. All are Gaussian processes, and intervals are scaled to what left-out sites show.
"""

from functools import cached_property

import numpy as np

from airswarm.learning.mapping.covariance import ENDLESS, Covariance
from airswarm.learning.mapping.estimate import Z_90, Estimate, Job, Prediction, timed
from airswarm.learning.mapping.likelihood import TAILS, Neighbourhoods, fit_covariance
from airswarm.learning.mapping.panel import Panel
from airswarm.learning.mapping.process import Process, lasting_share
from airswarm.learning.mapping.snapshots import slotted
from airswarm.learning.mapping.weighting import inverse_square
from airswarm.streams import stream

_SITE_M, _UP_M = 60.0, 250.0  # ranges that a flat network cannot tell: of what is peculiar to a site, and upwards
_TO_FIT, _TO_CHECK = 1200, 4000
_BLOCK = 50_000
_HEDGE, _HEDGE_SD = 0.3, 0.2  # prior for the weight of inverse distance, which steadies a fit to a dozen sites


class Record(Estimate):
    def __init__(self, job: Job) -> None:
        super().__init__(job)
        self._panel = panel = Panel(*slotted(job), shift=0.5 * job.samples.typical)
        by_site = np.argsort(panel.site, kind="stable")
        self._sites = panel.samples[by_site].merged(panel.site[by_site])
        level, habit = panel.levels_and_habits
        self._mean, self._level_sd = float(level.mean()), max(float(level.std()), 0.05)
        change = np.sum(np.diff(level) ** 2) / 2 / self._level_sd**2 + 0.05
        self._level_s = float(np.diff(panel.times).clip(0, 3 * job.step_s).sum() + job.step_s) / change
        self._passing = panel.logs - self._mean - habit[panel.site]
        self._size_m = max(float(np.ptp(self._sites.where[:, :2], axis=0).max()), 5000)
        self._rng = stream(job.seed, "map", job.pollutant)
        self._erratic = np.ones(len(habit))
        self._parameters = self._fit_passing()
        self._habit_parameters, self._habits = self._fit_habits(habit)
        self._hedge, self._low, self._high = self._check(habit)

    def mean_at(self, points: np.ndarray, seconds: np.ndarray | None) -> np.ndarray:
        return self.predict_at(points, seconds).mean

    def sd_at(self, points: np.ndarray, seconds: np.ndarray | None) -> np.ndarray:
        return self.predict_at(points, seconds).sd

    def predict_at(self, points: np.ndarray, seconds: np.ndarray | None) -> Prediction:
        if seconds is None:
            (log, variance), low, high = self._over_window(points), -Z_90, Z_90
        else:
            (log, variance), low, high = self._at_times(points, seconds), self._low, self._high
        sd, shift = np.sqrt(variance), self._panel.shift
        lo, hi = (np.exp(log + z * sd) - shift for z in (low, high))
        sd *= (high - low) / (2 * Z_90)
        mean = np.exp(log)
        return Prediction((mean - shift).clip(0), mean * sd, lo.clip(0), hi.clip(0))

    def _at_times(self, points: np.ndarray, seconds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        places, place = np.unique(points, axis=0, return_inverse=True)
        habit, habit_var = _ask(self._habits, places)
        log, variance = self._mean + habit[place], habit_var[place]
        for start in range(0, len(points), _BLOCK):
            rows = slice(start, start + _BLOCK)
            near = self._panel.neighbours(points[rows], self._panel.nearest_slot(seconds[rows]))
            passing, passing_var = self._regress(timed(points[rows], seconds[rows]), near)
            by_process, by_distance = np.exp(log[rows] + passing), self._by_distance(points[rows], near)
            log[rows] = np.log(by_process + self._hedge * (by_distance - by_process))
            variance[rows] += passing_var
        return log, variance

    def _by_distance(self, points: np.ndarray, near: np.ndarray) -> np.ndarray:
        panel = self._panel
        distance_m2 = ((panel.samples.where[near, :3] - points[:, None]) ** 2).sum(axis=2)
        first = np.take_along_axis(near, (near >= 0).argmax(axis=1)[:, None], axis=1)
        present = (near >= 0) & (panel.slot[near] == panel.slot[first])
        return inverse_square(distance_m2, panel.values[near] + panel.shift, present + 1e-30)

    def _over_window(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        process, level = self._window
        log, variance = _ask(process, points)
        return level + log, variance

    @cached_property
    def _window(self) -> tuple[Process, float]:
        """Each site's mean over the window, allowing for the hours that it missed, as a process about their level."""
        panel, span_s = self._panel, self.job.span_s
        slots = np.flatnonzero((panel.times > -self.job.step_s) & (panel.times <= span_s))
        slots = slots if len(slots) else panel.nearest_slot(np.array([span_s / 2]))
        rows = np.flatnonzero((panel.slot >= slots[0]) & (panel.slot <= slots[-1]))
        sites, site, counts = np.unique(panel.site[rows], return_inverse=True, return_counts=True)
        usual = np.exp(panel.levels_and_habits[0])
        ratio = np.bincount(site, panel.values[rows] + panel.shift) / np.bincount(site, usual[panel.slot[rows]])
        logs = np.log(ratio * usual[slots].mean())

        district_sd, district_m, district_s, site_sd, site_s, noise_sd = self._parameters
        district_var, site_var = [district_sd**2, site_sd**2] * lasting_share(span_s / np.array([district_s, site_s]))
        missed = (district_sd**2 + site_sd**2) * (1 / counts - 1 / len(slots))
        covariance = _habit_covariance(self._habit_parameters, noise_sd**2 / counts + missed)
        ranges = np.vstack([covariance.ranges, [district_m, district_m, _UP_M, ENDLESS]])
        amplitudes = np.vstack([covariance.amplitudes, np.full(len(sites), np.sqrt(district_var))])
        amplitudes[1] = np.hypot(amplitudes[1], np.sqrt(site_var))
        covariance = Covariance(ranges, amplitudes, covariance.noise_var)
        return Process(*self._sites[sites].turned(0), covariance, logs - logs.mean()), float(logs.mean())

    def _local(self, targets: np.ndarray, near: np.ndarray) -> tuple[Neighbourhoods, np.ndarray]:
        """The panel's rows in `near` (q, m), followed by the targets (q, 4); and which rows they are."""
        rows, numbers = np.unique(near.clip(0), return_inverse=True)
        where = np.vstack([self._panel.samples.where[rows], targets])
        sets = np.column_stack([np.where(near < 0, -1, numbers), len(rows) + np.arange(len(targets))])
        return Neighbourhoods(where, np.zeros((len(where), 3)), sets), rows

    def _covariance(self, parameters: np.ndarray, rows: np.ndarray, targets: int) -> Covariance:
        district_sd, district_m, district_s, site_sd, site_s, noise_sd = parameters
        ranges = np.array(
            [
                [ENDLESS, ENDLESS, ENDLESS, self._level_s],
                [district_m, district_m, _UP_M, district_s],
                [_SITE_M, _SITE_M, _SITE_M, site_s],
            ]
        )
        erratic = np.append(self._erratic[self._panel.site[rows]], np.ones(targets))
        amplitudes = np.array(np.broadcast_arrays(self._level_sd, district_sd, site_sd * erratic))
        return Covariance(ranges, amplitudes, (noise_sd * erratic) ** 2)

    def _regress(self, targets: np.ndarray, near: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        local, rows = self._local(targets, near)
        weights, variance = local.regress(self._covariance(self._parameters, rows, len(targets)))
        return (weights * self._passing[near]).sum(axis=1), variance

    def _left_out(self, count: int, whole_site: np.ndarray | bool) -> tuple[np.ndarray, np.ndarray]:
        """Up to `count` rows, and their neighbours without them or, where `whole_site`, without their site."""
        panel = self._panel
        rows = self._rng.permutation(len(panel.site))[:count]
        near = panel.neighbours(panel.samples.where[rows, :3], panel.slot[rows])
        same_site = (panel.site[near] == panel.site[rows, None]) & np.resize(whole_site, len(rows))[:, None]
        return rows, np.where(same_site | (near == rows[:, None]), -1, near)

    def _fit_passing(self) -> np.ndarray:
        panel, step_s = self._panel, self.job.step_s
        prior = np.array(
            [[0.2, 0.8], [self._size_m / 3, 0.8], [6 * step_s, 1], [0.1, 0.8], [3 * step_s, 1], [0.05, 0.8]]
        )
        rows, near = self._left_out(_TO_FIT, np.array([True, True, False]))
        local, known = self._local(panel.samples.where[rows], near)
        values = self._passing[np.append(known, rows)]
        return fit_covariance(lambda p: self._covariance(p, known, len(rows)), prior, local, values, tails=TAILS)[0]

    def _fit_habits(self, habit: np.ndarray) -> tuple[np.ndarray, Process]:
        district_sd, district_m, _, site_sd, _, noise_sd = self._parameters
        noise_var = 3 * (district_sd**2 + site_sd**2 + noise_sd**2) / np.bincount(self._panel.site)
        prior = np.array([[0.12, 0.7], [district_m, 0.5], [0.06, 0.5]])
        where, blur = self._sites.turned(0)
        near = Neighbourhoods.chained(where, blur, np.array([district_m, district_m, _UP_M, ENDLESS]), 16)
        parameters = fit_covariance(lambda p: _habit_covariance(p, noise_var), prior, near, habit)[0]
        return parameters, Process(where, blur, _habit_covariance(parameters, noise_var), habit)

    def _check(self, habit: np.ndarray) -> tuple[float, float, float]:
        """From left-out sites: the weight to give inverse distance, and the 5% and 95% standard scores."""
        panel = self._panel
        if len(habit) < 4:
            return _HEDGE, -Z_90, Z_90
        rows, near = self._left_out(_TO_CHECK, True)
        site, where = panel.site[rows], panel.samples.where[rows]
        passing, variance = self._regress(where, near)
        squares = (self._passing[rows] - passing) ** 2 / variance
        # A site that its neighbours predict badly also predicts them badly, and is trusted less.
        totals = np.bincount(site, squares, len(habit)) + 20 * squares.mean()
        self._erratic = np.sqrt(totals / (np.bincount(site, minlength=len(habit)) + 20) / (squares.mean() + 1e-12))
        passing, variance = self._regress(where, near)
        miss, habit_var = self._habits.left_out()
        error, variance = self._passing[rows] - passing + miss[site], variance + habit_var[site]
        low, high = np.quantile(error / np.sqrt(variance), [0.05, 0.95])

        by_process = np.exp(panel.logs[rows] - error)
        short, towards = np.exp(panel.logs[rows]) - by_process, self._by_distance(where[:, :3], near) - by_process
        best = short @ towards / (towards @ towards + 1e-12)
        # One site's errors are alike from hour to hour, so the doubt in that weight is judged between sites.
        doubt = (np.bincount(site, towards * (short - best * towards)) ** 2).sum() / (towards @ towards + 1e-12) ** 2
        hedge = _HEDGE + (best - _HEDGE) * _HEDGE_SD**2 / (_HEDGE_SD**2 + doubt)
        return float(np.clip(hedge, 0, 0.7)), min(float(low), -0.3), max(float(high), 0.3)


def _habit_covariance(parameters: np.ndarray, noise_var: np.ndarray) -> Covariance:
    district_sd, district_m, site_sd = parameters
    ranges = np.array([[district_m, district_m, _UP_M, ENDLESS], [_SITE_M, _SITE_M, _SITE_M, ENDLESS], [ENDLESS] * 4])
    return Covariance(ranges, np.array([[district_sd], [site_sd], [0.5]]).repeat(len(noise_var), axis=1), noise_var)


def _ask(process: Process, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean and variance at points (q, 3) of a process whose amplitudes are the same everywhere."""
    query = timed(points, None), process.covariance.amplitudes[:, :1].repeat(len(points), axis=1)
    return process.mean(*query), process.variance(*query)
