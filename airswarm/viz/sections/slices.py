"""Level slices of the truth, the estimate, its error and its uncertainty, side by side."""

from typing import Any

import numpy as np

from airswarm.environment.species import species_in
from airswarm.results.run import Results
from airswarm.viz import page
from airswarm.viz.choices import Choices, Palette, Show
from airswarm.viz.devices import XYZ, Devices
from airswarm.viz.layers import Layer, box_of, is_flat, lead_pollutant, make_layer, shows_in
from airswarm.viz.marks import MARKS, round_ticks, source_rings, unknown_marks
from airswarm.viz.raster import slice_rgb

_ORDER: tuple[Show, ...] = ("truth", "estimate", "error", "uncertainty")
_MOST_HEIGHTS = 4
_MOST_STATIONS = 400


def slices(results: Results, devices: Devices) -> page.Section | None:
    """Tabs by pollutant, then by height."""
    field, lead = results.field, lead_pollutant(results.field)
    box = box_of(field)
    shows = [show for show in _ORDER if show in shows_in(field)]
    overlay = _overlay(results, devices, box)
    heights = _telling_heights(make_layer(field, Choices(shows[0], lead)))
    tabs: dict[str, tuple[str, Palette]] = {
        one.label: (one.name, "official")
        for one in sorted(species_in(field).values(), key=lambda one: one.name != lead)
    }
    if "aqi" in field:
        tabs |= {"AQI": ("aqi", "official"), "AQI, colour-blind": ("aqi", "colour-blind")}
    panes = {}
    for label, (pollutant, palette) in tabs.items():
        shown = [show for show in shows if pollutant != "aqi" or show in ("truth", "estimate")]
        layers = [make_layer(field, Choices(show, pollutant, palette=palette)) for show in shown]
        pixels = 720 if is_flat(field) else 400 if pollutant == lead else 240
        scales = list({layer.scale.title: layer.scale for layer in layers}.values())
        panes[label] = page.tabs(
            {
                f"{round(height, 1 if height < 10 else 0):g} m": page.template(
                    "slices.html",
                    maps={
                        show: page.jpeg_url(slice_rgb(layer, box, "height", height, pixels))
                        for show, layer in zip(shown, layers, strict=True)
                    },
                    scales=scales,
                    unknown=unknown_marks(layers[shown.index("estimate")].known),
                    **overlay,
                )
                for height in heights
            }
        )
    centre = "the origin of the files' own x and y"
    if "origin_lat" in field.attrs:
        centre = f"{field.attrs['origin_lat']:.4f}, {field.attrs['origin_lon']:.4f}"
    note = page.text(f"Seen from above, north up. The axes are metres from {centre}.")
    return page.section("The map" if is_flat(field) else "Height slices", note, page.tabs(panes))


def _telling_heights(layer: Layer) -> np.ndarray:
    """Heights that span the plumes, from the ground, where people breathe."""
    plume = np.cumsum(np.clip(layer.prominence, 0, 1).sum(axis=(1, 2)) + 1e-6)
    levels = np.searchsorted(plume / plume[-1], np.linspace(0, 0.92, _MOST_HEIGHTS))
    return layer.grid.z[np.unique(levels)]


def _overlay(results: Results, devices: Devices, box: np.ndarray) -> dict[str, Any]:
    """Ticks and marks, in the units of a drawing whose longer side is 100, with y downwards."""
    per_m = 100 / np.ptp(box[:2], axis=1).max()

    def drawn(points: Any) -> list[Any]:
        return ((np.asarray(points, float)[..., :2] - [box[0, 0], box[1, 1]]) * [per_m, -per_m]).round(2).tolist()

    last = devices.at(np.inf)
    stations = last.loc[last["kind"] == "station", XYZ].head(_MOST_STATIONS)
    true = np.reshape([[source["x_m"], source["y_m"]] for source in results.scene.get("sources", [])], (-1, 2))
    ticks = [round_ticks(low, high, 4) for low, high in box[:2]]
    present = {"station": len(stations), "found": len(results.sources), "true": len(true)}
    glyphs = {"true": "+", "found": "▼", "station": "■"}
    return {
        "size": (np.ptp(box[:2], axis=1) * per_m).round(2).tolist(),
        "x_ticks": {f"{at:,g}": drawn([at, 0])[0] for at in ticks[0]},
        "y_ticks": {f"{at:,g}": drawn([0, at])[1] for at in ticks[1]},
        "stations": drawn(stations),
        "true_sources": drawn(true),
        "found": drawn(results.sources.reindex(columns=XYZ)),
        "rings": drawn(source_rings(results.sources)[:, ::2]),
        "colours": {name: mark.colour for name, mark in MARKS.items()},
        "marks": [MARKS[name]._replace(glyph=glyphs[name]) for name, there in present.items() if there],
    }
