"""The one writer of CSV files: UTF-8, ISO 8601 times, and no cell that a spreadsheet would run."""

import csv
import io
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from airswarm.environment.readers.formulas import guard

# Semicolons and tabs too, as spreadsheets in many countries split on them.
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]')


def write_csv(frame: pd.DataFrame, path: str | Path) -> None:
    """Write `frame` without its index. Missing values are empty cells."""
    columns, quoted = [], False
    for _, column in frame.items():
        if pd.api.types.is_numeric_dtype(column.dtype):
            columns.append(pa.array(column, from_pandas=True))
            continue
        if pd.api.types.is_datetime64_any_dtype(column.dtype):
            codes, distinct = pd.factorize(column)
            texts = _iso(pd.DatetimeIndex(distinct))
        else:
            codes, distinct = pd.factorize(column.map(str, na_action="ignore") if column.dtype == object else column)
            texts = [guard(str(value)) for value in distinct]
            quoted = quoted or any(map(_NEEDS_QUOTES.search, texts))
        columns.append(pa.array(texts, pa.string()).take(pa.array(codes, mask=codes < 0)))
    names = [guard(str(name)) for name in frame.columns]
    header = io.StringIO()
    risky = any(map(_NEEDS_QUOTES.search, names))
    csv.writer(header, lineterminator="\n", quoting=csv.QUOTE_ALL if risky else csv.QUOTE_MINIMAL).writerow(names)
    style = pyarrow.csv.WriteOptions(include_header=False, quoting_style="needed" if quoted else "none")
    with Path(path).open("wb") as file:
        file.write(header.getvalue().encode())
        if len(frame) and columns:
            pyarrow.csv.write_csv(pa.table(columns, names=names), file, style)


def _iso(times: pd.DatetimeIndex) -> list[str]:
    local = times.tz_localize(None)
    if local.microsecond.any():
        texts = np.datetime_as_string(local.to_numpy(), unit="us" if (local.microsecond % 1000).any() else "ms")
    else:
        texts = np.datetime_as_string(local.to_numpy(), unit="s")
    if times.tz is not None:
        codes, minutes = pd.factorize((local - times.tz_convert(None)) // pd.Timedelta(minutes=1))
        offsets = [f"{'-' if m < 0 else '+'}{abs(m) // 60:02}:{abs(m) % 60:02}" for m in minutes]
        texts = np.strings.add(texts, np.array(offsets, str)[codes])
    return texts.tolist()
