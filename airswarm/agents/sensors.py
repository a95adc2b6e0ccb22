"""Air-quality sensors, with the faults of cheap ones."""

import numpy as np
from pydantic import Field

from airswarm.environment.haze import humidity_growth
from airswarm.environment.pollutants import POLLUTANTS
from airswarm.environment.sensor_lag import lag_factors
from airswarm.settings import Settings
from airswarm.streams import stream

_NOISE_FLOOR = np.array([1, 1.5, 2, 1.5, 2, 25])  # of each pollutant, in multiples of PM2.5's
_PARTICLES = np.isin(POLLUTANTS, ("pm25", "pm10"))


class SensorSettings(Settings):
    """A cheap sensor for all six pollutants."""

    interval_s: float = Field(5, ge=1, le=86_400)
    """Time between readings, rounded to whole ticks."""
    lag_s: float = Field(4.3, ge=0, le=3600)
    """Time constant of the response."""
    gain_error: float = Field(0.1, ge=0, le=1)
    """Spread of the fixed gain from unit to unit."""
    noise_ug_m3: float = Field(2, ge=0)
    """White noise in PM2.5 at zero concentration; the gases have more."""
    noise_share: float = Field(0.1, ge=0, le=1)
    """Further white noise, as a share of the value."""
    humidity_growth: float = Field(0.25, ge=0, le=1)
    """Exponent γ by which particles read high in air above 40% humidity: ((1 - RH) / 0.6)^-γ."""
    power_w: float = Field(0.5, ge=0, le=1000)
    """Electrical power while measuring."""


class Sensors:
    """The sensors of a group of `count` agents. Each keeps its own errors when the group grows."""

    def __init__(self, settings: SensorSettings, count: int, seed: int, group: str) -> None:
        self.settings = settings
        self._seed, self._group = seed, group
        spread = stream(seed, "sensor gain", group).standard_normal((count, len(POLLUTANTS)))
        self._gain = np.exp(settings.gain_error * spread)
        self._read_s = np.full(count, -np.inf)
        self._air = np.zeros_like(spread)
        self._response = np.zeros_like(spread)

    def read(self, t_s: float, rows: np.ndarray, air: np.ndarray, humidity_pct: float) -> np.ndarray:
        """What the sensors at `rows` (k,) report in the true `air` (k, 6)."""
        settings = self.settings
        value = self._lagged(t_s, rows, air) * self._gain[rows]
        value[:, _PARTICLES] *= humidity_growth(humidity_pct, settings.humidity_growth)
        white = stream(self._seed, "sensor noise", self._group, round(t_s * 1000)).standard_normal(self._gain.shape)
        return np.maximum(value + white[rows] * (settings.noise_ug_m3 * _NOISE_FLOOR + settings.noise_share * value), 0)

    def _lagged(self, t_s: float, rows: np.ndarray, air: np.ndarray) -> np.ndarray:
        """A first-order response, exact where the air changes linearly between two readings."""
        decay, mean = lag_factors((t_s - self._read_s[rows])[:, None], self.settings.lag_s)
        before = self._air[rows]
        response = air - mean * (air - before) + decay * (self._response[rows] - before)
        self._read_s[rows], self._air[rows], self._response[rows] = t_s, air, response
        return response
