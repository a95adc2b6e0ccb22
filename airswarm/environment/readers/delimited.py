"""CSV and its relatives."""

import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Collection, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from airswarm.environment.readers.log import Log
from airswarm.environment.readers.sheet import HEAD_ROWS, Rows, Sheet, clean, find_header, header_score, text_columns
from airswarm.errors import InputError

_HEAD_BYTES = 2_000_000


def parse_delimited(
    blocks: Iterator[tuple[bytes, float]], file: str, stem: str, named: Collection[str], log: Log, lines_above: int = 0
) -> Iterator[Sheet]:
    """A sheet for each block of UTF-8 rows. The keys of the user's `named` columns help to find the header."""
    utf8, share = next(blocks)
    text = utf8[:_HEAD_BYTES].decode(errors="ignore")
    lines = list(itertools.islice(io.StringIO(text, newline=""), HEAD_ROWS))
    if not "".join(lines).strip():
        raise InputError(f"{file} is empty. Export it again.")
    for start_of, kind in ((r"\s*<(!doctype|html|\?xml)", "a web page or XML"), (r'[\s\[]*\{\s*"', "JSON")):
        if re.match(start_of, text[:200], re.IGNORECASE):
            raise InputError(f"{file} is {kind}, not a table. Download or export the data as CSV.")
    try:
        separator = _separator(lines, named)
        head, ends = _rows(lines, separator)
        header, start = find_header(head, named)
        names, first_line = [clean(name) for name in head[header]], lines_above + ends[start - 1] + 1
        widths = Counter(len(row) for row in head[start:] if len(row) > 1)
        width = widths.most_common(1)[0][0] if widths else len(names)
        utf8 = utf8[len("".join(lines[: ends[start - 1]]).encode()) :] or b"\n"
        for block in itertools.count():
            body = re.sub(rb"(?m)^ +| +(?= |\r?$)", b"", utf8) or b"\n" if separator == " " else utf8
            columns, numbers, short = _columns(memoryview(body), separator, width, len(names), file, first_line)
            above, below = head[:header], head[header + 1 : start]
            sheet = Sheet(file, stem, names, columns[: len(names)], numbers, above, below, block, share)
            yield _without_broken_rows(sheet, columns[len(names) :], short, utf8.endswith((b"\n", b"\r")), log)
            if share < 1:
                first_line += utf8.count(b"\n") or utf8.count(b"\r")
            utf8, share = next(blocks, (b"", 1.0))
            if not utf8:
                return
    except (csv.Error, pa.ArrowInvalid) as error:
        raise InputError(f"{file} is not a table of text: a quote is never closed, or a line is huge.") from error


def _rows(lines: list[str], separator: str) -> tuple[Rows, list[int]]:
    """The rows, and for each the number of lines up to its end."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows = [(row, reader.line_num) for row in reader]
    return [row for row, _ in rows], [end for _, end in rows]


def _separator(lines: list[str], named: Collection[str]) -> str:
    """The separator that gives the best header over rows of the same width."""

    def fit(separator: str) -> tuple[bool, bool, int, int]:
        head, _ = _rows(lines, separator)
        header, start = find_header(head, named)
        timed, known, filled = header_score(head[header], named)
        widths = [len(row) for row in head[start : start + 20] if row]
        return filled > 1 and (not widths or max(widths) > 1), timed, known, filled

    sample = "".join(lines)
    fits = {mark: fit(mark) for mark in ",;\t|" if mark in sample}
    if not any(splits for splits, *_ in fits.values()):
        return " " if fit(" ")[2] > 1 else ","
    return max(fits, key=fits.__getitem__)


def _columns(
    body: memoryview, separator: str, width: int, named_width: int, file: str, first_line: int
) -> tuple[list[pa.Array], np.ndarray, np.ndarray]:
    """Text columns, each row's line number, and which rows are short. Arrow takes the rows of the usual width."""
    odd: dict[int, str] = {}

    def put_by(row: pyarrow.csv.InvalidRow) -> str:
        odd[row.number - 1] = row.text
        return "skip"

    names = [str(column) for column in range(width)]
    table = pyarrow.csv.read_csv(
        pa.BufferReader(pa.py_buffer(body)),
        pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=1 << 24),
        pyarrow.csv.ParseOptions(
            delimiter=separator, newlines_in_values=True, ignore_empty_lines=False, invalid_row_handler=put_by
        ),
        pyarrow.csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.string()), null_values=[""], strings_can_be_null=True, check_utf8=False
        ),
    )
    columns, even = table.columns, len(table)
    del table
    # One at a time, so that only one column is held twice.
    for index, column in enumerate(columns):
        columns[index] = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    rows = [next(csv.reader(io.StringIO(row), delimiter=separator, skipinitialspace=True), []) for row in odd.values()]
    # Surplus cells are gathered in one last column, which need only tell whether there are any.
    full = max(width, named_width)
    rows = [[*row[:full], "".join(row[full:])] if len(row) > full else row for row in rows]
    columns += [pa.nulls(even, pa.string())] * (full + 1 - width)
    short = np.zeros(even + len(odd), bool)
    if odd:
        is_odd = np.isin(np.arange(len(short)), list(odd))
        order = np.where(is_odd, even + np.cumsum(is_odd), np.cumsum(~is_odd)) - 1
        pairs = zip(columns, text_columns(rows, len(columns)), strict=True)
        columns = [pa.concat_arrays(pair).take(order) for pair in pairs]
        short[is_odd] = [1 < len(row) < min(width, named_width) for row in rows]
    lines = first_line + np.arange(len(short))
    if np.count_nonzero(np.frombuffer(body[:-1], np.uint8) == ord("\n")) >= len(lines):
        breaks = sum(pc.count_substring(column, "\n").fill_null(0).to_numpy() for column in columns)
        lines += np.cumsum(breaks) - breaks
        for row in np.flatnonzero(breaks):
            cells = [column[row].as_py() or "" for column in columns]
            if any("\n" in cell and cell.count(separator) >= width - 1 for cell in cells):
                raise InputError(f"{file} line {lines[row]}: a quote opens and swallows the next rows. Close it.")
    return columns, lines, short


def _without_broken_rows(sheet: Sheet, surplus: list[pa.Array], short: np.ndarray, ended: bool, log: Log) -> Sheet:
    long = np.zeros(len(short), bool)
    for column in surplus:
        if column.null_count < len(column):
            long |= pc.match_substring_regex(column, r"\S").fill_null(False).to_numpy(zero_copy_only=False)
    if long.sum() > 0.2 * len(long):
        raise InputError(
            f"{sheet.at(np.argmax(long))} has more cells than the header has names ({len(sheet.names)}). "
            "Name every column, and put quotes around cells that hold the separator, such as decimal commas."
        )
    cut = short & (np.arange(len(short)) == len(short) - 1) & (not ended) & (short.sum() == 1)
    log.set_aside(sheet.file, sheet.lines[long], "more cells than the header has names")
    log.set_aside(sheet.file, sheet.lines[cut], "cut off at the end of the file")
    if (short & ~cut).any():
        first = sheet.lines[np.argmax(short)]
        log.say(sheet.file, f"Rows with too few cells were filled from the left (the first is line {first})")
    return sheet.take(np.flatnonzero(~(long | cut))) if (long | cut).any() else sheet
