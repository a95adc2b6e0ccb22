"""The window, the origin and the grid for readings that come with no scenario."""

import math
from datetime import date, datetime

import numpy as np
import pandas as pd

from airswarm.environment.area import MAX_VOXELS, Grid
from airswarm.environment.projection import Projection
from airswarm.errors import InputError
from airswarm.learning.mapping.estimate import LONG_S
from airswarm.learning.mapping.samples import Window, positions_of

Moment = str | date | None
_PAUSE = pd.Timedelta(hours=2)  # between two outings
_BRISK = pd.Timedelta(minutes=1)  # between the readings of a survey
_FLAT_M = 20.0
_CELLS, _LAYERS = 70, 14


def choose_window(times: pd.Series, start: Moment, end: Moment) -> tuple[Window, list[str]]:
    """What was asked for, else the whole record or, of several outings, the last. Also notes for the user."""
    distinct = pd.DatetimeIndex(times.unique()).sort_values()
    first, last = distinct[0], distinct[-1]
    if start is None and end is None:
        gaps = distinct[1:] - distinct[:-1]
        resumed = distinct[1:][gaps > _PAUSE]
        if len(resumed) and gaps.median() <= _BRISK and 0 < (last - resumed[-1]).total_seconds() <= LONG_S:
            note = (
                f"The readings hold {len(resumed) + 1} outings, and the last was mapped. Choose with --from and --to."
            )
            return (resumed[-1], last), [note]
        return (first, last), []
    low = first if start is None else _moment(start, "--from", first)
    high = last if end is None else _moment(end, "--to", first, whole_day=True)
    if start is not None and end is not None and low > high:
        raise InputError(f"--from {start} is after --to {end}. Swap them.")
    if not ((distinct >= low) & (distinct <= high)).any():
        raise InputError(f"no reading lies between --from and --to. The readings run from {first} to {last}.")
    return (max(low, first), min(high, last)), []


def _moment(given: str | date, option: str, like: pd.Timestamp, whole_day: bool = False) -> pd.Timestamp:
    text = given if isinstance(given, str) else given.isoformat()
    try:
        moment = pd.Timestamp(datetime.fromisoformat(text.strip()))
    except ValueError as error:
        raise InputError(f"{option} {text}: not a time. Write it as 2024-03-01 or 2024-03-01T14:30.") from error
    if whole_day and len(text.strip()) <= len("2024-03-01"):
        moment += pd.Timedelta(days=1, seconds=-1)
    return on_clock_of(pd.DatetimeIndex([moment]), like, option)[0]


def on_clock_of(times: pd.DatetimeIndex, like: pd.Timestamp, name: str) -> pd.DatetimeIndex:
    """Times that name no zone are taken to be in that of the readings."""
    if times.tz is None:
        return times.tz_localize(like.tz, ambiguous=np.ones(len(times), bool), nonexistent="shift_forward")
    if like.tz is None:
        raise InputError(f"{name} names a time zone but the readings do not. Give theirs with --tz, or leave it out.")
    return times.tz_convert(like.tz)


def central_projection(lat: pd.Series, lon: pd.Series) -> Projection:
    """About the middle of the positions, which may lie on both sides of the date line."""
    east = (lon - lon.iloc[0] + 180) % 360 - 180
    middle = (lon.iloc[0] + (east.min() + east.max()) / 2 + 180) % 360 - 180
    return Projection(round(float(lat.min() + lat.max()) / 2, 5), round(float(middle), 5))


def choose_grid(readings: pd.DataFrame, cell_m: float | None = None) -> Grid:
    """The readings' extent with a margin. Readings that all lie near one height get a single layer."""
    places = positions_of(readings)
    low, high = places.min(axis=0), places.max(axis=0)
    extent_m = float((high - low)[:2].max())
    margin_m = max(0.12 * extent_m, 100) if extent_m > 1 else 1000
    if cell_m is None:
        cell_m = _round_step((extent_m + 2 * margin_m) / _CELLS)
    elif not 0 < cell_m < math.inf:
        raise InputError(f"--cell {cell_m:g}: give a positive number of metres.")
    heights = np.array([np.median(places[:, 2])])
    if high[2] - low[2] > _FLAT_M:
        layer_m = _round_step(1.15 * high[2] / _LAYERS)
        heights = (np.arange(math.ceil(1.15 * high[2] / layer_m)) + 0.5) * layer_m
    first, last = np.floor((low[:2] - margin_m) / cell_m), np.ceil((high[:2] + margin_m) / cell_m)
    if (voxels := float(np.prod(last - first + 1)) * len(heights)) > MAX_VOXELS:
        raise InputError(f"--cell {cell_m:g} makes {voxels:,.0f} voxels, over the limit of {MAX_VOXELS:,}. Raise it.")
    x, y = (np.arange(first[axis], last[axis] + 1) * cell_m for axis in range(2))
    return Grid(x, y, heights)


def _round_step(size: float) -> float:
    steps = 10.0 ** math.floor(math.log10(size)) * np.array([1, 2, 2.5, 5, 10])
    return float(steps[np.abs(np.log(steps / size)).argmin()])
