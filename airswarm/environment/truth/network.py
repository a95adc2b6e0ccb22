"""A smooth surface through the records of real stations."""

import numpy as np
import pandas as pd

from airswarm.environment.pollutants import POLLUTANTS


class Network:
    """Logarithms are kriged about the network's mean, hour by hour, and joined by straight lines in time."""

    def __init__(self, hourly: pd.DataFrame, stations: pd.DataFrame) -> None:
        """`hourly` has t_s, device and pollutants; `stations` has device, x_m and y_m."""
        self._xy = stations[["x_m", "y_m"]].to_numpy()
        apart_m = np.linalg.norm(self._xy[:, None] - self._xy, axis=-1)
        spacing_m = np.median(np.sort(apart_m)[:, min(1, len(stations) - 1)])
        self._range_m = max(float(spacing_m), 500.0)
        covariance = self._kernel(apart_m) + 1e-3 * np.eye(len(stations))

        self._t_s = np.unique(hourly["t_s"])
        self._measured = np.array([name in hourly and hourly[name].notna().any() for name in POLLUTANTS])
        self._means = np.zeros((len(self._t_s), 6))
        self._weights = np.zeros((len(self._t_s), 6, len(stations)))
        for column in np.flatnonzero(self._measured):
            values = hourly.pivot(index="t_s", columns="device", values=POLLUTANTS[column]).dropna(axis=1, how="all")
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
        """(6, ...) µg/m³ at the ground, and (...) metres to the nearest station.

        A pollutant that no station measures comes from `otherwise`, except that one size of PM follows the other.
        """
        row, part = divmod(np.interp(t_s, self._t_s, np.arange(len(self._t_s))), 1)
        rows, shares = [int(row), min(int(row) + 1, len(self._t_s) - 1)], np.array([1 - part, part])
        distance_m = np.sqrt((x[..., None] - self._xy[:, 0]) ** 2 + (y[..., None] - self._xy[:, 1]) ** 2)
        logs = self._kernel(distance_m) @ np.tensordot(shares, self._weights[rows], 1).T + shares @ self._means[rows]
        ground = np.maximum(np.expm1(np.moveaxis(logs, -1, 0)), 0)
        ground[~self._measured] = otherwise[~self._measured]
        for have, lack in (0, 1), (1, 0):
            if self._measured[have] and not self._measured[lack]:
                ground[lack] = ground[have] * otherwise[lack] / np.maximum(otherwise[have], 1e-9)
        return ground, distance_m.min(axis=-1)
