"""Where each row was measured."""

import re
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pyarrow as pa

from airswarm.environment.readers.codes import listed_codes
from airswarm.environment.readers.columns import Columns
from airswarm.environment.readers.heights import altitude_from_pressure
from airswarm.environment.readers.log import quote
from airswarm.environment.readers.numbers import to_numbers
from airswarm.environment.readers.sheet import labels
from airswarm.environment.readers.units import HEIGHTS, scales
from airswarm.environment.readers.vocabulary import MAST_HEIGHT, TABLE, Rank, key, understand
from airswarm.errors import InputError

_LIMITS = {"lat": (-90, 90), "lon": (-180, 360)}
_USUAL_AIR_C = 15.0
_POSITION_IN_NAME = re.compile(r"\((-?\d+\.\d+) (-?\d+\.\d+)\)")


@dataclass(eq=False)
class Places:
    values: dict[str, np.ndarray] = field(default_factory=dict)
    """(rows,) under lat, lon, x_m, y_m, a height and the ends of paths, as far as the sheet gives them."""
    faults: dict[str, np.ndarray] = field(default_factory=dict)
    """(rows,) masks of rows whose position cannot be right, by the reason."""
    used: list[int] = field(default_factory=list)
    height_source: str = ""
    spelling: str = ""
    """Of the coordinates, unless they are decimal degrees."""


def read_position(columns: Columns) -> Places:
    """Coordinates from columns, or else from the title rows or the file's name."""
    places = Places()
    sheet = columns.sheet
    for pair in (("lat", "lon"), ("x_m", "y_m")):
        indices = [index for role in pair if (index := columns.first(role)) is not None]
        if len(indices) == 2 and not (places.values and columns.meanings[indices[0]].unit is None):
            for role, index in zip(pair, indices, strict=True):
                _read_column(columns, places, role, index)
            spelling = f", in {places.spelling}" * bool(places.spelling)
            columns.say(f"{', '.join(pair)}: {', '.join(map(columns.name, indices))}{spelling}")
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


def read_height(columns: Columns, places: Places) -> None:
    """Add the surest height that the sheet has, under its datum's name in `HEIGHTS`, in metres."""
    options, found = columns.options, {role: columns.first(role) for role in HEIGHTS}
    if found["height_m"] is not None and _is_z(columns, found["height_m"]) and "x_m" not in places.values:
        found["height_m"] = None
    if found["altitude"] is not None and isinstance(options.ground_m, float) and not options.terrain:
        found["barometric"] = None
    role, index = next(((role, index) for role, index in found.items() if index is not None), ("", None))
    if index is None and options.ground_m == "takeoff" and options.columns.get("altitude") != "":
        index = columns.first("pressure_hpa")
    if index is not None and (not role or understand(columns.sheet.names[index]).role == "pressure_hpa"):
        _read_barometer(columns, places, index)
    elif index is not None:
        _read_column(columns, places, role, index)
        places.height_source = f"{columns.name(index)} (in {_unit(columns, role, index)})"
        if role == "height_m":
            columns.say(f"height_m: {columns.name(index)}, in {_unit(columns, role, index)} above ground")
        elif role == "above_takeoff" and options.terrain and found["altitude"] is not None:
            _read_column(columns, places, "altitude", found["altitude"])
    elif (fact := columns.fact("height_m")) and fact.unit in ("m", "ft"):
        places.values["height_m"] = np.full(len(columns.sheet.lines), fact.values[0] * scales("height_m")[fact.unit])
        columns.say("height_m: from the title rows")


def _read_barometer(columns: Columns, places: Places, index: int) -> None:
    """Only differences of altitude will be used, so the pressure's unit does not matter."""
    pressure = columns.numbers(index).values
    air_c = _USUAL_AIR_C
    if (thermometer := columns.first("temperature_c")) is not None and columns.meanings[thermometer].unit == "°C":
        air_c = np.clip(np.nan_to_num(pd.Series(columns.numbers(thermometer).values).median(), nan=air_c), -40, 50)
    places.values["barometric"] = altitude_from_pressure(np.where(listed_codes(pressure), np.nan, pressure), air_c)
    places.height_source = f"the pressure in {columns.name(index)}"
    places.used.append(index)


def read_wind_height(columns: Columns, places: Places, wind: int) -> None:
    """Add the anemometer's height from a column, the title rows or the name of the `wind`'s column."""
    rows, fact = len(columns.sheet.lines), columns.fact("wind_height_m")
    if (index := columns.first("wind_height_m")) is not None:
        _read_column(columns, places, "wind_height_m", index)
        columns.say(f"wind_height_m: {columns.name(index)}")
    elif fact and np.isfinite(fact.values[0]):
        places.values["wind_height_m"] = np.full(rows, fact.values[0] * scales("height_m").get(fact.unit or "m", 1))
        columns.say("wind_height_m: from the title rows")
    elif named := MAST_HEIGHT.search(re.sub(r"(?i)^u10$", "10 m", columns.sheet.names[wind])):
        places.values["wind_height_m"] = np.full(rows, float(named[1]))
        columns.say(f"wind_height_m: {named[1]} m, from the name {columns.name(wind)}")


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
        given.get("height_m" if role in HEIGHTS else role.removeprefix("end_")),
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
    places.values[role] = _in_degrees(columns, places, role, index, values) if role in _LIMITS else values * scale
    places.faults[f"{role} is not a number"] = numbers.unreadable
    places.used.append(index)
    if numbers.unreadable.sum() > len(values) / 2:
        row = np.argmax(numbers.unreadable)
        cell = quote(columns.sheet.columns[index].cast(pa.string())[row])
        raise InputError(
            f"{columns.sheet.at(row)}: {cell} in {columns.name(index)} is not a number. "
            f"Name the right column with --columns {role}=NAME."
        )


def _in_degrees(columns: Columns, places: Places, role: str, index: int, values: np.ndarray) -> np.ndarray:
    """Signed decimal degrees, from a receiver's ddmm.mmm and hemisphere or from an autopilot's 1e-7 degrees."""
    side = columns.first("north_south" if role == "lat" else "east_west")
    letters = None
    if side is not None:
        codes, texts = labels(columns.sheet.columns[side])
        letters = np.array([text[:1].upper() for text in texts])[codes]
        letters = letters if np.isin(letters, ["N", "S", "E", "W"]).any() else None
    # The latitude decides for both, as a longitude near Greenwich looks the same either way.
    if role == "lat" and (np.abs(values) > 90).sum() > np.isfinite(values).sum() / 2:
        large = np.abs(values[np.abs(values) > 90])
        if np.median(large) > 1e6 and not (large % 1).any():
            places.spelling = "1e-7 degrees"
        elif (letters is not None or "ddmm" in columns.sheet.names[index].lower()) and np.median(large) <= 9000:
            places.spelling = "degrees and minutes"
    if places.spelling == "1e-7 degrees":
        values = values / 1e7
    elif places.spelling:
        values = np.sign(values) * (np.abs(values) // 100 + np.abs(values) % 100 / 60)
    if side is not None and letters is not None:
        values = np.where(np.isin(letters, ["S", "W"]), -np.abs(values), values)
        places.used.append(side)
    return values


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
