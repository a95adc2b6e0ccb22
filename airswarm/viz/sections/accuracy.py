"""The map beside its baselines, and the sources that it found."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from airswarm.environment.pollutants import LABELS
from airswarm.results.run import Results
from airswarm.viz import page
from airswarm.viz.charts import ACCENT, BASELINE, chart
from airswarm.viz.page import number
from airswarm.viz.sections.answers import method_name, part
from airswarm.wording import counted

_INTERVAL = "Truth inside the 90% interval"


def bars(values: dict[str, float], unit: str, strong: str | None = None) -> Figure | None:
    """Labelled level bars; with `strong`, all but that one are grey."""
    if not values:
        return None
    with chart(size=(5, 0.75 + 0.42 * len(values))) as (figure, axes):
        colours = [ACCENT if strong in (None, name) else BASELINE for name in values]
        drawn = axes.barh(list(values), list(values.values()), height=0.66, color=colours)
        axes.bar_label(drawn, [number(value) for value in values.values()], padding=4)
        axes.set(xlabel=unit, xmargin=0.14, yinverted=True)
        axes.tick_params(left=False)
        axes.grid(False)
    return figure


def accuracy(results: Results) -> page.Section | None:
    summary = results.summary
    scores = part(summary, "map")
    method, name = scores.get("method", "this map"), LABELS.get(scores.get("pollutant", "pm25"))
    # With no source, as in every long record of stations, the default method has fitted no plumes.
    own = "this map" if method == "plume" and results.sources.empty else method_name(method)
    blocks = [page.tabs({LABELS[p]: _held_out(summary, p, method, own) for p in part(summary, "validation")})]
    if "rmse" in scores:
        errors = {method_name(key): rmse for key, rmse in part(scores, "baselines").items() if key != method}
        ranked = dict(sorted((errors | {own: scores["rmse"]}).items(), key=lambda item: item[1]))
        measures = {
            "Right AQI category": number(scores.get("category_accuracy"), ".1%"),
            "RMSE of the AQI": number(scores.get("aqi_rmse")),
            _INTERVAL: number(scores.get("interval_90"), ".1%"),
        }
        measures |= {f"RMSE of {LABELS[key]}, µg/m³": number(rmse) for key, rmse in part(scores, "pollutants").items()}
        caption = "Every method gets the same readings and is scored against the true field. Lower is better."
        drawn = bars(ranked, "RMSE, µg/m³", own)
        others = pd.DataFrame(measures.items(), columns=["Measure", "This map"])
        blocks.append(
            page.columns(page.figure(drawn, f"{name} error by method", caption), page.table(others, "Other scores"))
        )
    return page.section("Accuracy", *blocks)


def _held_out(summary: dict[str, Any], pollutant: str, method: str, own: str) -> page.Block:
    """`own` is the label of `method`, which made the map."""
    scores = part(summary, "validation", pollutant)
    table = pd.DataFrame.from_dict(scores, orient="index").reindex(columns=["rmse", "mae", "interval_90"]).astype(float)
    table = table.dropna(subset="rmse").sort_values("rmse")
    ours = np.flatnonzero(table.index == method).tolist()
    table = table.rename(index={method: own}).rename(index=method_name).rename_axis("Method").reset_index()
    table.columns = pd.Index(["Method", "RMSE", "MAE", _INTERVAL])
    caption = "Whole flights or stations were left out in turn and predicted from the rest. Errors are in µg/m³."
    drawn = bars(dict(zip(table["Method"], table["RMSE"], strict=True)), "RMSE, µg/m³", own)
    return page.columns(
        page.figure(drawn, f"{LABELS[pollutant]} error on held-out readings"),
        page.table(table, caption=caption, formats={_INTERVAL: ".0%"}, strong=ours),
    )


def sources(results: Results) -> page.Section | None:
    found, scores = results.sources, part(results.summary, "sources")
    true = pd.DataFrame(results.scene.get("sources", []), columns=["name", "x_m", "y_m", "height_m", "rate_g_s"])
    true.columns = pd.Index(["Name", "East, m", "North, m", "Height, m", "Rate, g/s"])
    verdict = ""
    if scores.get("true"):
        verdict = f"Found {scores.get('found', 0)} of {scores['true']}, "
        verdict += f"with {counted(scores.get('false_alarms', 0), 'false alarm')}."
        if "detection_min" in scores:
            verdict += f" The median time to detection was {scores['detection_min']:.0f} minutes."
    caption = "± is one standard deviation. East and north are from the centre of the map."
    return page.section(
        "Sources",
        page.text(verdict),
        page.table(_with_spread(found), "Found by the map", caption) if len(found) else None,
        page.table(true, "True sources", formats=dict.fromkeys(true.columns[1:4], ",.0f")),
    )


def _with_spread(found: pd.DataFrame) -> pd.DataFrame:
    found = found.sort_values("rate_g_s", ascending=False)
    shown = pd.DataFrame(index=found.index)
    if "pollutant" in found:
        shown["Pollutant"] = found["pollutant"].map(lambda name: LABELS.get(name, name))
    for title, (value, spread, spec) in {
        "East, m": ("x_m", "x_sd_m", "z,.0f"),
        "North, m": ("y_m", "y_sd_m", "z,.0f"),
        "Height, m": ("height_m", "height_sd_m", ",.0f"),
        "Rate, g/s": ("rate_g_s", "rate_sd_g_s", ""),
    }.items():
        pairs = found.reindex(columns=[value, spread]).to_numpy(float)
        shown[title] = [f"{number(mean, spec)} ± {number(sd, spec)}" for mean, sd in pairs]
    if "radius_m" in found and found["radius_m"].any():
        shown["Radius, m"] = [number(radius_m, ",.0f") if radius_m else "a point" for radius_m in found["radius_m"]]
    if "lat" in found:
        shown["Latitude, longitude"] = [f"{lat:.5f}, {lon:.5f}" for lat, lon in found[["lat", "lon"]].to_numpy()]
    return shown
