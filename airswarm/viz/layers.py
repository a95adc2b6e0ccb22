"""One quantity of the air, ready to draw: its values, colours, and how much each voxel stands out."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import get_args

import numpy as np
import xarray as xr

from airswarm.environment.aqi import aqi_index
from airswarm.environment.aqi.index import standard_named
from airswarm.environment.area import Grid
from airswarm.environment.fieldfile import field_grid
from airswarm.environment.pollutants import LABELS, POLLUTANTS
from airswarm.errors import InputError, suggest
from airswarm.results.run import Results
from airswarm.viz import scales
from airswarm.viz.choices import Choices, Palette, Show
from airswarm.viz.devices import devices_of

_LEAST_PLUME = 0.35  # of the background; haze has patches of its own below that


@dataclass(frozen=True, eq=False)
class Layer:
    """Arrays are (height, y, x)."""

    grid: Grid
    values: np.ndarray
    prominence: np.ndarray
    """Drawn in 3D from 0, barely, to 1 and over, solid; negative where the air is see-through."""
    known: np.ndarray
    scale: scales.Scale
    title: str
    hidden: str
    """A sentence saying which air is see-through."""
    even: bool
    """No plume stands out, so a picture paints the air on the ground and walls, lest even haze look like clean air."""


def pollutants_in(air: xr.Dataset) -> list[str]:
    return [name for name in POLLUTANTS if name in air]


def shows_in(air: xr.Dataset) -> list[Show]:
    """What these results can show: a map of real readings has no truth."""
    endings = {str(name).partition("_")[2] for name in air.data_vars}
    needs: dict[Show, str] = {"estimate": "", "truth": "true", "error": "true", "uncertainty": "sd"}
    return [show for show, ending in needs.items() if ending in endings]


def is_flat(air: xr.Dataset) -> bool:
    """Whether the map is one layer, or a film of air at street level: either is best seen from above."""
    width_m, length_m, height_m = np.ptp(box_of(air), axis=1)
    return air.sizes["height"] == 1 or (air.sizes["height"] == 2 and bool(height_m < 0.02 * max(width_m, length_m)))


def box_of(air: xr.Dataset) -> np.ndarray:
    """(3, 2) the outer faces of the voxels along x, y and height, from the ground up."""
    centres = [air[axis].to_numpy() for axis in ("x", "y", "height")]
    halves = [np.ptp(along) / max(len(along) - 1, 1) / 2 or 1.0 for along in centres]
    box = np.array([[along[0] - half, along[-1] + half] for along, half in zip(centres, halves, strict=True)])
    box[2, 0] = 0
    return box


def check_choices(results: Results, choices: Choices) -> None:
    """Refuse what these results cannot show."""
    field = results.field
    offers: dict[str, tuple[str, Sequence[str]]] = {
        "show": (choices.show, shows_in(field)),
        "pollutant": (choices.pollutant, ["aqi", *pollutants_in(field)]),
        "palette": (choices.palette, get_args(Palette)),
    }
    for option, (chosen, valid) in offers.items():
        if chosen not in valid:
            raise InputError(f"--{option}: these results have no '{chosen}'. {suggest(chosen, valid)}")
    standard_named(choices.standard or field.attrs["aqi_standard"])
    if choices.minute is not None and not 0 <= choices.minute <= (last := devices_of(results).duration_s / 60):
        raise InputError(f"--minute {choices.minute:g} is outside these results. Give 0 to {last:g}.")
    limits = dict(zip(("x", "y", "height"), box_of(field), strict=True))
    for axis, at_m in choices.slices:
        if axis not in limits:
            raise InputError(f"--slice: there is no axis '{axis}'. {suggest(axis, limits)}")
        if not limits[axis][0] <= at_m <= limits[axis][1]:
            low, high = limits[axis]
            raise InputError(f"--slice {axis}={at_m:g} is outside the map. Give {low:.0f} to {high:.0f} metres.")


def make_layer(field: xr.Dataset, choices: Choices, frame: xr.Dataset | None = None) -> Layer:
    """The chosen quantity of `frame`, or of `field` itself.

    Colours and opacity always come from `field`, and the estimate and the truth share them, so that two pictures of
    one result can be compared.
    """
    air = field if frame is None else frame
    lead = lead_pollutant(field) if choices.pollutant == "aqi" else choices.pollutant
    return (_pollution if choices.show in ("estimate", "truth") else _doubt)(field, air, lead, choices)


def _pollution(field: xr.Dataset, air: xr.Dataset, lead: str, choices: Choices) -> Layer:
    ending = "_true" if choices.show == "truth" else ""
    standard = choices.standard or field.attrs["aqi_standard"]
    pooled = np.stack([field[key].to_numpy() for key in (lead, f"{lead}_true") if key in field])
    whole, concentration = field[lead + ending].to_numpy(), air[lead + ending].to_numpy()
    if choices.pollutant == "aqi":
        name, values, scale = "AQI", _index(air, ending, standard), scales.index_scale(standard, choices.palette)
    else:
        name, values = LABELS[lead], concentration
        scale = scales.concentration_scale(lead, standard, choices.palette, *_span(pooled))

    floor, peak = _plume_range(pooled)
    prominence = _prominence(_over_background(concentration), floor, peak)
    usual = _quantile(values[0], 0.5)
    category = f", {scale.names[int(scale.band(np.array(usual)))]}" if scale.names else ""
    margin = f"{LABELS[lead]} up to {floor:.{1 if floor < 3 else 0}f} µg/m³ above it"
    hidden = f"See-through: the background ({name} {usual:.0f}{category}) and {margin}."
    if even := bool(_over_background(whole).max() < max(2 * floor, _LEAST_PLUME * _quantile(whole, 0.5))):
        prominence[:], hidden = -1, "No plume stands out. The ground and the walls show the air beside them."

    known = np.isfinite(values)
    if choices.show == "estimate" and "known" in air:
        known &= air["known"].to_numpy() > 0
    title = f"{'True' if ending else 'Estimated'} {name}"
    return Layer(field_grid(air)[0], np.nan_to_num(values), prominence, known, scale, title, hidden, even)


def _doubt(field: xr.Dataset, air: xr.Dataset, lead: str, choices: Choices) -> Layer:
    if choices.show == "error":
        whole, values = (source[lead].to_numpy() - source[f"{lead}_true"].to_numpy() for source in (field, air))
        scale = scales.error_scale("Estimate minus truth, µg/m³", _quantile(np.abs(whole), 0.999))
        floor = scale.edges[scale.edges > 0][0]
    else:
        whole, values = (source[f"{lead}_sd"].to_numpy() for source in (field, air))
        scale = scales.amount_scale("Standard deviation, µg/m³", *_span(whole))
        floor = max(_quantile(whole, 0.75), 1e-6)
    prominence = _prominence(np.abs(values), floor, _quantile(np.abs(whole), 0.999))
    title = f"{choices.show.capitalize()} of {LABELS[lead]}"
    hidden = f"See-through: air whose {choices.show} is under {floor:.1f} µg/m³."
    return Layer(
        field_grid(air)[0], np.nan_to_num(values), prominence, np.isfinite(values), scale, title, hidden, False
    )


def _prominence(amount: np.ndarray, floor: float, peak: float) -> np.ndarray:
    """0 at `floor` and 1 at `peak`. Plumes thin out by orders of magnitude downwind, so it follows the logarithm."""
    return np.log(np.fmax(amount / floor, 0.5)) / np.log(max(peak / floor, 2))


def holds(frames: xr.Dataset, field: xr.Dataset, choices: Choices) -> bool:
    """Whether the frames, which may keep fewer variables than the field, can show this choice."""
    lead = lead_pollutant(field) if choices.pollutant == "aqi" else choices.pollutant
    needed = {lead + {"estimate": "", "uncertainty": "_sd"}.get(choices.show, "_true")}
    if choices.pollutant == "aqi" and choices.show in ("estimate", "truth"):
        ending = "_true" if choices.show == "truth" else ""
        stored = f"aqi{ending}" in frames and choices.standard in (None, frames.attrs["aqi_standard"])
        needed |= set() if stored else {name + ending for name in pollutants_in(field)}
    return needed <= set(frames.data_vars)


def lead_pollutant(field: xr.Dataset) -> str:
    """The pollutant whose plumes go furthest towards making the air unhealthy. It decides which air is drawn."""

    def rise(name: str) -> float:
        return _quantile(_over_background(field[name].to_numpy()), 0.999) / scales.category_edges(name, "us")[2]

    return max(pollutants_in(field), key=rise)


def side_on_bearing(layer: Layer) -> float:
    """A southerly bearing, in degrees, from which the plumes are seen from the side and not end on."""
    north, east = np.gradient(np.clip(layer.prominence, 0, 1).mean(axis=0), layer.grid.y, layer.grid.x)

    def slope(bearing_deg: float) -> float:
        # A plume changes fastest across itself, which is the way to look.
        return float(np.square(east * np.sin(np.radians(bearing_deg)) + north * np.cos(np.radians(bearing_deg))).sum())

    return max((158, 202, 112, 248), key=slope)


def _index(air: xr.Dataset, ending: str, standard: str) -> np.ndarray:
    if f"aqi{ending}" in air and standard == air.attrs["aqi_standard"]:
        return air[f"aqi{ending}"].to_numpy()
    concentrations = {name: air[name + ending].to_numpy() for name in pollutants_in(air) if name + ending in air}
    return aqi_index(concentrations, standard)


def _over_background(values: np.ndarray) -> np.ndarray:
    """The excess over the median at the same height."""
    filled = np.where(np.isnan(values), _quantile(values, 0.5), values)
    return filled - np.median(filled, axis=(-2, -1), keepdims=True)


def _plume_range(values: np.ndarray) -> tuple[float, float]:
    """The excess at which air starts to show, above the background's own unevenness, and that of a plume's core."""
    excess = _over_background(values)
    peak = _quantile(excess, 0.999)
    unevenness = min(4 * _quantile(np.abs(excess), 0.5), _quantile(excess, 0.96))
    return max(unevenness, 0.04 * peak, 0.03 * _quantile(values, 0.5), 0.1), peak


def _span(values: np.ndarray) -> tuple[float, float]:
    return _quantile(values, 0.01), _quantile(values, 0.999)


def _quantile(values: np.ndarray, share: float) -> float:
    finite = values[np.isfinite(values)]
    return float(np.quantile(finite, share)) if finite.size else 0.0
