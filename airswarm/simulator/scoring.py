"""Maps made from the delivered readings, and their errors against the truth."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from airswarm.environment.aqi import aqi_index, category_of
from airswarm.environment.fieldfile import field_dataset
from airswarm.environment.pollutants import POLLUTANTS
from airswarm.environment.truth.world import World
from airswarm.learning.accuracy import root_mean_square
from airswarm.learning.mapping.estimate import Estimate
from airswarm.learning.mapping.fit import fit_map
from airswarm.learning.mapping.scores import match_sources
from airswarm.learning.mapping.settings import MapSettings
from airswarm.learning.mapping.volume import grid_bounds, map_volume
from airswarm.progress import Progress, silent
from airswarm.scenarios.schema import Scenario
from airswarm.streams import stream

INTERVAL_VOXELS = 5000


@dataclass(frozen=True, eq=False)
class ScoredMap:
    """The map at `t_s`, from what had been delivered by then, with the truth beside it in `field`."""

    t_s: float
    field: xr.Dataset
    sources: pd.DataFrame
    estimate: Estimate
    """Of the leading pollutant."""

    @property
    def pollutant(self) -> str:
        return self.estimate.job.pollutant

    def rmse(self, name: str | None = None) -> float | None:
        name = name or self.pollutant
        return rmse_of(self.field[name].to_numpy(), self.field[f"{name}_true"].to_numpy())


def map_at(
    t_s: float,
    readings: pd.DataFrame,
    world: World,
    settings: MapSettings,
    seed: int,
    earlier: Estimate | None = None,
    progress: Progress = silent,
) -> ScoredMap:
    grid, projection = world.area.grid(), world.area.projection
    from_s = max(0.0, t_s - 60 * settings.window_min)
    window = (
        pd.Timestamp(world.start) + pd.Timedelta(seconds=from_s),
        pd.Timestamp(world.start) + pd.Timedelta(seconds=t_s),
    )
    mapped = map_volume(
        readings[readings["delivered_s"] <= t_s], grid, projection, window, settings, seed, progress, earlier
    )
    air = world.air.mean(from_s, t_s, grid)
    truth: dict[str, np.ndarray] = {
        name: air[POLLUTANTS.index(name)] for name in POLLUTANTS if name in mapped.estimates
    }
    variables = {
        f"{name}_true": values for name, values in {**truth, "aqi": aqi_index(truth, settings.standard)}.items()
    }
    field = mapped.field.assign(field_dataset(variables, grid, projection, window, settings.standard)[list(variables)])
    return ScoredMap(t_s, field, mapped.sources, next(iter(mapped.estimates.values())))


def checkpoints(
    readings: pd.DataFrame, world: World, scenario: Scenario, end_s: float, progress: Progress
) -> list[ScoredMap]:
    """Quick maps of the leading pollutant at even times before `end_s`, each starting from the one before."""
    leading = min(scenario.map.pollutants or POLLUTANTS, key=POLLUTANTS.index)
    quick = scenario.map.model_copy(update={"effort": "low", "pollutants": (leading,)})
    maps: list[ScoredMap] = []
    for t_s in np.linspace(0, end_s, scenario.scoring.checkpoints + 2)[1:-1].round():
        progress("Mapping along the way", t_s / end_s)
        maps.append(map_at(float(t_s), readings, world, quick, scenario.seed, maps[-1].estimate if maps else None))
    return maps


def frames_of(maps: list[ScoredMap], world: World, settings: MapSettings) -> xr.Dataset:
    """The leading pollutant of every map, along time."""
    name = maps[0].pollutant
    variables = {key: np.stack([m.field[key] for m in maps]) for key in (name, f"{name}_sd", f"{name}_true", "known")}
    for suffix in ("", "_true"):
        variables[f"aqi{suffix}"] = aqi_index({name: variables[name + suffix]}, settings.standard)
    times = pd.Timestamp(world.start) + pd.to_timedelta([m.t_s for m in maps], unit="s")
    area = world.area
    averaging_min = maps[-1].field.attrs["averaging_min"]
    return field_dataset(
        variables, area.grid(), area.projection, None, settings.standard, times=times, averaging_min=averaging_min
    )


def map_scores(final: ScoredMap, readings: pd.DataFrame, world: World, scenario: Scenario) -> dict[str, Any]:
    """Every voxel counts, also those that no reading supports. A score is None if nothing was delivered."""
    settings, field, name = scenario.map, final.field, final.pollutant
    grid = world.area.grid()
    points, truth = grid.points(), field[f"{name}_true"].to_numpy().ravel()
    rmse = final.rmse()

    def baseline(method: str) -> float | None:
        if method == settings.method:
            return rmse
        other = settings.model_copy(update={"method": method})
        fitted = fit_map(readings, name, final.estimate.job.window, other, scenario.seed, grid_bounds(grid))
        return rmse_of(fitted.mean(points), truth)

    tried = stream(scenario.seed, "scored voxels").permutation(len(points))[:INTERVAL_VOXELS]
    _, _, low, high = final.estimate.predict(points[tried])
    categories = [category_of(field[key].to_numpy(), settings.standard) for key in ("aqi", "aqi_true")]
    return {
        "method": settings.method,
        "pollutant": name,
        "standard": settings.standard,
        "window_min": field.attrs["averaging_min"],
        "rmse": rmse,
        "aqi_rmse": final.rmse("aqi"),
        "category_accuracy": None if rmse is None else float(np.mean(categories[0] == categories[1])),
        "interval_90": None if rmse is None else float(np.mean((low <= truth[tried]) & (truth[tried] <= high))),
        "baselines": {method: baseline(method) for method in scenario.scoring.baselines},
        "pollutants": {other: final.rmse(other) for other in POLLUTANTS if other in field},
    }


def source_scores(maps: list[ScoredMap], world: World) -> dict[str, Any]:
    """Stacks and leaks that were on during the last map's window, against those that it found.

    A source is detected at the first map from which all later ones have it, so times are as fine as the checkpoints.
    """
    from_s = maps[-1].t_s - 60 * maps[-1].field.attrs["averaging_min"]
    true = world.sources[(world.sources["end_s"] > from_s) & (world.sources["start_s"] < maps[-1].t_s)]
    matches = [match_sources(scored.sources, true, world.areas) for scored in maps]
    held = np.logical_and.accumulate([np.isfinite(match.errors_m) for match in reversed(matches)])[::-1]
    first_s = np.array([scored.t_s for scored in maps])[held.argmax(axis=0)]
    delays_s = np.maximum(first_s - true["start_s"].to_numpy(float), 0)[held[-1]]
    return {
        "true": len(true),
        "found": matches[-1].found,
        "false_alarms": matches[-1].false_alarms,
        "location_error_m": matches[-1].median_error_m,
        "detection_min": float(np.median(delays_s) / 60) if delays_s.size else None,
    }


def rmse_of(estimate: np.ndarray, truth: np.ndarray) -> float | None:
    error = root_mean_square(estimate - truth)
    return error if np.isfinite(error) else None
