"""Small tables of the user's own: places to estimate at, labels of photos."""

import itertools
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from airswarm.environment.readers.columns import assign_columns, in_tidy_names
from airswarm.environment.readers.heights import above_ground
from airswarm.environment.readers.loading import load_sheets
from airswarm.environment.readers.log import Log
from airswarm.environment.readers.numbers import to_numbers
from airswarm.environment.readers.options import ReadOptions
from airswarm.environment.readers.parts import Part
from airswarm.environment.readers.places import read_height, read_position
from airswarm.environment.readers.sheet import Sheet, labels
from airswarm.environment.readers.stations import Stations, place_part
from airswarm.environment.readers.times import read_times
from airswarm.errors import InputError


def read_table(path: str | PathLike[str]) -> pd.DataFrame:
    """The table in a file, indexed by line number. A column of numbers becomes floats; any other stays text."""
    sheet = _whole_sheet(Path(path), ReadOptions())
    return _frame(sheet, range(len(sheet.names))).set_axis(pd.Index(sheet.lines, name="line"))


def read_points(path: str | PathLike[str], options: ReadOptions | None = None) -> pd.DataFrame:
    """Every row in order: lat, lon, then height_m and time if the file has them, then its other columns.

    Of the `options`, those that describe the place and the clock apply: tz, day_first, date, ground_m, terrain
    and position.
    """
    shared = {"tz", "day_first", "date", "terrain", "position"}
    if options and options.ground_m != "takeoff":
        shared.add("ground_m")
    options = in_tidy_names(ReadOptions(**(options.model_dump(include=shared) if options else {})))
    sheet = _whole_sheet(Path(path), options)
    columns = assign_columns(sheet, options, Log())
    places = read_position(columns)
    if not places.values or ("lat" not in places.values and not options.position):
        raise InputError(f"{sheet.file} has no latitude and longitude among {columns.names()}. Call them lat and lon.")
    read_height(columns, places)
    if "above_takeoff" in places.values:
        places.values["height_m"] = places.values.pop("above_takeoff")
        places.values.pop("altitude", None)
    rows = np.zeros(len(sheet.lines), int)
    part = Part(sheet.file, sheet.lines, rows.astype("M8[us]"), None, rows, [""], [[]], places.values)
    part.height_source = places.height_source
    if "lat" not in places.values:
        place_part(part, Stations(), options)
    above_ground(part, options, log := Log())
    _refuse_broken(log)
    points = pd.DataFrame({name: places.values[name] for name in ("lat", "lon", "height_m") if name in places.values})
    faults = places.faults | {"no position": points[["lat", "lon"]].isna().any(axis=1).to_numpy()}
    used = places.used
    if columns.all("stamp", "date", "time", "year"):
        times = read_times(columns)
        points["time"] = pd.DatetimeIndex(times.values, tz=times.zone and "UTC")
        if times.zone:
            points["time"] = points["time"].dt.tz_convert(times.zone)
        written = sheet.columns[times.used[0]].is_valid().to_numpy(zero_copy_only=False)
        faults["no readable time"] = np.isnat(times.values) & written
        used = used + times.used
    for reason, wrong in faults.items():
        if wrong.any():
            raise InputError(f"{sheet.at(np.argmax(wrong))}: {reason}. Mend or remove that row.")
    others = [i for i, name in enumerate(sheet.names) if i not in used and name not in points]
    return pd.concat([points, _frame(sheet, others)], axis=1)


def _whole_sheet(path: Path, options: ReadOptions) -> Sheet:
    """The file's first table, without empty rows. Here every row matters, so a broken one is refused."""
    log = Log()
    sheets = list(itertools.islice(load_sheets(path.expanduser(), options, log), 2))
    if sheets and sheets[-1].block:
        raise InputError(f"{path.name} is too long for a table of points or labels. Give under a million rows.")
    _refuse_broken(log)
    for sheet in sheets[:1]:
        filled = [np.array(list(map(bool, texts)), bool)[codes] for codes, texts in map(labels, sheet.columns)]
        if np.any(filled):
            return sheet.take(np.flatnonzero(np.any(filled, axis=0)))
    raise InputError(f"{path.name} has no rows under its header. Export it again.")


def _refuse_broken(log: Log) -> None:
    for broken in log.table().itertuples():
        raise InputError(f"{broken.file} line {broken.lines[0]}: {broken.reason}. Mend or remove that row.")


def _frame(sheet: Sheet, indices: range | list[int]) -> pd.DataFrame:
    frame = pd.DataFrame(index=range(len(sheet.lines)))
    for index in (index for index in indices if sheet.names[index]):
        name = sheet.names[index]
        if name in frame:
            raise InputError(f"{sheet.file} has two columns called {name!r}. Rename one.")
        codes, texts = labels(sheet.columns[index])
        frame[name] = pd.array([text or None for text in texts], dtype="str")[codes]
        # Codes such as 007 or 24005100700010002 would not survive as numbers.
        if not any((text[:1] == "0" and text[1:2].isdigit()) or (text.isdigit() and len(text) > 15) for text in texts):
            numbers = to_numbers(sheet, sheet.columns[index])
            if not (numbers.unreadable.any() or numbers.unit or np.isnan(numbers.values).all()):
                frame[name] = numbers.values
    return frame
