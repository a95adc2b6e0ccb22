"""Lists of stations and their coordinates."""

import re
from collections.abc import Iterable

import numpy as np

from airswarm.environment.readers.columns import Columns
from airswarm.environment.readers.log import quote
from airswarm.environment.readers.options import ReadOptions
from airswarm.environment.readers.parts import Part
from airswarm.environment.readers.places import read_height, read_position
from airswarm.environment.readers.sheet import labels
from airswarm.environment.readers.vocabulary import TIME_ROLES, key
from airswarm.errors import InputError

_FIELDS = ("lat", "lon", "height_m", "x_m", "y_m")


def is_station_list(columns: Columns) -> bool:
    naming = columns.all("device") + _ids(columns)
    if not (naming and columns.all("lat") and columns.all("lon")) or columns.all("value", "aqi", *columns.species):
        return False
    # A list may give opening dates, but a track names its few devices again and again.
    names = columns.sheet.columns[naming[0]]
    return not columns.all(*TIME_ROLES) or len(names.unique()) > len(names) / 2


def _ids(columns: Columns) -> list[int]:
    return [
        i for i, name in enumerate(columns.sheet.names) if re.search("(id|code|codigo|name|nombre)$|^codigo", key(name))
    ]


def _spellings(name: str) -> list[str]:
    """A name as written, then as loosely as spreadsheets and people repeat it: 007 as 7, Dongsi as DONGSI."""
    loose = key(re.sub(r"^(\d+)\.0$", r"\1", name))
    return [f"={name}", loose.lstrip("0") or loose]


class Stations:
    """Positions by any of a station's names and codes."""

    def __init__(self) -> None:
        self.keys: set[str] = set()
        self._columns: list[dict[str, dict[tuple[float, ...], str]]] = []

    def __bool__(self) -> bool:
        return bool(self._columns)

    def add(self, columns: Columns) -> None:
        sheet = columns.sheet
        places = read_position(columns)
        if not places.values:
            raise InputError(
                f"{sheet.file} has no latitude and longitude among {columns.names()}. Call them lat and lon."
            )
        if columns.all("height_m"):
            read_height(columns, places)
        blank = np.full(len(sheet.lines), np.nan)
        table = np.column_stack([places.values.get(name, blank) for name in _FIELDS])
        placed = np.isfinite(table[:, :2]).all(axis=1) | np.isfinite(table[:, 3:]).all(axis=1)
        placed &= ~np.any(list(places.faults.values()), axis=0)
        # Infinity stands for no value, as NaN never equals itself.
        positions = list(map(tuple, np.where(np.isnan(table), np.inf, table).tolist()))
        naming = [*columns.all("device"), *_ids(columns)] or [0]
        for index in (i for i in dict.fromkeys([*naming, *range(len(sheet.names))]) if i not in places.used):
            codes, names = labels(sheet.columns[index])
            # Any column of text may hold the names that the readings use; a column of numbers would match by chance.
            if index not in naming and not any(re.search(r"[^\d\s.,-]", name) for name in names):
                continue
            found: dict[str, dict[tuple[float, ...], str]] = {}
            spellings = [_spellings(name) if name else [] for name in names]
            for row in np.flatnonzero(placed):
                for spelling in filter(None, spellings[codes[row]]):
                    found.setdefault(spelling, {}).setdefault(positions[row], sheet.at(row))
            self._columns.append(found)
            self.keys.update(found)

    def locate(self, names: Iterable[str]) -> np.ndarray | None:
        """(5,) the `_FIELDS` of the station with the first of these names that is listed."""
        for name in names:
            for column in self._columns:
                for spelling in _spellings(name):
                    if spelling in column:
                        return _agreed(name, column[spelling])
        return None


def _agreed(name: str, listed: dict[tuple[float, ...], str]) -> np.ndarray:
    positions = np.array(list(listed))
    positions[np.isinf(positions)] = np.nan
    # Lists with a row per instrument differ by a few metres; a thousandth of a degree is about 100.
    apart = (np.abs(positions - positions[0]) > [1e-3, 1e-3, np.inf, 100, 100]).any(axis=1)
    if apart.any():
        lines = list(listed.values())
        raise InputError(f"{lines[0]} and {lines[np.argmax(apart)]} put {quote(name)} in different places. Keep one.")
    return positions[0]


def place_part(part: Part, stations: Stations, options: ReadOptions) -> list[str]:
    """Fill in the coordinates that a sheet lacks; return the devices that are left without any."""
    values = part.values
    blank = np.full(len(part.lines), np.nan)
    lacking = np.isnan(values.get("lat", blank)) & np.isnan(values.get("x_m", blank))
    # A device with some fixes is moving: the gaps in its track are not at any one place.
    fixed = np.setdiff1d(np.unique(part.devices[lacking]), part.devices[~lacking])
    table = np.full((len(part.names), len(_FIELDS)), np.nan)
    unplaced = []
    for code in fixed:
        if (position := stations.locate([part.names[code], *filter(None, part.aliases[code])])) is not None:
            table[code] = position
        elif options.position:
            table[code, :2] = options.position
        else:
            unplaced.append(part.names[code])
    for name, by_device in zip(_FIELDS, table.T, strict=True):
        if not np.isnan(by_device).all():
            values[name] = np.where(np.isnan(values.get(name, blank)), by_device[part.devices], values.get(name, blank))
    if options.position and "x_m" in values:
        _in_degrees(values, options.position)
    return unplaced


def _in_degrees(values: dict[str, np.ndarray], origin: tuple[float, float]) -> None:
    """Place local metres about `origin`. Paths keep their metres too, as a run's readings do."""
    from airswarm.environment.projection import Projection

    blank = np.full(len(values["x_m"]), np.nan)
    metric = np.isnan(values.get("lat", blank))
    for end in ("", "end_") if "end_x_m" in values else ("",):
        x, y = values[f"{end}x_m"], values[f"{end}y_m"]
        if (rows := metric & ~np.isnan(x + y)).any():
            for name, degrees in zip((f"{end}lat", f"{end}lon"), Projection(*origin).to_lat_lon(x, y), strict=True):
                values[name] = np.where(rows, degrees, values.get(name, blank))
    if "end_x_m" not in values:
        del values["x_m"], values["y_m"]
