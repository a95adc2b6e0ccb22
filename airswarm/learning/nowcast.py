"""The `pollutants` task: from a device's own recent readings, the time of day and the weather, predict the readings'
change some minutes ahead.
"""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
from pydantic import Field

from airswarm.environment.species import BUILT_IN, SpeciesName, SpeciesSet
from airswarm.learning.federation.models import Model, model_of
from airswarm.learning.federation.settings import TaskSettings
from airswarm.learning.federation.supervised import Supervised
from airswarm.learning.federation.task import Records, Updates
from airswarm.streams import stream

LOOK_BACK_STEPS = (3, 10, 30)
KEPT_STEPS = 120
FEATURES = len(LOOK_BACK_STEPS) + 1
CONDITIONS = 5
BREEZE_M_S = 5.0
QUIET_UG_M3 = {"pm25": 3, "pm10": 5, "no2": 5, "so2": 3, "o3": 5, "co": 60}
"""Public constants: the least scale that a change is measured against. Other species take it from their noise."""
QUIET_NOISES = 1.5
LARGEST_TARGET = 3.0  # scales; a jump into a plume cannot be foreseen, and would swamp a clipped update


class PollutantSettings(TaskSettings):
    """Every device trains a small network on its own readings."""

    targets: tuple[SpeciesName, ...] = Field(("pm25", "no2", "so2", "o3"), min_length=1)
    """One pollutant, or several to predict jointly."""
    horizon_min: float = Field(5, ge=1, le=30)
    """How far ahead."""
    hidden: int = Field(16, ge=1, le=1024)
    """Units in the hidden layer."""
    epochs: int = Field(3, ge=1, le=1000)
    """Passes that a device makes over its own data in a round."""
    learning_rate: float = Field(0.15, gt=0, le=100)
    """Size of a local step."""
    references: bool = True
    """Also train on pooled data and on each device alone, to compare."""


class Examples(NamedTuple):
    device: np.ndarray
    step: np.ndarray
    """(n,) when the prediction is made."""
    x: np.ndarray
    change: np.ndarray
    """(n, targets) in µg/m³."""
    scale: np.ndarray
    """(n, targets): the network's output counts in these, so one model serves clean streets and plumes."""

    def where(self, rows: np.ndarray) -> "Examples":
        return Examples(*(column[rows] for column in self))

    def records(self) -> Records:
        return {
            "device": self.device,
            "x": self.x,
            "y": np.clip(self.change / self.scale, -LARGEST_TARGET, LARGEST_TARGET),
        }


def conditions(hour: float, wind_speed: float, wind_dir: float, humidity_pct: float) -> np.ndarray:
    """(CONDITIONS,) the public inputs, all of about unit size: the time of day, the wind and the humidity."""
    clock, wind = np.exp(2j * np.pi * hour / 24), wind_speed / BREEZE_M_S * np.exp(1j * np.radians(wind_dir))
    return np.array([clock.real, clock.imag, wind.real, wind.imag, humidity_pct / 50 - 1], np.float32)


@dataclass(frozen=True)
class Nowcast:
    """Records have `device`, `step` (a count of `step_s`), and that step's `conditions` and mean `values`."""

    settings: PollutantSettings
    step_s: float
    seed: int
    species: SpeciesSet = field(default_factory=lambda: BUILT_IN)

    @cached_property
    def model(self) -> Model:
        targets = len(self.settings.targets)
        return model_of(self.settings, (FEATURES * targets + CONDITIONS, self.settings.hidden, targets), self.seed)

    @property
    def size(self) -> int:
        return self.model.size

    @property
    def horizon_steps(self) -> int:
        return max(1, round(self.settings.horizon_min * 60 / self.step_s))

    def initial(self) -> np.ndarray:
        """Weights that predict no change."""
        return self.model.initial(stream(self.seed, "initial weights"), output_gain=0)

    def train(self, weights: np.ndarray, records: Records, devices: np.ndarray, round: int) -> Updates:
        examples = self.examples(records, devices).records()
        return Supervised(self.model, self.settings, self.seed).train(weights, examples, devices, round)

    def errors(self, weights: np.ndarray, examples: Examples) -> np.ndarray:
        """(n, targets) in µg/m³."""
        return self.model.predict(weights, examples.x) * examples.scale - examples.change

    def examples(self, records: Records, devices: np.ndarray) -> Examples:
        """Every moment at which one of the sorted `devices` has a reading, an earlier one, and one at the horizon."""
        own = np.isin(records["device"], devices)
        steps, ahead = records["step"][own], self.horizon_steps
        first, last = (steps.min(), steps.max()) if steps.size else (0, 0)
        series = np.full((len(devices), last - first + 1 + ahead, len(self.settings.targets)), np.nan)
        series[np.searchsorted(devices, records["device"][own]), steps - first] = records["values"][own]
        present = np.isfinite(series[..., 0])
        values = np.where(present[..., None], series, 0)
        counts, sums, squares = (_running(part) for part in (present[..., None], values, values**2))
        row, step = np.nonzero(present[:, :-ahead] & present[:, ahead:] & (counts[:, 1:-ahead, 0] >= 2))

        def recent(running: np.ndarray, back: int) -> np.ndarray:
            start = np.maximum(step + 1 - back, 0)
            return (running[row, step + 1] - running[row, start]) / (counts[row, step + 1] - counts[row, start])

        now = series[row, step]
        means = [recent(sums, back) for back in LOOK_BACK_STEPS]
        floors = [QUIET_UG_M3.get(name, QUIET_NOISES * self.species[name].noise) for name in self.settings.targets]
        quiet = np.maximum(np.array(floors) + 0.05 * means[-1], 1e-9)
        variance = np.maximum(recent(squares, LOOK_BACK_STEPS[-1]) - means[-1] ** 2, 0) + (now - means[-1]) ** 2
        scale = np.sqrt(quiet**2 + variance / 2)
        public = np.zeros((series.shape[1], CONDITIONS))
        public[steps - first] = records["conditions"][own]
        x = np.concatenate([*((now - mean) / scale for mean in means), 1 - quiet / scale, public[step]], axis=1)
        return Examples(devices[row], step + first, x.astype(np.float32), series[row, step + ahead] - now, scale)


def _running(series: np.ndarray) -> np.ndarray:
    """Sums over axis 1 that start from zero, so that a difference of two is the sum in between."""
    return np.cumsum(np.pad(series, ((0, 0), (1, 0), (0, 0))), axis=1)
