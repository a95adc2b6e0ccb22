"""From paths, folders and globs to sheets."""

import bz2
import datetime as dt
import glob
import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from functools import cache
from os import PathLike
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from airswarm.environment.readers.delimited import parse_delimited
from airswarm.environment.readers.formulas import guard
from airswarm.environment.readers.log import Log, listing, quote
from airswarm.environment.readers.options import ReadOptions
from airswarm.environment.readers.sheet import HEAD_ROWS, Sheet, clean, find_header, text_columns
from airswarm.environment.readers.vocabulary import key
from airswarm.errors import InputError
from airswarm.text import decode

Paths = str | PathLike[str] | Iterable[str | PathLike[str]]

MAX_BYTES = 2_000_000_000
"""For all the files together, and for each once unpacked."""
MAX_CELLS = 400_000_000
_MARK, _DRAFT = ".airswarm", re.compile(r"unfinished-[0-9a-f]{8}-")
_UNPACKERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
_TABLES = (".csv", ".tsv", ".txt", ".dat", ".parquet", ".pq", ".zip", *_WORKBOOKS, *_UNPACKERS)
_ZIP, _OLD_EXCEL, _PARQUET = b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"PAR1"
_NOT_TABLES = {"a picture": (b"\x89PNG", b"\xff\xd8\xff"), "a PDF": (b"%PDF",), "NetCDF": (b"\x89HDF", b"CDF\x01")}


def find_files(paths: Paths, log: Log | None = None) -> dict[Path, bool]:
    """Each file once, in order, with whether it was asked for by name or only found in a folder.

    Results that airswarm wrote are not readings, unless they are named or there is nothing else.
    """
    found: dict[Path, tuple[Path, bool]] = {}
    results: dict[Path, tuple[Path, bool]] = {}
    written = cache(_written)
    for given in [paths] if isinstance(paths, str | PathLike) else paths:
        path = Path(given).expanduser()
        matches = [path] if path.exists() else sorted(map(Path, glob.glob(str(path), recursive=True)))  # noqa: PTH207
        if not matches:
            raise InputError(f"{path}: no such file or folder. Check the path.")
        for match in (match for match in matches if match == path or not _is_draft(match)):
            files = [match]
            if match.is_dir():
                inside = (file for file in match.rglob("*") if _is_table(file.relative_to(match)) and file.is_file())
                if not (files := sorted(inside)) and match == path and not (match / _MARK).exists():
                    raise InputError(f"{match} holds no tables. Give a folder with {listing(_TABLES, 20)} files.")
            for file in files:
                # Only marks inside what was asked for count: a user may keep readings anywhere.
                folders = [folder for folder in file.parents if match != path or folder.is_relative_to(path)]
                ours = any(file.relative_to(folder).parts[0] in written(folder) for folder in folders)
                (results if ours else found).setdefault(file.resolve(), (file, file == match))
    skipped = [file for real, (file, _) in results.items() if real not in found]
    if found and skipped and log:
        folders_skipped = listing(dict.fromkeys(str(file.parent) for file in skipped), 3)
        log.say("", f"Skipped airswarm's own results in {folders_skipped}; name a file there to have it read")
    if not (found := found or results):
        raise InputError("no files given. Name a file, a folder or a glob.")
    _check_size(listing((str(file) for file, _ in found.values()), 2), sum(file.stat().st_size for file in found))
    return dict(found.values())


def _written(folder: Path) -> set[str]:
    """The names in a folder that its mark lists as airswarm's."""
    mark = folder / _MARK
    lines = mark.read_text(encoding="utf-8", errors="replace").splitlines() if mark.is_file() else []
    return {line.partition("/")[0] for line in lines}


def _is_draft(path: Path) -> bool:
    return any(_DRAFT.match(part) for part in path.parts)


def load_sheets(path: Path, options: ReadOptions, log: Log, label: str | None = None) -> list[Sheet]:
    """The tables in one file: several for a workbook or a zip archive."""
    file = label or path.name
    try:
        _check_size(file, path.stat().st_size)
        with path.open("rb") as stream:
            return list(_sheets(stream, Path(path.name), file, options, log))
    except NotImplementedError as error:  # Windows packs large files with Deflate64, which zipfile lacks
        raise InputError(f"{file} is packed in a way that cannot be read. Unpack it first.") from error
    except (OSError, EOFError, zipfile.BadZipFile, zlib.error, lzma.LZMAError, pa.ArrowException) as error:
        if isinstance(error, OSError) and error.strerror:
            raise InputError(f"cannot read {path}: {error.strerror}. Check the path.") from error
        raise InputError(f"{file} is damaged or cut short ({error}). Download or export it again.") from error


def _is_table(path: Path) -> bool:
    hidden = any(part.startswith((".", "~$", "__MACOSX")) for part in path.parts) or _is_draft(path)
    return path.suffix.lower() in _TABLES and not hidden and not re.match("(?i)read_?me|licen[cs]e", path.name)


def _check_size(file: str, size: int, most_cells: int | None = None) -> None:
    limit, unit = (most_cells, "cells") if most_cells else (MAX_BYTES, "bytes")
    if size > limit:
        raise InputError(f"{file}: over the limit of {limit:,} {unit}. Read fewer stations or a shorter period.")


def _sheets(stream: IO[bytes], name: Path, file: str, options: ReadOptions, log: Log) -> Iterator[Sheet]:
    if unpack := _UNPACKERS.get(name.suffix.lower()):
        stream, name = unpack(stream), Path(name.stem)
    blocks: list[bytes] = []
    while block := stream.read(1 << 24):
        blocks.append(block)
        _check_size(file, sum(map(len, blocks)))
    data = b"".join(blocks)
    del blocks
    for kind, starts in _NOT_TABLES.items():
        if data.startswith(starts):
            raise InputError(f"{file} is {kind}, not a table. Give a CSV file, a workbook or a Parquet file.")
    named = {key(column) for column in options.columns.values()}
    if data.startswith(_PARQUET):
        yield _parquet(data, file, name.stem)
    elif name.suffix.lower() == ".zip":
        archive = _archive(data, file)
        members = {Path(entry.filename): entry for entry in archive.infolist() if not entry.is_dir()}
        for member in sorted(filter(_is_table, members)):
            if member.suffix.lower() != ".zip":
                yield from _sheets(archive.open(members[member]), member, f"{file}/{member}", options, log)
    elif data.startswith((_ZIP, _OLD_EXCEL)):
        yield from _workbook(data, file, name.stem, named, options.sheet)
    else:
        text = _text(data, file, options.encoding, log)
        data = data if text.isascii() and len(text) == len(data) else text.encode()
        del text
        yield parse_delimited(data, file, name.stem, named, log)


def _text(data: bytes, file: str, encoding: str | None, log: Log) -> str:
    if encoding:
        try:
            return data.decode(encoding).removeprefix("\ufeff")
        except UnicodeError:
            raise InputError(f"{file} is not in {encoding}. Give another --encoding, or leave it out.") from None
    text, encoding = decode(data, file)
    if not (encoding.startswith("utf") or text.isascii()):
        log.say(file, f"Text read as {encoding}; if names look garbled, pass --encoding")
    return text


def _archive(data: bytes, file: str) -> zipfile.ZipFile:
    archive = zipfile.ZipFile(io.BytesIO(data))
    _check_size(file, sum(member.file_size for member in archive.infolist()))
    if any(member.flag_bits & 1 for member in archive.infolist()):
        raise InputError(f"{file} is locked with a password. Unpack it first.")
    return archive


def _parquet(data: bytes, file: str, stem: str) -> Sheet:
    import pyarrow.parquet

    source = pyarrow.parquet.ParquetFile(pa.BufferReader(data))
    _check_size(file, source.metadata.num_rows * source.metadata.num_columns, MAX_CELLS)
    table = source.read().flatten()
    columns = {}
    for name, chunks in zip(table.column_names, table.columns, strict=True):
        column = chunks.combine_chunks()
        kind = column.type
        if pa.types.is_floating(kind) or pa.types.is_timestamp(kind):
            columns[name] = column
        elif not (pa.types.is_nested(kind) or pa.types.is_binary(kind) or pa.types.is_large_binary(kind)):
            # An apostrophe here is the user's own, so it is guarded as it would be in a CSV file.
            columns[name] = column = column.cast(pa.string())
            if pc.starts_with(column, "'").true_count:
                columns[name] = pa.array([text and guard(text) for text in column.to_pylist()])
    return Sheet(file, stem, list(columns), list(columns.values()), np.arange(len(table)) + 1)


def _workbook(data: bytes, file: str, stem: str, named: set[str], only: str | None) -> Iterator[Sheet]:
    from python_calamine import CalamineError, CalamineWorkbook

    if data.startswith(_ZIP):
        _check_extents(_archive(data, file), file)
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
                _check_size(file, width * int(corner[2]), MAX_CELLS // 4)


def _cell_text(cell: object) -> str:
    if isinstance(cell, float):
        return str(int(cell)) if cell.is_integer() else repr(cell)
    if isinstance(cell, dt.timedelta):
        seconds = round(cell.total_seconds())
        return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"
    # A spreadsheet keeps the time 24:00 as the first day of its calendar.
    return "24:00" if str(cell) in ("1900-01-01", "1900-01-01 00:00:00") else str(cell)
