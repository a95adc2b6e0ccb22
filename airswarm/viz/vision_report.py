"""The page that `vision train` writes."""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from airswarm.learning.vision.features import FEATURES, feature_strip
from airswarm.learning.vision.photos import load_photo
from airswarm.results.summaries.vision import PhotoFederation, VisionSummary
from airswarm.viz import page
from airswarm.viz.charts import ACCENT, BASELINE, chart

_SAMPLES = 4
_MOST_SKIPPED = 200


def vision_page(summary: VisionSummary, validation: pd.DataFrame, paths: list[Path]) -> str:
    """`paths` are the photos of the rows of `validation`."""
    label, group, scores = summary.label, summary.group, summary.validation
    name, unit = ("AQI", "AQI") if label == "aqi" else ("PM2.5", "µg/m³")
    held_out = f"Each {group} held out whole" if group else "Random photos held out"
    rows = {
        held_out: scores,
        "Random photos held out": summary.random_split,
        "Always the mean label": summary.mean_baseline,
    }
    columns = {"index": "Test", "rmse": "RMSE", "mae": "MAE", "category_accuracy": "Right category"}
    table = pd.DataFrame(rows).T.reset_index().rename(columns=columns)
    flatters = "A random split flatters: photos of one day are near copies with one label, and it trains on some."
    values = validation[label].to_numpy()
    samples = np.argsort(values)[np.linspace(0, len(values) - 1, _SAMPLES).astype(int)]
    captions = [
        f"{row['file']}: {name} {row[label]:.0f}, predicted {row['predicted']:.0f}"
        for _, row in validation.iloc[samples].iterrows()
    ]
    return page.render_page(
        "Air quality from photos",
        page.headlines(
            page.Headline("Error (RMSE)", page.number(scores.rmse), unit, held_out),
            page.Headline("Without photos", page.number(summary.mean_baseline.rmse), unit, "Always the mean label"),
            page.Headline("Right category", f"{scores.category_accuracy:.0%}", "", "Of six"),
        ),
        None if group else page.notice(f"{flatters} Pass --group with the column that names the day or the flight."),
        page.section(
            "Validation",
            page.columns(
                page.figure(_scatter(values, validation["predicted"], name), "Predicted against labelled", held_out),
                page.table(table, caption=flatters, formats={"Right category": ".0%"}, strong=[0]),
            ),
            page.text(
                f"{summary.unfamiliar:.0%} of the held-out photos were unlike those trained on. Such photos, as many "
                "from a new site are, fall back on the mean label within a wide interval, here and in predictions."
            ),
        ),
        page.section("Federation", _federation(summary.federation)),
        page.section(
            "Photos",
            page.text(f"From the cleanest to the haziest, each followed by its features: {', '.join(FEATURES)}."),
            *(
                page.pixels(feature_strip(load_photo(paths[row])), caption=caption)
                for row, caption in zip(samples, captions, strict=True)
            ),
        ),
        page.section("Left out", page.bullets(summary.skipped[:_MOST_SKIPPED])),
        subtitle=f"{summary.photos:,} photos labelled with {name}",
    )


def _federation(facts: PhotoFederation | None) -> page.Block:
    if not facts:
        return None
    return page.text(
        f"{facts.owners} owners, one for each {facts.by}, would send {facts.bytes / 1e6:.0f} MB in "
        f"{facts.rounds} rounds. Under secure aggregation the server sees only sums over them. Encryption was "
        "simulated, as they shared one process, and no noise was added, so there is no differential privacy. "
        "The part of the model that recognises a site comes from that site's photos alone. The validation pools "
        "their labels and predictions, and this page shows some of their photos."
    )


def _scatter(labels: np.ndarray, predicted: pd.Series, name: str) -> Figure:
    with chart() as (figure, axes):
        axes.axline((0, 0), slope=1, color=BASELINE, linewidth=1)
        axes.scatter(labels, predicted, 12, ACCENT, alpha=0.4, linewidths=0, rasterized=True)
        top = 1.05 * max(labels.max(), predicted.max(), 1)
        axes.set(xlabel=f"Labelled {name}", ylabel="Predicted", xlim=(0, top), ylim=(0, top))
    return figure
