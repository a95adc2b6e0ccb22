"""What the stations' forecast did for a run: the map hours ahead, and the map of now."""

from typing import Any

import pandas as pd

from airswarm.environment.pollutants import LABELS
from airswarm.viz import page
from airswarm.viz.charts import ACCENT, BASELINE, chart
from airswarm.viz.sections.answers import part
from airswarm.wording import counted

_AHEAD = {
    "rmse": "RMSE, µg/m³",
    "persistence": "If unchanged",
    "aqi_rmse": "RMSE of the AQI",
    "aqi_persistence": "AQI if unchanged",
}
_MAPS = {"aerial": "Drones alone", "corrected": "Drones and the forecast"}


def outlook(summary: dict[str, Any]) -> page.Section | None:
    scores = part(summary, "forecast")
    if not scores:
        return None
    name = LABELS[scores["pollutant"]]
    now = pd.DataFrame(
        [(label, scores[key]["rmse"], scores[key]["ground_rmse"]) for key, label in _MAPS.items()],
        columns=["Map made from", "RMSE, µg/m³", "At the ground"],
    )
    return page.section(
        "Forecast",
        page.text(
            f"A GC-LSTM learned from the past readings of {counted(scores['stations'], 'station')}. It carries the "
            "map hours ahead, into outlook.nc, and gives ground values that correct the drones' map."
        ),
        _ahead({int(key[5:-1]): errors for key, errors in scores.items() if key.startswith("plus_")}, name),
        page.table(now, f"{name} error of the present map", "Neither map gets the stations' readings directly."),
    )


def _ahead(by_hours: dict[int, dict[str, float]], name: str) -> page.Block:
    if not by_hours:
        return None
    errors = pd.DataFrame.from_dict(by_hours, orient="index").astype(float)
    with chart() as (figure, axes):
        axes.plot(errors["rmse"], "o-", color=ACCENT, label="forecast", zorder=3)
        axes.plot(errors["persistence"], "o-", color=BASELINE, label="the map unchanged")
        axes.set(xlabel="Hours ahead", ylabel="RMSE, µg/m³", xticks=errors.index)
        axes.margins(y=0.5)
        axes.set_ylim(bottom=0)
        figure.legend(loc="outside upper left", ncols=2)
    table = errors.rename(columns=_AHEAD).rename_axis("Hours ahead").reset_index()
    return page.columns(
        page.figure(figure, f"{name} error of the map ahead"),
        page.table(table, caption="Scored against the true air at that hour."),
    )
