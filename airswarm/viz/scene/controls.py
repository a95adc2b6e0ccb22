"""The window's column of buttons and sliders."""

from typing import get_args

import numpy as np
import xarray as xr

from airswarm.environment.aqi import STANDARDS
from airswarm.viz.choices import Choices, Palette
from airswarm.viz.layers import box_of, is_flat, quantities_in, quantity_of, shows_in
from airswarm.viz.raster import AXES
from airswarm.viz.scene.panel import Panel

SLIDER = "slider"


def draw_controls(panel: Panel, field: xr.Dataset, choices: Choices, minutes: float, playing: bool) -> None:
    """Offer what `field` holds. The panel remembers where each control is."""
    panel.open_controls()
    panel.buttons("show", "Show", {show: show for show in shows_in(field)}, choices.show)
    panel.buttons("pollutant", "Pollutant", quantities_in(field), quantity_of(field, choices))
    if "aqi" in field:
        standard = choices.standard or field.attrs["aqi_standard"]
        panel.buttons("standard", "AQI standard", {name: name for name in STANDARDS}, standard)
        panel.buttons("palette", "AQI colours", {name: name for name in get_args(Palette)}, choices.palette)

    minute = minutes if choices.minute is None else choices.minute
    modes = {"map": "whole map", "play": "pause" if playing else "play"}
    mode = "play" if playing else "map" if choices.minute is None else None
    panel.buttons("time", f"Minute {minute:.0f} of {minutes:.0f}", modes, mode)
    panel.slider(("time", SLIDER), minute / (minutes or 1))
    if not is_flat(field):
        axis, at_m = choices.slices[-1] if choices.slices else (None, 0)
        heading = f"Slice at {axis} = {at_m:,.0f} m" if axis else "Slice"
        panel.buttons("slice", heading, {None: "none"} | {name: name for name in AXES}, axis)
        if axis:
            panel.slider(("slice", SLIDER), float(np.interp(at_m, box_of(field)[AXES.index(axis)], [0, 1])))
    panel.hints("Drag to turn, scroll to zoom.", "h resets the view, q quits.")
