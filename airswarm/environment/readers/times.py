"""The time of each row, from whichever columns hold it."""

import re
from dataclasses import dataclass, replace
from datetime import timedelta, timezone, tzinfo

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from airswarm.environment.readers.columns import Columns
from airswarm.environment.readers.dates import Stamps, parse_clocks, parse_offsets, parse_stamps
from airswarm.environment.readers.days import NO_TIME
from airswarm.environment.readers.log import quote
from airswarm.environment.readers.options import time_zone
from airswarm.environment.readers.sheet import DATED
from airswarm.environment.readers.undated import read_undated, refined, seconds_in, stopwatch
from airswarm.environment.readers.vocabulary import TIME_ROLES, Rank, key
from airswarm.errors import InputError
from airswarm.wording import counted

_FORMAT = re.compile(r"(?<![a-z])(yyyy|yy|mm?|dd?)\W?(mm?|dd?)\W?(yyyy|yy|mm?|dd?)(?![a-gi-su-z])")
_RESPELLED = {
    "yy mm dd": (r"(\d\d)[-/.]?(\d\d|\b\d\b)[-/.]?(\d\d|\b\d)", r"20\1-\2-\3"),
    "dd mm yy": (r"(\d\d)(\d\d)(\d\d)", r"20\3-\2-\1"),
    "mm dd yy": (r"(\d\d)(\d\d)(\d\d)", r"20\3-\1-\2"),
    "dd mm yyyy": (r"(\d\d)(\d\d)(20\d\d)", r"\3-\2-\1"),
    "yyyy dd mm": (r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)", r"\1-\3-\2"),
}


@dataclass(frozen=True, eq=False)
class Times:
    values: np.ndarray
    """(rows,) datetime64[us]: UTC if there is a `zone`, else as written. NaT for rows to leave out."""
    zone: tzinfo | None
    used: list[int]
    day_first: bool | None
    zone_assumed: bool


def read_times(columns: Columns, usual_order: bool | None = None) -> Times:
    """Rows whose time cannot be read are set aside, unless they are so many that the column was misunderstood."""
    sheet, meanings = columns.sheet, columns.meanings
    timed = columns.all(*TIME_ROLES)
    chosen = [meanings[i].zone for i in timed if meanings[i].rank == Rank.CHOSEN and meanings[i].role != "hour"]
    found = {}
    for zone in dict.fromkeys([*chosen, "utc", "", "local"]):
        # A column that names no zone, such as Hour, goes with one that does.
        own = [i for i in timed if meanings[i].zone == zone]
        group = own + [i for i in timed if zone and not meanings[i].zone] if own else []
        try:
            if group and (parsed := _from_group(columns, group, usual_order)):
                found[zone] = parsed
        except InputError:
            if not found:
                raise
        if found and (chosen or set(found) != {"utc"}):
            break
    if not found:
        if (undated := read_undated(columns, _stated_order(columns, None, usual_order))) is None:
            raise _no_time(columns)
        found[meanings[undated[1][0]].zone] = undated
    zone, (stamps, used) = next(iter(found.items()))
    times, used = refined(columns, stamps, used)
    stamps, offsets = replace(stamps, times=times), stamps.offsets
    if (offset := columns.first("offset")) is not None and "utc" not in (zone, columns.layout.zone):
        offsets = np.where(np.isnan(offsets), parse_offsets(sheet.columns[offset]), offsets)
    if (stated := _stated_offset(columns, used[0])) is not None:
        offsets = np.where(np.isnan(offsets), stated, offsets)
    _set_aside_unread(columns, stamps.times, used)
    values, tz = _to_instants(columns, stamps.times, offsets)
    if len(found) > 1 and not columns.options.tz:
        # The same moments on the local clock tell the zone in which users will want to see them.
        local, also = list(found.values())[1]
        ahead = np.unique((local.times - values)[~np.isnat(local.times - values)] // np.timedelta64(1, "m"))
        if len(ahead) == 1 and abs(ahead[0]) <= 840 and ahead[0] % 15 == 0:
            tz, used = timezone(timedelta(minutes=int(ahead[0]))), list(dict.fromkeys(used + also))
    order = {True: "day first", False: "month first", None: ""}[stamps.day_first]
    assumed = tz is not None and bool(np.isnan(offsets).all())
    shown = f"in its own zone, shown in {tz}" if columns.options.tz and not assumed else str(tz or "no time zone")
    details = ", ".join(filter(None, [stamps.spelling, order, shown]))
    columns.say(f"time: {' + '.join(map(columns.name, used))} ({details})")
    return Times(values, tz, used, stamps.day_first, assumed)


def _from_group(columns: Columns, group: list[int], usual: bool | None) -> tuple[Stamps, list[int]] | None:
    sheet = columns.sheet

    def having(*roles: str) -> list[int]:
        return [i for role in roles for i in group if columns.meanings[i].role == role]

    dated: tuple[Stamps, list[int]] | None = None
    for index in sorted(having("stamp", "date", "time", "end", "day"), key=lambda i: columns.meanings[i].rank >= 0):
        role = columns.meanings[index].role
        if (role == "day" and having("month")) or (role in ("end", "day") and dated):
            continue
        order = _stated_order(columns, index, usual)
        stamps = parse_stamps(sheet, _as_stated(columns, index), columns.options.day_first, order)
        # Seconds since the start, or since midnight, look like a spreadsheet's days but for their long fractions.
        elapsed = stamps.spelling == "spreadsheet days" and role != "date"
        if elapsed and columns.meanings[index].unit is None:
            elapsed = not pc.match_substring_regex(sheet.columns[index].cast(pa.string()), r"[.,]\d{4}").true_count
        if not np.isnat(stamps.times).all() and not elapsed:
            if stamps.has_clock:
                return stamps, [index]
            dated = dated or (stamps, [index])
    parts = [next(iter(having(role)), -1) for role in ("year", "month", "day")]
    if dated is None and min(parts) >= 0:
        dated = Stamps(_calendar(columns, parts), np.full(len(sheet.lines), np.nan)), parts
    if dated is None:
        return None
    stamps, used = dated
    # A column in seconds counts from the start of a flight; and one with colons is more surely the clock.
    clocked = [i for i in having("time", "hour", "stamp") if i not in used and columns.meanings[i].unit is None]
    clocked = [i for i in clocked if columns.meanings[i].role == "hour" or (seconds_in(sheet.names[i]) or 3600) == 3600]
    for index in sorted(
        clocked or _unnamed_clocks(columns, stamps), key=lambda i: ":" not in str(sheet.columns[i].drop_null()[0])
    ):
        clocks, offsets = parse_clocks(sheet.columns[index])
        if np.isnat(clocks).all() and len(sheet.columns[index].unique()) <= 2:
            continue
        used = [*used, index]
        whole_hours = not (clocks[~np.isnat(clocks)] % np.timedelta64(1, "h")).any()
        for role, size_us in (("minute", 6e7), ("second", 1e6)):
            # Beside a column called max, min is the minimum.
            if whole_hours and having(role) and not {"min", "max"} <= set(map(key, sheet.names)):
                used.append(having(role)[0])
                clocks = clocks + np.round(columns.numbers(used[-1]).values * size_us).astype("m8[us]")
        return replace(stamps, times=stamps.times + clocks, offsets=np.fmax(offsets, stamps.offsets)), used
    if (
        (stamps.times[1:] == stamps.times[:-1]).any()
        and (watch := stopwatch(columns, used))
        and watch[1][-1] > watch[1][0]
    ):
        return read_undated(columns, usual, stamps)
    return stamps, used


def _stated_format(columns: Columns, index: int | None) -> str:
    """The order of a date's fields, such as `yy mm dd`, from the column's name or a title row about the format."""
    sheet = columns.sheet
    texts = [] if index is None else [sheet.names[index], *sheet.around(index)]
    texts += [title for row in sheet.above if "format" in (title := " ".join(row).lower())]
    found = (fields for text in texts for fields in _FORMAT.findall(text.lower()))
    return next((" ".join(fields) for fields in found if len({field[0] for field in fields}) == 3), "")


def _stated_order(columns: Columns, index: int | None, usual: bool | None) -> bool | None:
    """Whether the day comes first, as far as the file, its provider or its fellows say."""
    stated = {"d": True, "m": False}.get(_stated_format(columns, index)[:1])
    return next((order for order in (stated, columns.layout.day_first, usual) if order is not None), None)


def _as_stated(columns: Columns, index: int) -> pa.Array:
    """A column of dates, respelled where only its stated format tells how to read it."""
    column, stated = columns.sheet.columns[index], _stated_format(columns, index)
    if stated not in _RESPELLED or pa.types.is_timestamp(column.type):
        return column
    pattern, spelling = _RESPELLED[stated]
    return pc.replace_substring_regex(column.cast(pa.string()), rf"^\s*{pattern}(\D|$)", rf"{spelling}\4")


def _unnamed_clocks(columns: Columns, days: Stamps) -> list[int]:
    """Columns under unknown names whose times of day, beside the `days`, rise from row to row."""
    sheet, found = columns.sheet, []
    for index, (name, meaning) in enumerate(zip(sheet.names, columns.meanings, strict=True)):
        cells = sheet.columns[index][:200]
        if meaning.role or not pa.types.is_string(cells.type) or re.search("(?i)max|peak|sun|dur", name):
            continue
        if pc.match_substring_regex(cells, r"^\s*\d\d?:\d\d").true_count > len(cells) / 2:
            steps = np.diff(days.times[:200] + parse_clocks(cells)[0]) / np.timedelta64(1, "s")
            found += [index] * bool(max((steps >= 0).sum(), (steps <= 0).sum()) >= 0.8 * len(steps))
    return found


def _calendar(columns: Columns, parts: list[int]) -> np.ndarray:
    year, month, day = (columns.numbers(index, "month" * (index == parts[1])).values for index in parts)
    year = np.where(year < 70, year + 2000, np.where(year < 100, year + 1900, year))
    real = (year >= 1900) & (year < 2200) & (month >= 1) & (month <= 12) & (day >= 1) & (day <= 31)
    codes, spelled = pd.factorize(np.where(real, year * 10000 + month * 100 + day, 0).astype(int))
    return pd.to_datetime(spelled.astype(str), format="%Y%m%d", errors="coerce").as_unit("us").to_numpy()[codes]


def _stated_offset(columns: Columns, index: int) -> float | None:
    """Minutes ahead of UTC, if the column's name, the title rows or the layout say so."""
    sheet = columns.sheet
    if "offset" in sheet.facts and columns.meanings[index].zone != "utc":
        minutes = parse_offsets(pa.array([sheet.facts["offset"]]))[0]
        return None if np.isnan(minutes) else float(minutes)
    texts = [sheet.names[index], *sheet.around(index)[: len(sheet.below)]]
    if columns.meanings[index].zone != "local":
        titles = (" ".join(row) for row in sheet.above)
        # The moment of the export, with its zone, says nothing about the data's.
        texts += [title for title in titles if not re.search(r"(?i)\d:\d\d:\d\d|\d{4}|local|offset", title)]
    for text in texts:
        if found := re.search(r"(?i)(?<![a-z])(?:utc|gmt)(?:\s*[+-]\d\d?(?::?\d\d)?)?(?![a-z])", text):
            return float(parse_offsets(pa.array([found[0]]))[0])
    zone = "utc" if columns.meanings[index].zone == "utc" else columns.layout.zone
    return float(parse_offsets(pa.array([zone]))[0]) if zone else None


def _no_time(columns: Columns) -> InputError:
    sheet = columns.sheet
    if (index := columns.first("stamp", "date", "time", "end")) is None:
        if any(map(DATED.search, sheet.names[:3])):
            return InputError(f"{sheet.file} has no header. Add a first line that names the columns: time,lat,lon,pm25")
        return InputError(f"{sheet.file} has no time column among {columns.names()}. Name it with --columns time=NAME.")
    row = np.argmax(sheet.columns[index].is_valid().to_numpy(zero_copy_only=False))
    return InputError(
        f"{sheet.at(row)}: {quote(sheet.columns[index][row])} in {columns.name(index)} holds no date. "
        "Write times as 2024-03-02 09:00, or name the right columns with --columns date=NAME,time=NAME."
    )


def _set_aside_unread(columns: Columns, times: np.ndarray, used: list[int]) -> None:
    sheet = columns.sheet
    rows = np.flatnonzero(np.isnat(times))
    if not len(rows):
        return
    filled = sum(column.take(rows).is_valid().to_numpy(zero_copy_only=False).astype(int) for column in sheet.columns)
    rows = rows[np.asarray(filled) > 1]
    # Totals and notes under the table do not count against the column.
    last = np.flatnonzero(~np.isnat(times)).max(initial=-1)
    inside = rows if (rows > last).sum() > 15 or last < 0 else rows[rows < last]
    if len(np.unique(sheet.lines[inside])) > max(1 if last >= 0 else 0, 0.1 * len(times)):
        cell = " ".join(str(sheet.columns[index][inside[0]].as_py() or "") for index in used)
        raise InputError(
            f"{sheet.at(inside[0])}: {quote(cell)} is not a date and time ({counted(len(inside), 'such row')}). "
            "Write times as 2024-03-02 09:00, or name the right column with --columns time=NAME."
        )
    columns.log.set_aside(sheet.file, sheet.lines[rows], "no readable time")


def _to_instants(columns: Columns, times: np.ndarray, offsets: np.ndarray) -> tuple[np.ndarray, tzinfo | None]:
    sheet = columns.sheet
    zoned, naive = ~np.isnat(times) & ~np.isnan(offsets), ~np.isnat(times) & np.isnan(offsets)
    zone = time_zone(columns.options.tz) if columns.options.tz else None
    if zone is None and not zoned.any():
        return times, None
    values = np.where(zoned, times - np.nan_to_num(offsets).astype("m8[m]"), NO_TIME)
    if zone is None:
        if naive.sum() == 1 and zoned.sum() > 50:
            columns.log.set_aside(sheet.file, sheet.lines[naive], "no time zone, unlike every other row")
        elif naive.any():
            raise InputError(
                f"{sheet.at(np.argmax(naive))} names no time zone, but line {sheet.lines[np.argmax(zoned)]} does. "
                "Give the zone of times without one with --tz."
            )
        ahead = np.unique(offsets[zoned])
        return values, timezone(timedelta(minutes=ahead[0] if len(ahead) == 1 else 0))
    local = pd.DatetimeIndex(times[naive]).tz_localize(zone, ambiguous="NaT", nonexistent="NaT")
    values[naive] = local.tz_convert(None).to_numpy()
    reason = f"the clocks of {zone} skip or repeat this time; if the logger's did not, give --tz as an offset"
    columns.log.set_aside(sheet.file, sheet.lines[naive & np.isnat(values)], reason)
    return values, zone
