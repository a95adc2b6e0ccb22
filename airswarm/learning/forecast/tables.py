"""Forecasts as long tables: a row for each time, station, pollutant and horizon."""

import math
from collections.abc import Mapping

import numpy as np
import pandas as pd

from airswarm.environment.aqi import STANDARDS, aqi_index, category_of
from airswarm.learning.forecast.design import Design
from airswarm.learning.forecast.panel import Panel
from airswarm.learning.forecast.scores import has_index

DECIMALS = 2
"""Or more, for a species whose typical value is under 1."""


def long_table(
    panel: Panel, design: Design, start: int, columns: Mapping[str, np.ndarray], within: bool = False
) -> pd.DataFrame:
    """Rows for the `columns` (stations, issue steps from `start`, targets, horizons) that have a `predicted` value.

    They are ordered by issue time. `within` leaves out times past the panel's end.
    """
    issued = np.isfinite(columns["predicted"])
    due = start + np.arange(issued.shape[1])[:, None] + design.leads
    if within:
        issued &= due[:, None] < panel.steps
    decimals = max(DECIMALS, *(DECIMALS - math.floor(math.log10(design.typical[name])) for name in design.targets))
    step, station, target, horizon = np.nonzero(issued.swapaxes(0, 1))
    return pd.DataFrame(
        {
            "time": panel.times(ahead=max(design.leads))[due[step, horizon]],
            "device": pd.array(panel.devices, dtype="str")[station],
            "pollutant": pd.array(design.targets, dtype="str")[target],
            "horizon_h": np.array(design.horizons_h)[horizon],
            **{
                name: values[station, step, target, horizon].astype(float).round(decimals)
                for name, values in columns.items()
            },
        }
    )


def with_aqi(forecast: pd.DataFrame, standard: str) -> pd.DataFrame:
    """Add each station's `aqi` and `category` at each time: its predicted index, else its worst pollutant's."""
    if forecast.empty:
        return forecast.assign(aqi=np.nan, category="")
    keys = ["horizon_h", "device"]
    wide = forecast.pivot(index=keys, columns="pollutant", values="predicted")
    index = aqi_index({name: wide[name].to_numpy() for name in wide if has_index(name)}, standard)
    index = np.broadcast_to(index, len(wide))
    if "aqi" in wide:
        index = np.where(wide["aqi"].isna(), index, wide["aqi"].round())
    names = np.array([category.name for category in STANDARDS[standard].categories], object)
    category = np.where(np.isnan(index), np.array(None), names[category_of(index, standard)])
    return forecast.join(pd.DataFrame({"aqi": index, "category": category}, wide.index), on=keys)
