"""Where each row was measured."""

import re
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pyarrow as pa

from airswarm.environment.readers.columns import Columns
from airswarm.environment.readers.log import quote
from airswarm.environment.readers.numbers import to_numbers
from airswarm.environment.readers.units import scales
from airswarm.environment.readers.vocabulary import TABLE, Rank, key
from airswarm.errors import InputError

_LIMITS = {"lat": (-90, 90), "lon": (-180, 360), "height_m": (-50, 40_000)}
_POSITION_IN_NAME = re.compile(r"\((-?\d+\.\d+) (-?\d+\.\d+)\)")


@dataclass(eq=False)
class Places:
    values: dict[str, np.ndarray] = field(default_factory=dict)
    """(rows,) under lat, lon, height_m, x_m and y_m, as far as the sheet gives them."""
    faults: dict[str, np.ndarray] = field(default_factory=dict)
    """(rows,) masks of rows whose position cannot be right, by the reason."""
    used: list[int] = field(default_factory=list)


def read_position(columns: Columns) -> Places:
    """Coordinates from columns, or else from the title rows or the file's name."""
    places = Places()
    sheet = columns.sheet
    for pair in (("lat", "lon"), ("x_m", "y_m")):
        indices = [index for role in pair if (index := columns.first(role)) is not None]
        if len(indices) == 2 and not (places.values and columns.meanings[indices[0]].unit is None):
            for role, index in zip(pair, indices, strict=True):
                _read_column(columns, places, role, index)
            columns.say(f"{', '.join(pair)}: {', '.join(map(columns.name, indices))}")
        elif len(indices) == 1 and pair[0] == "lat":
            lost = "lon" if columns.all("lat") else "lat"
            columns.say(f"{columns.name(indices[0])} has no partner; name it with --columns {lost}=NAME")
    if "x_m" in places.values and "lat" not in places.values:
        _check_metres(columns, places)
    if not places.values:
        in_name = _POSITION_IN_NAME.search(sheet.stem)
        stated = [float(fact.values[0]) for role in ("lat", "lon") if (fact := columns.fact(role))]
        where, position = ("title rows", stated) if stated or not in_name else ("file's name", in_name.groups())
        if len(position) == 2:
            columns.say(f"lat, lon: from the {where}")
            places.values = {r: np.full(len(sheet.lines), float(v)) for r, v in zip(_LIMITS, position, strict=False)}
    if "lat" in places.values:
        lat, lon = places.values["lat"], places.values["lon"]
        places.faults["no fix (position 0, 0)"] = (lat == 0) & (lon == 0)
        hint = "Give decimal degrees, and check that lat and lon are not swapped (--columns lat=NAME,lon=NAME)"
        _check_range(columns, places, "lat", hint)
        _check_range(columns, places, "lon", hint)
        places.values["lon"] = np.where(lon > 180, lon - 360, lon)
    _read_path_ends(columns, places)
    return places


def _read_path_ends(columns: Columns, places: Places) -> None:
    for pair in (("end_lat", "end_lon"), ("end_x_m", "end_y_m")):
        indices = [index for role in pair if (index := columns.first(role)) is not None]
        if len(indices) == 2 and pair[0].removeprefix("end_") in places.values:
            for role, index in zip(pair, indices, strict=True):
                _read_column(columns, places, role, index)
            columns.say(f"{', '.join(pair)}: {', '.join(map(columns.name, indices))}, the far end of a path")
        elif len(indices) == 2 and places.values:
            raise InputError(
                f"{columns.sheet.file}: a path's far end is given as {' and '.join(pair)}, and its start is not. "
                "Give both ends in degrees, or both in metres."
            )
    if "end_lat" in places.values:
        lat, lon = places.values["end_lat"], places.values["end_lon"]
        places.faults["impossible end of a path"] = (abs(lat) > 90) | (abs(lon) > 360) | ((lat == 0) & (lon == 0))
        places.values["end_lon"] = np.where(lon > 180, lon - 360, lon)
    if {"end_lat", "end_x_m"} & set(places.values) and (index := columns.first("end_height_m")) is not None:
        _read_column(columns, places, "end_height_m", index)


def read_height(columns: Columns, places: Places, devices: np.ndarray | None) -> None:
    """Add height_m. With `devices`, (rows,) codes, the fixed elevation of stations is told from a flight's altitude."""
    ground_m = columns.options.ground_m
    if (index := columns.first("height_m")) is not None and not (_is_z(columns, index) and "x_m" not in places.values):
        _read_column(columns, places, "height_m", index)
        columns.say(f"height_m: {columns.name(index)}, in {_unit(columns, 'height_m', index)} above ground")
    elif (index := columns.first("altitude")) is not None:
        _read_column(columns, places, "altitude", index)
        altitude = places.values.pop("altitude")
        if ground_m is None:
            if devices is not None and _stands_still(devices, [altitude, *places.values.values()]):
                columns.say(f"{columns.name(index)} never changes at a site, so it is not read as a height")
                return
            raise InputError(
                f"{columns.sheet.file}: {columns.name(index)} may be above sea level or above ground. Give the "
                "ground's height above sea level with --ground-m, or --ground-m 0 if it is above ground already."
            )
        places.values["height_m"] = altitude - ground_m
        columns.say(f"height_m: {columns.name(index)}, in {_unit(columns, 'altitude', index)}, less {ground_m:g} m")
    elif (fact := columns.fact("height_m")) and fact.unit in ("m", "ft"):
        places.values["height_m"] = np.full(len(columns.sheet.lines), fact.values[0] * scales("height_m")[fact.unit])
        columns.say("height_m: from the title rows")
    if "height_m" in places.values:
        _check_range(columns, places, "height_m", "Check --ground-m and --units height_m=")


def _is_z(columns: Columns, index: int) -> bool:
    """A bare z beside latitude and longitude may be an accelerometer's."""
    return key(columns.sheet.names[index]) in ("z", "up") and columns.meanings[index].rank != Rank.CHOSEN


def _unit(columns: Columns, role: str, index: int) -> str:
    typed = to_numbers(columns.sheet, columns.sheet.columns[index].drop_null()[:1], role, ".").unit
    given = columns.options.units
    stated = (
        typed,
        columns.meanings[index].unit,
        given.get(role),
        given.get("height_m" if role == "altitude" else role.removeprefix("end_")),
    )
    return next((unit for unit in stated if unit in scales(role)), "m")


def _read_column(columns: Columns, places: Places, role: str, index: int) -> None:
    axis = role.removeprefix("end_")
    numbers = columns.numbers(index, axis)
    values = numbers.values
    if axis not in ("x_m", "y_m"):
        codes = [code for code in TABLE["missing"]["numbers"] if abs(code) > 360]
        values = np.where(np.isin(values, codes), np.nan, values)
    scale = 1 if axis in ("lat", "lon") else scales(role)[_unit(columns, role, index)]
    places.values[role] = values * scale
    places.faults[f"{role} is not a number"] = numbers.unreadable
    places.used.append(index)
    if numbers.unreadable.sum() > len(values) / 2:
        row = np.argmax(numbers.unreadable)
        cell = quote(columns.sheet.columns[index].cast(pa.string())[row])
        raise InputError(
            f"{columns.sheet.at(row)}: {cell} in {columns.name(index)} is not a number. "
            f"Name the right column with --columns {role}=NAME."
        )


def _check_range(columns: Columns, places: Places, role: str, hint: str) -> None:
    values, (low, high) = places.values[role], _LIMITS[role]
    wrong = (values < low) | (values > high)
    if wrong.sum() > np.isfinite(values).sum() / 2:
        row = np.argmax(wrong)
        raise InputError(f"{columns.sheet.at(row)}: {role} {values[row]:g} is impossible, as are most. {hint}.")
    places.faults[f"impossible {role}"] = wrong


def _check_metres(columns: Columns, places: Places) -> None:
    """Mapping programs call longitude and latitude X and Y."""
    x, y = (pd.Series(places.values[role]) for role in ("x_m", "y_m"))
    meaning = columns.meanings[places.used[0]]
    like_degrees = x.abs().max() <= 180 and y.abs().max() <= 90 and x.std(ddof=0) < 3
    if like_degrees and (x.round(2) != x).any() and meaning.unit is None and meaning.rank != Rank.CHOSEN:
        east, north = (columns.sheet.names[index] for index in places.used)
        raise InputError(
            f"{columns.sheet.file}: {quote(east)} and {quote(north)} may be degrees or metres. "
            f"Pass --columns lon={east},lat={north} or --columns x_m={east},y_m={north}."
        )


def _stands_still(devices: np.ndarray, values: list[np.ndarray]) -> bool:
    return len(devices) > 1 and bool(
        (pd.DataFrame(np.column_stack(values)).groupby(devices).nunique() <= 1).all().all()
    )
