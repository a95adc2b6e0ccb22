"""Replaying the test period: each forecast made from what was known at its issue time, then scored."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from airswarm.learning.forecast.design import Design
from airswarm.learning.forecast.model import Forecasts
from airswarm.learning.forecast.panel import Panel, last_reading, later
from airswarm.learning.forecast.scores import PEAK_HOURS, score
from airswarm.learning.forecast.tables import long_table


def backtest(
    panel: Panel,
    design: Design,
    start: int,
    forecasts: Forecasts,
    rivals: Mapping[str, np.ndarray],
    levels: Mapping[str, float],
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The table of `forecasts` issued from step `start` on, and the scores of every model on those same rows."""
    readings = [panel.values[name] for name in design.targets]
    observed = np.stack([later(values[:, start:], design.leads) for values in readings], axis=2)
    last = np.stack([last_reading(values)[:, start:] for values in readings], axis=2)[..., None]
    others = {"persistence": np.where(np.isnan(forecasts.predicted), np.nan, last), **rivals}
    table = long_table(panel, design, start, {**forecasts._asdict(), "observed": observed, **others}, within=True)

    at_peak = panel.times(ahead=max(design.leads)).hour.isin(PEAK_HOURS)
    scores = []
    for target, horizon in np.ndindex(*observed.shape[2:]):
        name, lead, part = design.targets[target], design.leads[horizon], np.s_[..., target, horizon]
        peak = at_peak[start + lead : panel.steps + lead] if panel.step_h <= 3 else None
        for model, predicted in {"gclstm": forecasts.predicted, **others}.items():
            interval = (forecasts.lo[part], forecasts.hi[part]) if model == "gclstm" else None
            scored = score(observed[part], predicted[part], panel.devices, peak, levels[name], interval)
            labels = {"model": model, "pollutant": name, "horizon_h": design.horizons_h[horizon]}
            scores.append(scored.assign(**labels)[[*labels, *scored]])
    return table, pd.concat(scores, ignore_index=True)
