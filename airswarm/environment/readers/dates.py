"""One column of dates, or of times of day. Times are datetime64[us] on the wall clock, offsets are minutes."""

import re
import warnings
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from airswarm.environment.readers.log import quote
from airswarm.environment.readers.numbers import MONTHS
from airswarm.environment.readers.sheet import Sheet, distinct
from airswarm.environment.readers.vocabulary import TABLE
from airswarm.errors import InputError

NO_TIME = np.datetime64("NaT", "us")
_HALF = r"(?:\s*[ap]\.?m\.?)"
_ZONE = r"\s*\(?(?P<zone>(?:utc|gmt)?\s*[+-]\d\d?(?::?\d\d)?|[a-z]{1,4})?\)?(?:\s*\(.*\))?"
_COLON_CLOCK = rf"\d\d?:\d\d?(?::\d\d?(?:[.,:]\d+)?)?{_HALF}?"
_OTHER_CLOCK = rf"(?:\d\d?[.h-]\d\d(?:[.-]\d\d)?|\d{{6}}|\d{{4}}|\d\d?h?){_HALF}?"
_STAMPS = (
    rf"^(?P<date>.*?\d)(?:t|[\s,_:-]+|\s+at\s+)(?P<clock>{_COLON_CLOCK})(?:\s+-\s+{_COLON_CLOCK})?{_ZONE}$",
    rf"^(?P<date>\d+[-/.]\d+[-/.]\d+|\d{{8}})(?:t|[\s,_:]+)(?P<clock>{_OTHER_CLOCK}){_ZONE}$",
    r"^(?P<date>(?:19|20)\d\d[01]\d[0-3]\d)(?P<clock>[0-2]\d(?:[0-5]\d){0,2})(?P<zone>)$",
    r"^(?P<date>.*?)(?P<clock>)\s*(?P<zone>utc|gmt|z)?$",
)
_CLOCK = (
    r"^(?P<hour>\d\d?)(?:[:.h-]?(?P<minute>\d\d?)(?:[:.-]?(?P<second>\d\d?)(?:[.,:](?P<part>\d+))?)?)?h?"
    rf"\s*(?P<half>[ap])?(?:\.?m\.?)?(?:\s+-\s+{_COLON_CLOCK})?{_ZONE}$"
)
_YEAR_LAST = re.compile(r"(?:[a-z]+,? )?(\d\d?)([-/. ]) ?(\d\d?)[-/. ] ?(\d{4}|\d\d)")
_YEAR_FIRST = re.compile(r"\d{4}[-/. ]+\d\d?[-/. ]+\d\d?|(19|20)\d{6}")
_MONTH_NAMED = re.compile(rf"(?=.*({'|'.join(MONTHS)}))\D*\d+\D+\d+(:\d\d:\d\d \d{{4}})?")


class DayOrMonthError(InputError):
    """Other files with the same header may yet settle it."""


@dataclass(frozen=True, eq=False)
class Stamps:
    times: np.ndarray
    offsets: np.ndarray
    """(rows,) NaN where no zone is named."""
    has_clock: bool = True
    day_first: bool | None = None
    """The order in which dates such as 01/02/2024 were read, if there were any."""
    spelling: str = ""


def parse_stamps(sheet: Sheet, column: pa.Array, day_first: bool | None, usual: bool | None = None) -> Stamps:
    """Dates, with or without a time. `usual` is the order to use if neither `day_first` nor the dates give one."""
    stamps = _stamps(sheet, column, day_first, usual)
    # Clocks that were never set start in 1970, and spreadsheets put a bare time of day in 1899.
    real = (stamps.times >= np.datetime64("1971")) & (stamps.times < np.datetime64("2200"))
    return replace(stamps, times=np.where(real, stamps.times, NO_TIME))


def _stamps(sheet: Sheet, column: pa.Array, day_first: bool | None, usual: bool | None) -> Stamps:
    if pa.types.is_timestamp(column.type):
        index = pd.DatetimeIndex(column.to_pandas()).as_unit("us")
        local = index.tz_localize(None)
        offsets = (local - index.tz_convert(None)) / pd.Timedelta(minutes=1) if index.tz else np.nan
        return Stamps(local.to_numpy(), np.zeros(len(index)) + offsets, bool((local != local.normalize()).any()))
    codes, texts = distinct(column.cast(pa.string()))
    try:
        times = texts.cast(pa.timestamp("us")).to_numpy(zero_copy_only=False) if _is_iso(texts) else None
    except pa.ArrowInvalid:
        times = None
    if times is not None:
        return Stamps(times[codes], np.full(len(codes), np.nan), bool((times != times.astype("M8[D]")).any()))
    texts = pc.replace_substring_regex(_tidied(texts), r"^(\d{8,})\.0$", r"\1")
    if counted := _counted(texts):
        times, offset, spelling = counted
        has_clock = bool((times != times.astype("M8[D]"))[~np.isnat(times)].any())
        return Stamps(times[codes], np.full(len(codes), offset), has_clock, spelling=spelling)
    parts = pc.extract_regex(texts, _STAMPS[0])
    for pattern in _STAMPS[1:]:
        if parts.null_count:
            parts = pc.coalesce(parts, pc.extract_regex(texts, pattern))
    date_codes, dates = distinct(pc.struct_field(parts, "date"))
    days, order = _days(sheet, dates.to_pylist(), date_codes[codes], day_first, usual)
    clocks = pc.struct_field(parts, "clock").fill_null("")
    blank = pc.equal(clocks, "").to_numpy(zero_copy_only=False)
    times = days[date_codes] + np.where(blank, np.timedelta64(0, "us"), parse_clocks(clocks)[0])
    has_clock = bool((times != days[date_codes])[~np.isnat(times)].any())
    return Stamps(times[codes], parse_offsets(pc.struct_field(parts, "zone"))[codes], has_clock, order)


def parse_clocks(column: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """(rows,) times since midnight, up to 24:00, and any offsets beside them."""
    codes, texts = distinct(column.cast(pa.string()))
    texts = pc.replace_substring_regex(_tidied(texts), r"^(1899-12-3[01]|19[07]0-01-01)[ t]", "")
    figures = _figures(texts)
    known = figures[~np.isnan(figures)]
    if len(known) > len(texts) / 2 and known.max() <= 1 and (known % 1).any():
        return _span(np.round(figures * 86400))[codes], np.full(len(codes), np.nan)
    if (known > 24).sum() > max(1, len(known) / 2) and not (known % 1).any():
        padded = pc.utf8_lpad(texts, 6 if known.max() > 2400 else 4, "0")
        texts = pc.if_else(pa.array(np.isnan(figures)), texts, padded)
    texts = pc.replace_substring_regex(texts, r"^(\d\d?)\.0$", r"\1")
    parts = pc.extract_regex(texts, _CLOCK)
    hour, minute, second = (_figures(pc.struct_field(parts, name)) for name in ("hour", "minute", "second"))
    part = _figures(pc.binary_join_element_wise("0.", pc.struct_field(parts, "part"), "0", ""))
    half = pc.struct_field(parts, "half").fill_null("").to_numpy(zero_copy_only=False)
    hour = np.where((half == "") | (hour > 12), hour, hour % 12 + 12 * (half == "p"))
    seconds = 3600 * hour + 60 * np.nan_to_num(minute) + np.nan_to_num(second) + part
    # 9.5 may be half past nine, or five past.
    unclear = pc.match_substring_regex(texts, r"^\d+\.\d$").to_numpy(zero_copy_only=False)
    seconds[(seconds > 86400) | (minute > 59) | (second > 60) | unclear] = np.nan
    return _span(seconds)[codes], parse_offsets(pc.struct_field(parts, "zone"))[codes]


def parse_offsets(column: pa.Array) -> np.ndarray:
    """(rows,) minutes ahead of UTC, from Z, CET, +05:30 or -5; NaN for anything else."""
    codes, texts = distinct(column)
    minutes = np.full(len(texts), np.nan)
    for index, text in enumerate(pc.utf8_lower(texts).to_pylist()):
        if found := re.fullmatch(r"\s*(?:utc|gmt)?\s*([+-]?)(1[0-4]|0?\d)(?::?([0-5]\d))?\s*", text):
            minutes[index] = (60 * int(found[2]) + int(found[3] or 0)) * (-1 if found[1] == "-" else 1)
        else:
            minutes[index] = 60 * TABLE["zones"].get(text.strip(), np.nan)
    return minutes[codes]


def _is_iso(texts: pa.Array) -> bool:
    return bool(pc.all(pc.match_substring_regex(texts[:50], r"^\d{4}-\d\d-\d\d([T ][\d:.]+)?$")).as_py())


def _tidied(texts: pa.Array) -> pa.Array:
    if not pc.all(pc.string_is_ascii(texts)).as_py():
        texts = pc.utf8_normalize(texts, "NFKC")
        spellings = {
            r"(上午|午前|오전)\s*([\d:]+)": r"\2 am",
            r"(下午|午後|오후)\s*([\d:]+)": r"\2 pm",
            r"[年月년월]\s*": "-",
            "[日일]": " ",
            r"[时時시分]\s*(\d)": r":\1",
            "[时時시分秒\ufeff]": "",
        }
        for pattern, plain in spellings.items():
            texts = pc.replace_substring_regex(texts, pattern, plain)
    return pc.utf8_trim(pc.utf8_lower(texts), " \t'\"\0")


def _figures(texts: pa.Array) -> np.ndarray:
    plain = pc.match_substring_regex(texts, r"^\d+([.,]\d*)?$")
    return pc.replace_substring(pc.if_else(plain, texts, None), ",", ".").cast(pa.float64()).to_numpy(False)


def _span(seconds: np.ndarray) -> np.ndarray:
    return np.round(seconds * 1e6).astype("m8[us]")


def _counted(texts: pa.Array) -> tuple[np.ndarray, float, str] | None:
    """Times given as one number: since 1970, or as a spreadsheet counts days. Either must fall in 1990 to 2050."""
    figures = _figures(texts)
    known = figures[figures > 0]
    if len(known) < len(texts) / 2 or pc.match_substring_regex(texts, _STAMPS[2]).true_count >= 0.9 * len(known):
        return None
    # Name, size in seconds, count at the start of 1970, offset.
    clocks = [(f"Unix {unit}", 1e3**-power, 0, 0.0) for power, unit in enumerate(("seconds", "ms", "µs", "ns"))]
    for spelling, size, origin, offset in [*clocks, ("spreadsheet days", 86400, 25569, np.nan)]:
        seconds = (figures - origin) * size
        plausible = (seconds > 6.3e8) & (seconds < 2.53e9)
        if plausible.sum() > 0.8 * len(known):
            seconds = np.where(plausible, np.round(seconds, 0 if origin else 6), np.nan)
            return np.datetime64(0, "us") + _span(seconds), offset, spelling
    return None


def _days(
    sheet: Sheet, dates: list[str], codes: np.ndarray, day_first: bool | None, usual: bool | None
) -> tuple[np.ndarray, bool | None]:
    """Each distinct date as a day, and the order of day and month that was used."""
    dates = [date.strip(" .") for date in dates]
    year_last = {index: found for index, date in enumerate(dates) if (found := _YEAR_LAST.fullmatch(date))}
    year_first = [index for index, date in enumerate(dates) if _YEAR_FIRST.fullmatch(date)]
    named = [index for index, date in enumerate(dates) if _MONTH_NAMED.fullmatch(date[:80])]
    order = _order(sheet, year_last, codes, day_first, usual) if year_last else None
    spelled = {index: re.sub(r"\D+", "-", dates[index]) for index in year_first}
    for index, found in year_last.items():
        day, month = found.group(1, 3) if order else found.group(3, 1)
        century = "" if len(found[4]) == 4 else "20" if found[4] < "70" else "19"
        spelled[index] = f"{century}{found[4]}-{month}-{day}"
    days = np.full(len(dates), NO_TIME)
    days[list(spelled)] = pd.to_datetime(list(spelled.values()), format="ISO8601", errors="coerce").as_unit("us")
    with warnings.catch_warnings(action="ignore"):
        texts = [dates[index] for index in named]
        days[named] = pd.to_datetime(texts, format="mixed", dayfirst=True, errors="coerce").as_unit("us")
    swappable = year_first and (pd.DatetimeIndex(days[year_first]).day <= 12).all()
    if swappable and year_last and all(max(int(found[1]), int(found[3])) > 12 for found in year_last.values()):
        raise InputError(
            f"{sheet.at(np.argmax(codes == min(year_last)))}: dates after the 12th are text and the others are not, "
            "as when a spreadsheet has swapped day and month. Read the file as it was before it was opened there."
        )
    return days, order


def _order(
    sheet: Sheet, dates: dict[int, re.Match[str]], codes: np.ndarray, day_first: bool | None, usual: bool | None
) -> bool:
    def cell(index: int) -> str:
        return f"{sheet.at(np.argmax(codes == index))}: {quote(dates[index][0])}"

    first = next(iter(dates))
    leading, years = ({found[group] for found in dates.values()} for group in (1, 4))
    if len(leading) == 1 and len(years) > 2 and len(dates[first][4]) == 2 and day_first is None:
        raise InputError(f"{cell(first)} may start with the year. Write years in full, or pass --day-first.")
    proofs = {
        order: index
        for order, group in ((True, 1), (False, 3))
        for index, found in reversed(dates.items())
        if 12 < int(found[group]) <= 31
    }
    if len(proofs) == 2:
        raise InputError(f"{cell(proofs[True])} has the day first, but {cell(proofs[False])} the month. Use one order.")
    if day_first is not None and (not day_first) in proofs:
        option = "--day-first" if day_first else "--month-first"
        raise InputError(f"{cell(proofs[not day_first])} cannot be read with {option}. Leave that option out.")
    # Dates with points have the day first wherever they are written.
    dotted = True if all(found[2] == "." for found in dates.values()) else None
    order = next((order for order in (*proofs, day_first, usual, dotted) if order is not None), None)
    unclear = [index for index, found in dates.items() if int(found[1]) != int(found[3])]
    if order is None and unclear:
        raise DayOrMonthError(
            f"{cell(unclear[0])} may have the day or the month first. Pass --day-first or --month-first."
        )
    return bool(order)
