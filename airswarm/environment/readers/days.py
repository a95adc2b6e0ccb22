"""Dates without a time, and the question of whether the day or the month comes first."""

import re
import time
import warnings

import numpy as np
import pandas as pd

from airswarm.environment.readers.log import quote
from airswarm.environment.readers.months import in_english
from airswarm.environment.readers.numbers import MONTHS
from airswarm.environment.readers.sheet import Sheet
from airswarm.errors import InputError

_LONG_LOG = 50  # rows
_LONG_AGO = 5  # years
NO_TIME = np.datetime64("NaT", "us")
_YEAR_LAST = re.compile(r"(?:[a-z]+,? )?(\d\d?)([-/. ]) ?(\d\d?)[-/. ] ?(\d{4}|\d\d)")
_YEAR_FIRST = re.compile(r"\d{4}[-/. ]+\d\d?[-/. ]+\d\d?|(19|20)\d{6}")
_MONTH_NAMED = re.compile(rf"(?=.*({'|'.join(MONTHS)}))\D*\d+\D+\d+(:\d\d:\d\d \d{{4}})?")


class DayOrMonthError(InputError):
    """Other files with the same header may yet settle it."""


def parse_days(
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
    days[named] = _named_days([dates[index] for index in named])
    foreign = [i for i in np.flatnonzero(np.isnat(days)) if re.fullmatch(r"\D*\d+\D+\d+\D*", dates[i][:80])]
    if foreign := [index for index in foreign if re.search(r"[^\W\d]{3}", dates[index])]:
        days[foreign] = _named_days(in_english([dates[index] for index in foreign]))
    swappable = year_first and (pd.DatetimeIndex(days[year_first]).day <= 12).all()
    if swappable and year_last and all(max(int(found[1]), int(found[3])) > 12 for found in year_last.values()):
        raise InputError(
            f"{sheet.at(np.argmax(codes == min(year_last)))}: dates after the 12th are text and the others are not, "
            "as when a spreadsheet has swapped day and month. Read the file as it was before it was opened there."
        )
    return days, order


def _named_days(dates: list[str]) -> np.ndarray:
    dates = [date if _MONTH_NAMED.fullmatch(date[:80]) else "" for date in dates]
    with warnings.catch_warnings(action="ignore"):
        return pd.to_datetime(dates, format="mixed", dayfirst=True, errors="coerce").as_unit("us").to_numpy()


def _order(
    sheet: Sheet, dates: dict[int, re.Match[str]], codes: np.ndarray, day_first: bool | None, usual: bool | None
) -> bool:
    def cell(index: int) -> str:
        return f"{sheet.at(np.argmax(codes == index))}: {quote(dates[index][0])}"

    first = next(iter(dates))
    leading, years = ({found[group] for found in dates.values()} for group in (1, 4))
    if len(leading) == 1 and len(dates[first][4]) == 2 and day_first is None and usual is None:
        # Either the last field runs as days do, or the first is a recent year and the last one long past.
        lead, last = int(dates[first][1]), int(dates[first][4])
        if len(years) > 2 or (
            dates[first][2] != "." and max(12, last + _LONG_AGO) < lead <= time.gmtime().tm_year % 100
        ):
            raise InputError(
                f"{cell(first)} may start with the year. If so, add (yy/mm/dd) to the column's name; "
                "if not, pass --day-first."
            )
    proofs = {
        order: index
        for order, group in ((True, 1), (False, 3))
        for index, found in reversed(dates.items())
        if 12 < int(found[group]) <= 31
    }
    if len(proofs) == 2 or (day_first is not None and (not day_first) in proofs):
        # One garbled date in a long log does not outvote the rest; it is set aside as unreadable.
        rows = np.bincount(codes, minlength=max(dates) + 1)
        for proved, group in ((True, 1), (False, 3)):
            if (
                sum(rows[index] for index, found in dates.items() if 12 < int(found[group]) <= 31)
                == 1
                < len(codes) / _LONG_LOG
            ):
                proofs.pop(proved, None)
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
