"""A survey's map: each member of the trend, plus a Gaussian process on what that member leaves."""

import numpy as np
import pandas as pd

from airswarm.learning.mapping.estimate import Estimate, Job, Prediction, skewed_prediction, timed
from airswarm.learning.mapping.leftover import TERMS
from airswarm.learning.mapping.process import Process
from airswarm.learning.mapping.samples import turn, usable
from airswarm.learning.mapping.sensed import Sensed
from airswarm.learning.mapping.trend import Trend

_BLOCK = 50_000
_NEGLIGIBLE = 0.03  # of the background patches' amplitude


class Survey(Estimate):
    def __init__(self, job: Job, sensed: Sensed, trend: Trend) -> None:
        super().__init__(job)
        self.trend = trend
        samples = sensed.samples
        where, blur = samples.turned(trend.angle)
        members, plume = self._members(*sensed.inlets.turned(trend.angle), window=False)
        members, plume = (sensed.response @ members.T).T, sensed.response @ plume
        calibrated = samples.value / np.exp(trend.log_gains @ trend.baseline.exposures(samples).T)
        covariance = trend.leftover.among(samples, blur, plume, members.mean(axis=0))
        self._process = Process(where, blur, covariance, (calibrated - members).T)

    def mean_at(self, points: np.ndarray, seconds: np.ndarray | None) -> np.ndarray:
        return self._moments(points, seconds)[0]

    def sd_at(self, points: np.ndarray, seconds: np.ndarray | None) -> np.ndarray:
        return self.predict_at(points, seconds).sd

    def predict_at(self, points: np.ndarray, seconds: np.ndarray | None) -> Prediction:
        mean, between, amplitudes = self._moments(points, seconds)
        span_s = self.job.span_s if seconds is None else None
        within = self._process.variance(self._placed(points, seconds), amplitudes, span_s)
        return skewed_prediction(mean, np.sqrt(between + within))

    def noise_sd(self, mean: np.ndarray) -> np.ndarray:
        return self.trend.leftover.noise_sd(mean)

    def calibrated(self, readings: pd.DataFrame) -> pd.DataFrame:
        name = self.job.pollutant
        gains = np.exp(self.trend.baseline.exposures(self.job.samples) @ self.trend.log_gains.mean(axis=0))
        by_row = pd.Series(gains, usable(self.job.readings, name).index).reindex(readings.index, fill_value=1)
        return readings.assign(**{name: readings[name] / by_row})

    def _moments(self, points: np.ndarray, seconds: np.ndarray | None) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The mean and variance over the members, and the process's amplitudes (TERMS, n)."""
        where = self._placed(points, seconds)
        mean, between, amplitudes = np.empty(len(where)), np.empty(len(where)), np.empty((TERMS, len(where)))
        for start in range(0, len(where), _BLOCK):
            rows = slice(start, start + _BLOCK)
            members, plume = self._members(where[rows], np.zeros_like(where[rows]), window=seconds is None)
            sizes = self.trend.leftover.amplitudes(where[rows, 2], plume)
            sizes[sizes < _NEGLIGIBLE * sizes[0]] = 0
            members += self._process.mean(where[rows], sizes, self.job.span_s if seconds is None else None).T
            mean[rows], between[rows], amplitudes[:, rows] = members.mean(axis=0), members.var(axis=0), sizes
        return mean, between, amplitudes

    def _placed(self, points: np.ndarray, seconds: np.ndarray | None) -> np.ndarray:
        middle = np.full(len(points), self.job.span_s / 2)
        return turn(timed(points, middle if seconds is None else seconds), self.trend.angle)

    def _members(self, where: np.ndarray, blur: np.ndarray, window: bool) -> tuple[np.ndarray, np.ndarray]:
        """The trend (members, n), and the size (n,) of the plumes in it."""
        background = self.trend.backgrounds @ self.trend.baseline.profiles(where).T
        if self.trend.excess is None:
            return background, np.zeros(len(where))
        excess, envelope = self.trend.excess(where, blur, window)
        return background + excess, envelope
