"""From a file's bytes to sheets, a block of rows at a time."""

import bz2
import codecs
import gzip
import itertools
import lzma
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from airswarm.environment.readers.delimited import parse_delimited
from airswarm.environment.readers.files import check_size, is_table
from airswarm.environment.readers.flightlogs import reader_of
from airswarm.environment.readers.formulas import guard
from airswarm.environment.readers.icartt import is_icartt, parse_icartt
from airswarm.environment.readers.log import Log
from airswarm.environment.readers.options import ReadOptions
from airswarm.environment.readers.sheet import Sheet
from airswarm.environment.readers.vocabulary import key
from airswarm.environment.readers.workbooks import OLD_EXCEL, ZIP, open_archive, read_workbook
from airswarm.errors import InputError
from airswarm.text import decode

BLOCK_BYTES = 48_000_000
BLOCK_CELLS = 12_000_000
_MOST_CELLS = 400_000_000
_MOST_AT_ONCE = 500_000_000  # bytes of a format that cannot be read in blocks
_ROUGH = 1.1  # by how much a size that is foreseen from the first blocks may be out
_UNPACKERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_NOT_TABLES = {"a picture": (b"\x89PNG", b"\xff\xd8\xff"), "a PDF": (b"%PDF",), "NetCDF": (b"\x89HDF", b"CDF\x01")}


def load_sheets(path: Path, options: ReadOptions, log: Log, label: str | None = None) -> Iterator[Sheet]:
    """The tables in one file: several for a workbook or a zip archive, and a long one in blocks."""
    file = label or path.name
    try:
        check_size(file, size := path.stat().st_size)
        with path.open("rb") as stream:
            yield from _sheets(stream, size, Path(path.name), file, options, log)
    except NotImplementedError as error:  # Windows packs large files with Deflate64, which zipfile lacks
        raise InputError(f"{file} is packed in a way that cannot be read. Unpack it first.") from error
    except MemoryError:
        raise
    except (OSError, EOFError, zipfile.BadZipFile, zlib.error, lzma.LZMAError, pa.ArrowException) as error:
        if isinstance(error, OSError) and error.strerror:
            raise InputError(f"cannot read {path}: {error.strerror}. Check the path.") from error
        raise InputError(f"{file} is damaged or cut short ({error}). Download or export it again.") from error


def foreseen(so_far: float, share: float) -> float:
    """The least that something will come to over a whole file, of which `share` has been read."""
    return max(so_far, so_far / max(share, 1e-9) / _ROUGH)


def _sheets(raw: IO[bytes], size: int, name: Path, file: str, options: ReadOptions, log: Log) -> Iterator[Sheet]:
    stream = raw
    if unpack := _UNPACKERS.get(name.suffix.lower()):
        stream, name = unpack(raw), Path(name.stem)
    head = stream.read(4096)
    stream.seek(0)
    for kind, starts in _NOT_TABLES.items():
        if head.startswith(starts):
            raise InputError(f"{file} is {kind}, not a table. Give a CSV file, a workbook or a Parquet file.")
    named = {key(column) for column in options.columns.values()}
    if head.startswith(b"PAR1"):
        yield from _parquet(stream, file, name.stem)
    elif name.suffix.lower() == ".zip":
        archive = open_archive(stream, file)
        members = {Path(entry.filename): entry for entry in archive.infolist() if not entry.is_dir()}
        for member in sorted(filter(is_table, members)):
            entry = members[member]
            if member.suffix.lower() not in (".zip", ".log", ".bin") or reader_of(archive.open(entry).read(99), member):
                yield from _sheets(archive.open(entry), entry.file_size, member, f"{file}/{member}", options, log)
    elif head.startswith((ZIP, OLD_EXCEL)):
        yield from read_workbook(_whole(stream, file), file, name.stem, named, options.sheet)
    elif read_log := reader_of(head, name):
        yield read_log(_whole(stream, file), file, name.stem, log)
    else:
        blocks = _text_blocks(stream, raw, size, file, options.encoding, log)
        first = next(blocks)
        parse = parse_icartt if is_icartt(first[0]) else parse_delimited
        yield from parse(itertools.chain([first], blocks), file, name.stem, named, log)


def _whole(stream: IO[bytes], file: str) -> bytes:
    blocks = list(itertools.islice(iter(lambda: stream.read(_MOST_AT_ONCE // 20), b""), 21))
    check_size(file, sum(map(len, blocks)), _MOST_AT_ONCE)
    return b"".join(blocks)


def _text_blocks(
    stream: IO[bytes], raw: IO[bytes], size: int, file: str, encoding: str | None, log: Log
) -> Iterator[tuple[bytes, float]]:
    """UTF-8 in blocks of whole rows, each with the share of the file that has been read."""
    decoder, rest, total = None, b"", 0
    while True:
        block = stream.read(BLOCK_BYTES)
        last = len(block) < BLOCK_BYTES
        share, total = 1.0 if last else min(raw.tell() / size, 0.999), total + len(block)
        check_size(file, foreseen(total, share))
        # Plain ASCII tells nothing of the encoding, so the first block that is more decides it.
        if decoder is None and (encoding or not block.isascii() or b"\0" in block[:1000]):
            sample = block if last else block[: block.rfind(b"\n") // (step := 2 if b"\0" in block[:99] else 1) * step]
            decoder = codecs.getincrementaldecoder(encoding or _detected(sample, file, log))()
        if decoder is not None:
            try:
                block = decoder.decode(block, last).removeprefix("\ufeff").encode()
            except UnicodeError:
                hint = f"{encoding}. Give another --encoding, or leave it out" if encoding else "one encoding"
                raise InputError(f"{file} is not in {hint}.") from None
        block = rest + block
        if last:
            yield block, share
            return
        end = _last_row_end(block, file)
        block, rest = block[:end], block[end:]
        yield block, share


def _detected(data: bytes, file: str, log: Log) -> str:
    text, encoding = decode(data, file)
    if not (encoding.startswith("utf") or text.isascii()):
        log.say(file, f"Text read as {encoding}; if names look garbled, pass --encoding")
    return encoding


def _last_row_end(block: bytes, file: str) -> int:
    """After the last line break that is not inside quotes."""
    mark = b"\n" if b"\n" in block else b"\r"
    end = last = block.rfind(mark) + 1
    if not end:
        raise InputError(f"{file} is not a table of text: a line is huge.")
    open_quote = block.count(b'"', 0, end) % 2
    while open_quote and end > max(0, last - 100_000):
        earlier = block.rfind(mark, 0, end - 1) + 1
        open_quote, end = (open_quote + block.count(b'"', earlier, end)) % 2, earlier
    return last if open_quote or not end else end


def _parquet(stream: IO[bytes], file: str, stem: str) -> Iterator[Sheet]:
    import pyarrow.parquet

    source = pyarrow.parquet.ParquetFile(stream)
    rows, width = source.metadata.num_rows, max(1, source.metadata.num_columns)
    check_size(file, rows * width, _MOST_CELLS, "cells")
    empty = [pa.RecordBatch.from_pylist([], source.schema_arrow)]
    done = 0
    for block, batch in enumerate(source.iter_batches(BLOCK_CELLS // width, use_threads=False) if rows else empty):
        sheet = _typed_sheet(pa.Table.from_batches([batch]).flatten(), file, stem, done + 1)
        done += len(batch)
        yield replace(sheet, block=block, share=done / max(rows, 1))


def _typed_sheet(table: pa.Table, file: str, stem: str, first_line: int) -> Sheet:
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
    return Sheet(file, stem, list(columns), list(columns.values()), first_line + np.arange(len(table)))
