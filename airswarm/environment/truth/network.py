"""A smooth surface through the records of real stations, by simple kriging with an exponential covariance."""

import numpy as np
import pandas as pd

from airswarm.environment.species import SpeciesSet

_NUGGET, _SHORTEST_RANGE_M = 1e-3, 500.0
_FOLLOWS = ("pm10", "pm25"), ("pm25", "pm10"), ("pm1", "pm25"), ("bc", "pm25")


class Network:
    """Logarithms are kriged about the network's mean, hour by hour, and joined by straight lines in time."""

    def __init__(self, hourly: pd.DataFrame, stations: pd.DataFrame, species: SpeciesSet) -> None:
        """`hourly` has t_s, device and some of `species`; `stations` has device, x_m and y_m."""
        self._xy = stations[["x_m", "y_m"]].to_numpy()
        apart_m = np.linalg.norm(self._xy[:, None] - self._xy, axis=-1)
        spacing_m = np.median(np.sort(apart_m)[:, min(1, len(stations) - 1)])
        self._range_m = max(float(spacing_m), _SHORTEST_RANGE_M)
        covariance = self._kernel(apart_m) + _NUGGET * np.eye(len(stations))

        self._t_s = np.unique(hourly["t_s"])
        self.measured = [name for name in species if name in hourly and hourly[name].notna().any()]
        self._measured = np.isin(species.names, self.measured)
        self._follows = [
            (species.index(lacking), species.index(leading))
            for lacking, leading in _FOLLOWS
            if lacking in species and lacking not in self.measured and {"pm25", "pm10"} & set(self.measured)
        ]
        self._means = np.zeros((len(self._t_s), len(species)))
        self._weights = np.zeros((len(self._t_s), len(species), len(stations)))
        for column in np.flatnonzero(self._measured):
            values = hourly.pivot(index="t_s", columns="device", values=species.names[column]).dropna(axis=1, how="all")
            logs = np.log1p(values.clip(lower=0))
            # A silent station keeps its usual distance from the others, so a gap makes no jump in their mean.
            usual = logs.sub(logs.mean(axis=1), axis=0).mean()
            mean = (logs - usual).mean(axis=1).interpolate("index", limit_direction="both")
            residuals = logs.sub(mean, axis=0).interpolate("index", limit_direction="both")
            own = pd.Index(stations["device"]).get_indexer(values.columns)
            self._means[:, column] = mean
            self._weights[:, column, own] = np.linalg.solve(covariance[np.ix_(own, own)], residuals.to_numpy().T).T

    def _kernel(self, distance_m: np.ndarray) -> np.ndarray:
        # Exponential, because a smoother kernel overshoots between close stations that disagree.
        return np.exp(-distance_m / self._range_m)

    def at(self, t_s: float, x: np.ndarray, y: np.ndarray, otherwise: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(species, ...) levels at the ground, and (...) metres to the nearest station.

        A species that no station measures comes from `otherwise`, except that particles follow those measured.
        """
        row, part = divmod(np.interp(t_s, self._t_s, np.arange(len(self._t_s))), 1)
        rows, shares = [int(row), min(int(row) + 1, len(self._t_s) - 1)], np.array([1 - part, part])
        distance_m = np.sqrt((x[..., None] - self._xy[:, 0]) ** 2 + (y[..., None] - self._xy[:, 1]) ** 2)
        logs = self._kernel(distance_m) @ np.tensordot(shares, self._weights[rows], 1).T + shares @ self._means[rows]
        ground = np.maximum(np.expm1(np.moveaxis(logs, -1, 0)), 0)
        ground[~self._measured] = otherwise[~self._measured]
        for lack, have in self._follows:
            ground[lack] = ground[have] * otherwise[lack] / np.maximum(otherwise[have], 1e-9)
        return ground, distance_m.min(axis=-1)
