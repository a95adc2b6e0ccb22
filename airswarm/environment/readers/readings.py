"""Files of readings to the tidy table."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from airswarm.environment.readers.columns import Columns, assign_columns, in_tidy_names, position_of
from airswarm.environment.readers.days import DayOrMonthError
from airswarm.environment.readers.devices import read_devices
from airswarm.environment.readers.files import Paths, find_files, load_sheets
from airswarm.environment.readers.log import Log, listing, quote
from airswarm.environment.readers.measures import find_measures
from airswarm.environment.readers.merge import Origins, Part, merge_parts
from airswarm.environment.readers.options import ReadOptions
from airswarm.environment.readers.places import read_height, read_position
from airswarm.environment.readers.reshape import lengthen, split_tables
from airswarm.environment.readers.sheet import clean, labels
from airswarm.environment.readers.stations import Stations, is_station_list, place_part
from airswarm.environment.readers.times import read_times
from airswarm.environment.readers.values import read_values
from airswarm.environment.readers.vocabulary import TABLE, TIME_ROLES, key
from airswarm.errors import InputError, suggest
from airswarm.progress import Progress, silent
from airswarm.wording import counted


@dataclass(frozen=True, eq=False)
class Reading:
    table: pd.DataFrame
    """time, device, lat, lon, height_m, then the quantities that were found; sorted by time and device."""
    notes: list[str]
    """Which column became what, in which unit, and what was set aside."""
    set_aside: pd.DataFrame
    """file, quantity (empty for whole rows), reason, count and every one of the lines."""
    origins: Origins

    def source(self, rows: ArrayLike) -> pd.DataFrame:
        """The `file` and `line` of the rows with these labels in the index of `table` or of `located()`."""
        return self.origins.of(np.atleast_1d(np.asarray(rows, np.intp)))

    def located(self) -> pd.DataFrame:
        """The rows that have a latitude and longitude, under their index in `table`; there must be some."""
        placed = self.table["lat"].notna() & self.table["lon"].notna()
        if placed.any():
            return self.table if placed.all() else self.table[placed]
        if "x_m" in self.table:
            raise InputError("the readings are in x and y metres. Give the place of 0, 0 with --position LAT,LON.")
        devices = listing(map(quote, self.table["device"].unique()), 4)
        raise InputError(f"{devices}: no coordinates. List them in a --stations file, or give --position LAT,LON.")


def read_readings(paths: Paths, options: ReadOptions | None = None, progress: Progress = silent) -> Reading:
    """Read files, folders and globs. A list of stations among them gives the others their coordinates."""
    options = in_tidy_names(options or ReadOptions())
    batch = _Batch(options)
    files = find_files(paths, batch.log)
    if options.stations:
        files = {path: named for path, named in files.items() if path.resolve() != options.stations.resolve()}
        batch.add_stations()
    repeated = Counter(path.name for path in files)
    for done, (path, named) in enumerate(files.items()):
        progress("Reading", done / len(files))
        sheets = load_sheets(path, options, batch.log, str(path) if repeated[path.name] > 1 else None)
        if not sheets:
            batch.skip(path.name, "it holds no tables", InputError(f"{path} holds no tables. Pack CSV files in it."))
        for sheet in sheets:
            for table in split_tables(sheet):
                batch.add(assign_columns(table, options, batch.log), required=named and len(sheets) == 1)
    table, origins = batch.finish(listing(map(str, files), 3) or str(options.stations))
    return Reading(table, batch.log.notes(), batch.log.table(), origins)


class _Batch:
    """The sheets of one call, which may help one another: with coordinates, or with the order of day and month."""

    def __init__(self, options: ReadOptions) -> None:
        self.options, self.log, self.stations = options, Log(), Stations()
        self._parts: list[Part] = []
        self._waiting: list[Columns] = []
        self._orders: dict[tuple[str, ...], set[bool]] = {}
        self._unmatched = {role: wanted for role, wanted in options.columns.items() if wanted and "*" not in wanted}
        self._offered: dict[str, None] = {}
        self._refusal: InputError | None = None

    def add_stations(self) -> None:
        assert self.options.stations
        # --encoding and --sheet describe the readings; the list may well come from elsewhere.
        sheets = load_sheets(self.options.stations.expanduser(), ReadOptions(), self.log)
        lists = [assign_columns(sheet, self.options, Log()) for sheet in sheets]
        for columns in [columns for columns in lists if columns.all("lat", "x_m")] or lists[:1]:
            self._match(columns)
            self.stations.add(columns)

    def add(self, columns: Columns, required: bool) -> None:
        """Take a sheet in. One that is not `required` is skipped if it plainly holds no readings."""
        sheet = columns.sheet
        self._match(columns)
        columns = lengthen(columns, self.stations.keys)
        if is_station_list(columns):
            if not self.options.stations:
                self.stations.add(replace(columns, log=Log()))
                self.log.say("", f"{sheet.file} is a list of stations")
            self._refusal = self._refusal or _no_pollutant(columns)
            return
        if all(column.null_count == len(column) for column in sheet.columns):
            empty = InputError(f"{sheet.file} has no rows under its header. Export it again.")
            self.skip(sheet.file, "it has no rows", empty)
        elif not required and not columns.all(
            *(columns.quantities if columns.all(*TIME_ROLES) else columns.species), "value"
        ):
            self.skip(sheet.file, f"no pollutant among {columns.names()}", _no_pollutant(columns))
        else:
            try:
                self._read(columns, None)
            except DayOrMonthError:
                self._waiting.append(columns)

    def finish(self, files: str) -> tuple[pd.DataFrame, Origins]:
        for columns in self._waiting:
            orders = self._orders.get(tuple(columns.sheet.names), set())
            self._read(columns, min(orders) if len(orders) == 1 else None)
        self._check_matched()
        if not any(part.species for part in self._parts):
            aside = [note for note in self.log.notes() if note.startswith("Set aside") or "no values" in note]
            raise self._refusal or InputError(f"{files}: no readings are left. {'. '.join(aside[:3])}")
        unplaced = sorted({name for part in self._parts for name in place_part(part, self.stations, self.options)})
        if unplaced and self.stations:
            self.log.say("", f"Not in the list of stations: {listing(map(quote, unplaced))}")
        table, origins = merge_parts(self._parts, self.log)
        if (missing := table["lat"].isna().sum()) and "x_m" not in table:
            self.log.say("", f"No coordinates for {counted(missing, 'row')}; a map needs --stations or --position")
        return table, origins

    def skip(self, file: str, reason: str, refusal: InputError) -> None:
        """Note why a file is passed over. The first `refusal` is raised if no other file gives readings."""
        self._refusal = self._refusal or refusal
        self.log.say("", f"Skipped {file}: {reason}")

    def _match(self, columns: Columns) -> None:
        offered = list(columns.sheet.names)
        if self._unmatched:
            offered += [name for i in columns.all("parameter") for name in labels(columns.sheet.columns[i])[1][:200]]
        self._offered |= dict.fromkeys(filter(None, offered))
        self._unmatched = {r: wanted for r, wanted in self._unmatched.items() if position_of(wanted, offered) is None}

    def _check_matched(self) -> None:
        for role, wanted in self._unmatched.items():
            hint = suggest(wanted, list(self._offered)[:40])
            raise InputError(f"--columns {role}: no file has a column {quote(wanted)}. {hint}")

    def _read(self, columns: Columns, usual_order: bool | None) -> None:
        try:
            part, day_first = _read_part(columns, usual_order)
        except DayOrMonthError:
            raise
        except InputError:
            # A misspelt option is the likelier cause.
            self._check_matched()
            raise
        if day_first is not None:
            self._orders.setdefault(tuple(columns.sheet.names), set()).add(day_first)
        if not columns.all(*columns.species, "aqi") and not part.species:
            self._refusal = self._refusal or _no_pollutant(columns)
        if len(part.lines):
            self._parts.append(part)


def _no_pollutant(columns: Columns) -> InputError:
    return InputError(
        f"{columns.sheet.file} has no pollutant among {columns.names()}. Name its column, as --columns pm25=NAME "
        "or --columns benzene=NAME, or pass --columns 'pm25=*' if each column is a station."
    )


def _read_part(columns: Columns, usual_order: bool | None) -> tuple[Part, bool | None]:
    times = read_times(columns, usual_order)
    timed = np.flatnonzero(~np.isnat(times.values))
    if len(timed) < len(times.values):
        columns = replace(columns, sheet=columns.sheet.take(timed))
    sheet, stamps = columns.sheet, times.values[timed]
    doubts: dict[str, str] = {}
    measures, measured = find_measures(columns, stamps, doubts)
    if not measures and not doubts:
        raise _no_pollutant(columns)
    places = read_position(columns)
    devices, names, naming = read_devices(columns, places, stamps)
    read_height(columns, places, devices)
    values, own = read_values(columns, measures, doubts)
    for name, doubt in doubts.items():
        if values.keys().isdisjoint(columns.species):
            raise InputError(f"{sheet.file}: {doubt}.")
        columns.say(f"Left out {name}: {doubt}")
    keep = np.zeros(len(stamps), bool)
    for found in values.values():
        keep |= ~np.isnan(found)
    if all(measure.rows is None for measure in measures):
        blank = np.all([sheet.columns[m.column].is_null().to_numpy(zero_copy_only=False) for m in measures], axis=0)
        columns.log.set_aside(sheet.file, sheet.lines[blank], "no values")
    for reason, rows in places.faults.items():
        columns.log.set_aside(sheet.file, sheet.lines[rows & keep], reason)
        keep &= ~rows
    keeps = [*TABLE["kept"].split(), *(f"{name}_error" for name in values if name in sheet.names)]
    kept = {index: name.lower() for index, name in enumerate(sheet.names) if name.lower() in keeps}
    for index, name in kept.items():
        values[name] = (
            sheet.columns[index].to_numpy(zero_copy_only=False) if name == "kind" else columns.numbers(index).values
        )
    used = {*times.used, *measured, *places.used, *naming, *kept}
    filled = [i for i, column in enumerate(sheet.columns) if column.null_count < len(column)]
    if unused := [sheet.names[index] for index in filled if sheet.names[index] and index not in used]:
        columns.say(f"Not used: {listing(map(quote, dict.fromkeys(unused)), 12)}")
    others = [sheet.columns[i] for i in columns.all("device") if key(sheet.names[i]) not in ("city", "城市")]
    first_rows = np.zeros(len(names), int)
    first_rows[devices[::-1]] = np.arange(len(devices))[::-1]
    aliases = [[clean(str(column[row].as_py() or "")) for column in others] for row in first_rows]
    good = slice(None) if keep.all() else keep
    values = {name: column[good] for name, column in (places.values | values).items()}
    part = Part(sheet.file, sheet.lines[good], stamps[good], times.zone, devices[good], names, aliases, values, own)
    return part, times.day_first
