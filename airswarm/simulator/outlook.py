"""The stations' GC-LSTM in a run: ground values that correct the aerial map, and the map carried hours ahead."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from airswarm.environment.aqi import aqi_index
from airswarm.environment.fieldfile import field_dataset
from airswarm.environment.pollutants import POLLUTANTS
from airswarm.errors import InputError
from airswarm.learning.forecast.extrapolation import carried, course, pattern_memory
from airswarm.learning.forecast.federated import fit_federated
from airswarm.learning.forecast.model import Forecaster, fit, untrained
from airswarm.learning.forecast.panel import HOUR, panel_of
from airswarm.learning.forecast.settings import ForecastSettings, OutlookSettings
from airswarm.learning.mapping.estimate import Z_90
from airswarm.progress import Progress
from airswarm.simulator.model import Simulation
from airswarm.simulator.scoring.maps import Errors, MapScorer, ScoredMap


class Outlook:
    """Learns from the stations' record before the run. Only `look_ahead`'s scores read the truth."""

    def __init__(
        self, simulation: Simulation, settings: OutlookSettings, readings: pd.DataFrame, progress: Progress
    ) -> None:
        self._world, self._scenario, self._settings = simulation.world, simulation.settings, settings
        self._window_s, self._readings = simulation.window_s, readings
        self._start = pd.Timestamp(self._world.start)
        stations = simulation.devices.stations
        sites = pd.DataFrame(stations.position, columns=["x_m", "y_m", "height_m"]).assign(device=stations.names)
        if sites.empty:
            raise InputError("learning.forecast needs stations. Set stations.count, or give observations.")
        history = self._world.history(24 * settings.history_days, sites)
        mapped = self._scenario.map.pollutants or POLLUTANTS
        self._names: list[str] = [
            name for name in POLLUTANTS if name in mapped and name in history and history[name].count()
        ]
        # The map is a mean over a window that lies between whole hours, so the hour after the last is needed too.
        reach = max(settings.horizons_h) + 1
        training = ForecastSettings(
            pollutants=tuple(self._names),
            horizons=tuple(range(1, reach + 1)),
            effort=settings.effort,
            members=settings.members,
            seed=self._scenario.seed,
        )
        self._model, self._account = self._train(history, training, progress)
        live = readings[(readings["kind"] == "station") & (readings["time"] > history["time"].max())]
        record = pd.concat([history, live.reindex(columns=history.columns)])
        self._panel = self._model.aligned(panel_of(record, step_h=1))
        self._sites = sites.set_index("device", drop=False).loc[self._panel.devices]
        heard = live.loc[live["time"] > self._time(self._window_s[0]), "device"]
        silent = ~self._sites["device"].isin(heard).to_numpy()
        self._real_time = self._ground_values(silent)
        self.ground = self._real_time[silent].dropna(subset=self._names, how="all")
        """Rows for the mapper, in place of the stations whose own readings of the map's window did not arrive."""

    def _train(
        self, history: pd.DataFrame, training: ForecastSettings, progress: Progress
    ) -> tuple[Forecaster, dict[str, Any] | None]:
        """The model and, if agencies federate it, the account of their rounds."""
        try:
            _, panel = untrained(panel_of(history, step_h=1), training)
        except InputError as error:
            raise InputError(
                f"learning.forecast needs four days of station readings before {self._start:%Y-%m-%d %H:%M}. "
                "Choose a later observations.date."
            ) from error
        if (agencies := self._settings.agencies) is None:
            return fit(panel, training, progress=progress), None
        if agencies > len(panel.devices):
            raise InputError(
                f"learning.forecast.agencies is {agencies}, but each needs a station and there are "
                f"{len(panel.devices)}. Lower it, or raise stations.count."
            )
        # Stations' readings are public in a run, so noise would protect nothing.
        privacy = self._scenario.privacy.model_copy(update={"epsilon": None})
        return fit_federated(panel, training, agencies, privacy, self._settings, progress)

    def _time(self, t_s: float) -> pd.Timestamp:
        return self._start + pd.Timedelta(seconds=t_s)

    def _ground_values(self, silent: np.ndarray) -> pd.DataFrame:
        """A reading for each station over the map's window, from all that has been delivered, with its error."""
        from_s, to_s = self._window_s
        value, lo, hi = (part[:, 0] for part in course(self._model, self._panel, [self._time((from_s + to_s) / 2)]))
        # Forecasts for silent stations err together, and the mapper takes errors to be independent.
        error = (hi - lo) / (2 * Z_90) * np.where(silent, np.sqrt(silent.sum()), 1)[:, None]
        columns = {name: value[:, target] for target, name in enumerate(self._names)}
        columns |= {f"{name}_error": error[:, target] for target, name in enumerate(self._names)}
        lat, lon = self._world.area.projection.to_lat_lon(self._sites["x_m"], self._sites["y_m"])
        rows = self._sites.assign(
            time=self._time(to_s), kind="station", lat=lat, lon=lon, span_s=to_s - from_s, delivered_s=to_s
        )
        return rows.assign(device=rows["device"] + " forecast", **columns).reset_index(drop=True)

    def look_ahead(self, final: ScoredMap, scorer: MapScorer) -> tuple[dict[str, Any], xr.Dataset]:
        """Scores for the summary, and the `final` map at each horizon beside the truth."""
        world, standard, hours = self._world, self._scenario.map.standard, sorted(set(self._settings.horizons_h))
        grid, (from_s, to_s) = world.area.grid(), self._window_s
        middle = self._time((from_s + to_s) / 2)
        ground = course(self._model, self._panel, [middle + ahead * HOUR for ahead in (0, *hours)]).predicted
        air = np.stack([scorer.truth.during(from_s + 3600 * ahead, to_s + 3600 * ahead) for ahead in hours], axis=1)
        sites = self._sites[["x_m", "y_m"]].to_numpy()
        maps = {}
        for target, name in enumerate(self._names):
            if name in final.field:
                memory = pattern_memory(self._panel.values[name], hours)
                maps[name] = carried(final.field[name].to_numpy(), grid, sites, ground[..., target], memory)
        truth = {name: air[POLLUTANTS.index(name)] for name in maps}
        variables = {**maps, **{f"{name}_true": values for name, values in truth.items()}}
        variables |= {"aqi": aqi_index(maps, standard), "aqi_true": aqi_index(truth, standard)}
        times = [self._time(to_s) + ahead * HOUR for ahead in hours]
        field = field_dataset(
            variables, grid, world.area.projection, None, standard, times=times, averaging_min=(to_s - from_s) / 60
        )

        name = final.pollutant
        scores: dict[str, Any] = {"pollutant": name, "stations": len(sites), **self._correction(final, scorer)}
        if self._account:
            scores["federated"] = self._account
        for row, ahead in enumerate(hours if name in maps else ()):
            scores[f"plus_{ahead}h"] = {
                "rmse": rmse_of(maps[name][row], truth[name][row]),
                "persistence": rmse_of(final.field[name].to_numpy(), truth[name][row]),
                "aqi_rmse": rmse_of(variables["aqi"][row], variables["aqi_true"][row]),
                "aqi_persistence": rmse_of(final.field["aqi"].to_numpy(), variables["aqi_true"][row]),
            }
        return scores, field

    def _correction(self, final: ScoredMap, scorer: MapScorer) -> dict[str, Any]:
        """The error of a map from the drones alone, and with the GC-LSTM's ground values as its only help."""
        aerial = self._readings[self._readings["kind"].isin(["uav", "camera"])]
        stations = self._readings[self._readings["kind"] == "station"]
        aerial = pd.concat([aerial, stations.drop(columns=list(POLLUTANTS))], ignore_index=True)  # for their wind
        errors = {}
        for label, rows in (("aerial", aerial), ("corrected", pd.concat([aerial, self._real_time], ignore_index=True))):
            rmse, _, street_rmse = scorer.errors_from(rows, final, self._scenario.map.method)
            errors[label] = {"rmse": rmse, "ground_rmse": street_rmse}
        return errors


def rmse_of(estimate: np.ndarray, truth: np.ndarray) -> float | None:
    return Errors.of(estimate, truth).rmse
