"""Spreadsheets and zip archives."""

import datetime as dt
import io
import re
import zipfile
from collections.abc import Iterator
from typing import IO

import numpy as np

from airswarm.environment.readers.files import check_size
from airswarm.environment.readers.log import listing, quote
from airswarm.environment.readers.sheet import HEAD_ROWS, Sheet, clean, find_header, text_columns
from airswarm.errors import InputError

ZIP, OLD_EXCEL = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_MOST_CELLS = 40_000_000


def open_archive(stream: IO[bytes], file: str) -> zipfile.ZipFile:
    archive = zipfile.ZipFile(stream)
    check_size(file, sum(member.file_size for member in archive.infolist()))
    if any(member.flag_bits & 1 for member in archive.infolist()):
        raise InputError(f"{file} is locked with a password. Unpack it first.")
    return archive


def read_workbook(data: bytes, file: str, stem: str, named: set[str], only: str | None) -> Iterator[Sheet]:
    from python_calamine import CalamineError, CalamineWorkbook

    if data.startswith(ZIP):
        _check_extents(open_archive(io.BytesIO(data), file), file)
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        if only is not None and only not in book.sheet_names:
            raise InputError(f"{file} has no sheet {quote(only)}. Choose --sheet from: {listing(book.sheet_names)}.")
        tabs = {
            tab: book.get_sheet_by_name(tab, load_merged_cells=False).to_python(skip_empty_area=False)
            for tab in ([only] if only else book.sheet_names)
        }
    except CalamineError as error:
        raise InputError(f"{file} cannot be opened as a workbook ({error}). Save it again, or as CSV.") from error
    tabs = {tab: cells for tab, cells in tabs.items() if cells}
    if not tabs:
        raise InputError(f"{file} is empty. Export it again.")
    for tab, cells in tabs.items():
        rows = [[_cell_text(cell) for cell in row] for row in cells]
        header, start = find_header(rows[:HEAD_ROWS], named)
        label, name = (f"{file} [{tab}]", f"{stem} {tab}") if len(tabs) > 1 else (file, stem)
        columns = text_columns(rows[start:], len(rows[header]))
        lines = np.arange(start, len(rows)) + 1
        yield Sheet(
            label, name, list(map(clean, rows[header])), columns, lines, rows[:header], rows[header + 1 : start]
        )


def _check_extents(book: zipfile.ZipFile, file: str) -> None:
    """A sheet is held in memory up to its farthest cell, however empty the rest is."""
    for member in book.namelist():
        if member.startswith("xl/worksheets/sheet"):
            corner = re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', book.open(member).read(4096))
            if corner:
                width = sum((letter - 64) * 26**place for place, letter in enumerate(reversed(corner[1])))
                check_size(file, width * int(corner[2]), _MOST_CELLS, "cells")


def _cell_text(cell: object) -> str:
    if isinstance(cell, float):
        return str(int(cell)) if cell.is_integer() else repr(cell)
    if isinstance(cell, dt.timedelta):
        seconds = round(cell.total_seconds())
        return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"
    # A spreadsheet keeps the time 24:00 as the first day of its calendar.
    return "24:00" if str(cell) in ("1900-01-01", "1900-01-01 00:00:00") else str(cell)
