"""What the built-in studies measure on photos and on real stations, outside any run."""

from typing import Any

import pandas as pd

from airswarm.environment.projection import Projection
from airswarm.environment.species import BUILT_IN
from airswarm.experiments.studies.simulated import JOINT, correlation_rows
from airswarm.experiments.trials import Row
from airswarm.learning.forecast.result import ForecastResult
from airswarm.learning.forecast.settings import MODEL_LABELS, ForecastJob
from airswarm.learning.threads import one_thread
from airswarm.progress import silent

CENTRAL_KM = 15
AGENCIES = 3


def vision_models(readings: None, seed: int, size: str | list[int]) -> list[Row]:
    """A row for each `model`. `size` is quick, full, or the numbers of training cities, test cities and epochs."""
    from airswarm.simulator.vision_models import FULL, QUICK, Size, compare_models

    with one_thread():
        table = compare_models({"quick": QUICK, "full": FULL}[size] if isinstance(size, str) else Size(*size), seed)
    return table.to_dict("records")


def forecasters(readings: pd.DataFrame, seed: int, **options: Any) -> list[Row]:
    """The `rmse` of each `model` for each of the `hours` ahead. `options` are those of `airswarm.forecast`."""
    errors = _forecast(readings, seed=seed, **options).rmse().stack()
    return [{"model": MODEL_LABELS[model], "hours": f"{h:g}", "rmse": rmse} for (model, h), rmse in errors.items()]


def joint_forecast(readings: pd.DataFrame, seed: int, since: str | None = None, **options: Any) -> list[Row]:
    """Four pollutants an hour ahead: scores by `pollutant`; PM2.5's by `subset` of hours or stations; correlations."""
    used = readings if since is None else readings[readings["time"] >= since]
    scores = _forecast(used, pollutants=JOINT, horizons=1, seed=seed, **options).scores
    keys = ["pollutant", "subset", "device"]
    persistence = scores.query("model == 'persistence'")[[*keys, "rmse"]].rename(columns={"rmse": "persistence"})
    scores = scores.query("model == 'gclstm'").merge(persistence, on=keys)
    overall = scores.query("subset == 'all'").assign(
        pollutant=lambda rows: rows["pollutant"].map(lambda name: BUILT_IN[name].label)
    )

    fine = scores.query("pollutant == 'pm25' and subset != 'all'")
    group = fine["subset"].where(fine["subset"] != "station", fine["device"].map(_regions(used))).str.capitalize()
    squares = fine[["rmse", "persistence"]].pow(2).mul(fine["n"], axis=0).groupby(group, sort=False).sum()
    pooled = squares.div(fine["n"].groupby(group, sort=False).sum(), axis=0).pow(0.5).add_prefix("pm25_")
    return [
        *overall[["pollutant", "rmse", "mae", "r2", "persistence"]].to_dict("records"),
        *pooled.rename_axis("subset").reset_index().to_dict("records"),
        *correlation_rows(readings),
    ]


def _forecast(readings: pd.DataFrame, federated: bool = False, **options: Any) -> ForecastResult:
    """A study must repeat, so even its privacy noise comes from its seed."""
    from airswarm.learning.forecast.pipeline import run_forecast  # torch is slow to import

    job = ForecastJob.from_options({"agencies": AGENCIES if federated else None, **options, "secret_noise": False})
    with one_thread():
        return run_forecast(readings, job, None, silent)[0]


def _regions(readings: pd.DataFrame) -> pd.Series:
    """Each station's region, by its distance from the network's median place."""
    places = readings.groupby("device")[["lat", "lon"]].median()
    x_m, y_m = Projection(*places.median()).to_xy(places["lat"], places["lon"])
    return pd.Series(x_m**2 + y_m**2 <= (1000 * CENTRAL_KM) ** 2, places.index).map({True: "central", False: "outer"})
