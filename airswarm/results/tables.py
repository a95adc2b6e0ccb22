"""The one writer of CSV files: UTF-8, ISO 8601 times, and no cell that a spreadsheet would run."""

import csv
import io
import re
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from airswarm.environment.readers.formulas import guard

# Semicolons and tabs too, as spreadsheets in many countries split on them.
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]')
_ROWS_AT_ONCE = 500_000
TimeUnit = Literal["s", "ms", "us"]


def write_csv(frame: pd.DataFrame, path: str | Path) -> None:
    """Write `frame` without its index. Missing values are empty cells."""
    names = [guard(str(name)) for name in frame.columns]
    header = io.StringIO()
    risky = any(map(_NEEDS_QUOTES.search, names))
    csv.writer(header, lineterminator="\n", quoting=csv.QUOTE_ALL if risky else csv.QUOTE_MINIMAL).writerow(names)
    # Chosen once for each column, since a reader takes the format of all its times from the first.
    units = [
        _time_unit(column) if pd.api.types.is_datetime64_any_dtype(column) else None for _, column in frame.items()
    ]
    with Path(path).open("wb") as file:
        file.write(header.getvalue().encode())
        for first in range(0, len(frame) if names else 0, _ROWS_AT_ONCE):
            part = frame.iloc[first : first + _ROWS_AT_ONCE]
            columns, quoted = zip(*map(_cells, (column for _, column in part.items()), units), strict=True)
            style = pyarrow.csv.WriteOptions(include_header=False, quoting_style="needed" if any(quoted) else "none")
            pyarrow.csv.write_csv(pa.table(list(columns), names=names), file, style)


def _cells(column: pd.Series, time_unit: TimeUnit | None) -> tuple[pa.Array, bool]:
    """Also whether any needs quotes."""
    if pd.api.types.is_numeric_dtype(column.dtype):
        return pa.array(column, from_pandas=True), False
    codes, distinct = pd.factorize(column.map(str, na_action="ignore") if column.dtype == object else column)
    texts = _iso(pd.DatetimeIndex(distinct), time_unit) if time_unit else [guard(str(value)) for value in distinct]
    quoted = not time_unit and any(map(_NEEDS_QUOTES.search, texts))
    return pa.array(texts, pa.string()).take(pa.array(codes, mask=codes < 0)), quoted


def iso_times(times: pd.Series) -> list[str]:
    """ISO 8601, with the offset where the times have a zone."""
    return _iso(pd.DatetimeIndex(times), _time_unit(times))


def _time_unit(times: pd.Series) -> TimeUnit:
    microseconds = times.dt.microsecond.fillna(0)
    return "us" if (microseconds % 1000).any() else "ms" if microseconds.any() else "s"


def _iso(times: pd.DatetimeIndex, unit: TimeUnit) -> list[str]:
    local = times.tz_localize(None)
    texts = np.datetime_as_string(local.to_numpy(), unit=unit)
    if times.tz is not None:
        codes, minutes = pd.factorize((local - times.tz_convert(None)) // pd.Timedelta(minutes=1))
        offsets = [f"{'-' if m < 0 else '+'}{abs(m) // 60:02}:{abs(m) % 60:02}" for m in minutes]
        texts = np.strings.add(texts, np.array(offsets, str)[codes])
    return texts.tolist()
