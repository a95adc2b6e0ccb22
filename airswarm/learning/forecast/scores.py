"""How good forecasts were: overall, at peak and off-peak hours, and by station."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from airswarm.environment.aqi import STANDARDS, aqi_index, category_of
from airswarm.environment.species import BUILT_IN

PEAK_HOURS = (7, 8, 9, 17, 18, 19)


def has_index(name: str) -> bool:
    """Whether any AQI standard rates the species `name`."""
    return name in BUILT_IN and BUILT_IN[name].in_aqi


def exceedance_level(name: str, standard: str) -> float:
    """The highest value in the standard's second category, such as an AQI of 100, in the units of `name`.

    It is infinite for a species that the standard does not rate.
    """
    if name == "aqi":
        return STANDARDS[standard].categories[1].upper
    if not has_index(name):
        return np.inf
    values = np.arange(0, 20_000, 0.1 if name != "co" else 1).round(1)
    index = aqi_index({name: values}, standard)
    above = (category_of(index, standard) > 1) & np.isfinite(index)
    return float(values[above.argmax() - 1]) if above.any() else np.inf


def score(
    observed: np.ndarray,
    predicted: np.ndarray,
    devices: Sequence[str],
    peak: np.ndarray | None,
    level: float,
    interval: tuple[np.ndarray, np.ndarray] | None = None,
) -> pd.DataFrame:
    """Score (stations, steps) forecasts where both they and a reading exist. `peak` (steps,) marks the peak hours.

    There is a row for each `subset`: all, peak, off-peak, then each station under `device`. A value above `level`
    is an exceedance.
    """
    scored = np.isfinite(observed) & np.isfinite(predicted)
    observed, predicted = observed.astype(float), predicted.astype(float)
    error, exceeded, warned = predicted - observed, observed > level, predicted > level
    terms = {
        "n": scored,
        "error": error,
        "absolute": np.abs(error),
        "squared": error**2,
        "observed": observed,
        "observed squared": observed**2,
        "within 2": (predicted <= 2 * observed) & (observed <= 2 * predicted),
        "exceedances": exceeded,
        "hits": exceeded & warned,
        "false_alarms": warned & ~exceeded,
        "covered": np.nan if interval is None else (interval[0] <= observed) & (observed <= interval[1]),
    }
    subsets = {"all": np.ones(observed.shape[1], bool)} | ({} if peak is None else {"peak": peak, "off-peak": ~peak})

    def totals(term: np.ndarray | float) -> np.ndarray:
        masked = np.where(scored, term, 0)
        return np.concatenate([np.array(list(subsets.values())) @ masked.sum(axis=0), masked.sum(axis=1)])

    sums = pd.DataFrame({name: totals(term) for name, term in terms.items()})
    n = sums["n"].where(sums["n"] > 0)
    variation = sums["observed squared"] - sums["observed"] ** 2 / n
    table = pd.DataFrame(
        {
            "subset": [*subsets, *["station"] * len(devices)],
            "device": pd.array([*[None] * len(subsets), *devices], dtype="str"),
            "n": sums["n"],
            "rmse": np.sqrt(sums["squared"] / n),
            "mae": sums["absolute"] / n,
            "r2": 1 - sums["squared"] / variation.where(variation > 1e-9 * sums["observed squared"]),
            "bias": sums["error"] / n,
            "fac2": sums["within 2"] / n,
            **sums[["exceedances", "hits", "false_alarms"]],
            "interval_90": sums["covered"] / n,
        }
    )
    return table[table["n"] > 0]


def covariation(values: Mapping[str, np.ndarray]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The covariance and correlation matrices of the quantities, each pair over the cells where both were read."""
    cells = pd.DataFrame({name: readings.ravel() for name, readings in values.items()}).rename_axis(columns="pollutant")
    return cells.cov(), cells.corr()
