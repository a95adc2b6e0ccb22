"""Fixed stations."""

import mesa
import numpy as np
import pandas as pd

from airswarm.agents.ground.body import Body
from airswarm.agents.ground.settings import StationSettings
from airswarm.agents.ledger import Ledger
from airswarm.environment.area import Area
from airswarm.streams import stream

USUAL_COUNT = 6


class Station(Body):
    pass


class Stations:
    """The real stations in `observed` (device, x_m, y_m), then the listed ones, then those spread by the seed."""

    def __init__(
        self, model: mesa.Model, settings: StationSettings, area: Area, observed: pd.DataFrame, seed: int
    ) -> None:
        self.settings, self._seed = settings, seed
        real = observed[["x_m", "y_m"]].to_numpy(float) if len(observed) else np.empty((0, 2))
        xy = np.vstack([real, *([site.x_m, site.y_m] for site in settings.sites)])
        count = settings.count if settings.count is not None else 0 if len(xy) else USUAL_COUNT
        xy = _spread(xy, count, area, stream(seed, "stations", "sites"))
        self.position = np.column_stack([xy, np.full(len(xy), settings.height_m)])
        self.names = [*observed.get("device", []), *(f"station-{row}" for row in range(len(real), len(xy)))]
        self.stations = [Station(model, name, self, row) for row, name in enumerate(self.names)]
        self.ledger = Ledger(np.full(len(xy), np.inf))
        self._vane_error = stream(seed, "stations", "vanes").standard_normal((max(len(xy), 1), 2))

    def report_wind(self, t_s: float, speed_m_s: float, from_deg: float) -> tuple[np.ndarray, np.ndarray]:
        """Each station's version of the 10 m wind: off by its siting (10%, 6°) and by gusts (10%, 5°).

        With no stations there is still one report, as from an airport.
        """
        gust = stream(self._seed, "stations", "gusts", round(t_s * 1000)).standard_normal(self._vane_error.shape)
        speed, direction = (self._vane_error * [0.1, 6] + gust * [0.1, 5]).T
        return speed_m_s * np.exp(speed), (from_deg + direction) % 360


def _spread(xy: np.ndarray, count: int, area: Area, rng: np.random.Generator) -> np.ndarray:
    """Add `count` sites, each the most remote of a few candidates, so that more stations keep the earlier ones."""
    for _ in range(count):
        candidates = rng.uniform(-1, 1, (24, 2)) * area.half_m
        to_edge = (area.half_m - np.abs(candidates)).min(axis=1)
        to_others = np.linalg.norm(candidates[:, None] - xy, axis=2).min(axis=1, initial=np.inf)
        xy = np.vstack([xy, candidates[np.argmax(np.minimum(to_others, 2.5 * to_edge))]])
    return xy
