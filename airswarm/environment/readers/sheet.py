"""A table as it stands in a file: title rows, a header, and cells not yet understood."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from airswarm.environment.readers.formulas import unguard
from airswarm.environment.readers.vocabulary import SPECIES, TIME_ROLES, key, split_unit, understand

HEAD_ROWS = 200
"""The header is looked for in this many rows."""

Rows = list[list[str]]
DATED = re.compile(r"\d{1,4}[-/.]\d{1,2}[-/.]\d{2,4}|\d{4}[-/.]\d{1,2}[-/.]\d|^\s*\d{8}")
_ANY_DATE = re.compile(rf"{DATED.pattern}|\d\d?[- ]+[^\W\d]+\W+\d\d|[^\W\d]+\.? \d\d?, \d{{4}}|[34]\d{{4}}([.,]\d+)?$")
_NUMBER = re.compile(r"\s*[-+]?[\d.,]*\d\s*")


@dataclass(frozen=True, eq=False)
class Sheet:
    file: str
    """The name in messages."""
    stem: str
    names: list[str]
    columns: list[pa.Array]
    """Text, with an empty cell as null, unless the file stores types."""
    lines: np.ndarray
    """(rows,) where each row stands in the file, from 1."""
    above: Rows = field(default_factory=list)
    below: Rows = field(default_factory=list)
    """Rows of units between the header and the data."""
    block: int = 0
    """A long table comes in blocks of rows, which are numbered from 0."""
    share: float = 1.0
    """About how much of the table has come with this block and those before it."""

    def take(self, rows: np.ndarray) -> Self:
        """Only the rows at these positions."""
        return replace(self, columns=[column.take(rows) for column in self.columns], lines=self.lines[rows])

    def around(self, column: int) -> list[str]:
        """The cells under and over a column's name, nearest first."""
        rows = [*self.below, *reversed(self.above)]
        return [row[column].strip() for row in rows if column < len(row) and row[column].strip()]

    def at(self, row: int | np.integer) -> str:
        return f"{self.file} line {self.lines[row]}"

    @cached_property
    def sample(self) -> pa.Array:
        """The text of the first rows' cells."""
        texts = [column[:HEAD_ROWS] for column in self.columns if pa.types.is_string(column.type)]
        return pc.utf8_trim_whitespace(pa.concat_arrays([pa.array([], pa.string()), *texts]))

    @cached_property
    def has_commas(self) -> bool:
        return pc.match_substring(self.sample, ",").true_count > 0

    @cached_property
    def facts(self) -> dict[str, str]:
        """What the title rows state, by role: `Latitude,,56.47`, `Station: Dongsi`, or labels over values."""
        pairs = []
        for row in self.above:
            cells = [part for cell in row for part in map(clean, re.split("[:=：]", cell, maxsplit=1)) if part]
            pairs += [(understand(label), value) for label, value in pairwise(cells) if value != label]
        for row, under in pairwise(self.above):
            placed = {"lat", "lon"} <= {understand(cell).role for cell in row}
            # A serial number has figures, so a row that names one and has none holds only labels.
            serial = key("".join(row[:1])).startswith("serial") and not re.search(r"\d", "".join(row))
            serial = serial and bool(re.search(r"\d", "".join(under[:1])))
            if serial or (placed and not any(map(_NUMBER.fullmatch, row))):
                pairs = [(understand(label), clean(value)) for label, value in zip(row, under, strict=False)]
        facts: dict[str, str] = {}
        for label, value in sorted(pairs, key=lambda pair: pair[0].rank):
            if label.role:
                facts.setdefault(
                    label.role, f"{value} {label.unit or ''}" if label.role.endswith("height_m") else value
                )
        return facts


def clean(text: str) -> str:
    """A cell's text without the padding, quoting and guarding that files add."""
    if text.startswith(' "') and text.endswith('"'):
        text = text[2:-1]
    return unicodedata.normalize("NFC", unguard(text.replace("\xa0", " ").strip(" \0\ufeff\u200b")).strip())


def distinct(column: pa.Array) -> tuple[np.ndarray, pa.Array]:
    """(rows,) codes, and the texts they stand for. Work done on the texts is done once per distinct cell."""
    encoded = pc.dictionary_encode(column, null_encoding="encode")
    return encoded.indices.to_numpy().astype(np.intp), encoded.dictionary.cast(pa.string()).fill_null("")


def labels(column: pa.Array) -> tuple[np.ndarray, list[str]]:
    """As `distinct`, with the texts cleaned. Two codes may then stand for the same text."""
    codes, texts = distinct(column)
    return codes, [clean(text) for text in texts.to_pylist()]


def header_score(row: Sequence[str], named: Collection[str]) -> tuple[bool, int, int]:
    """How much a row looks like the header: it names a time, it names known things, it is full."""
    cells = [cell for cell in row if cell.strip()]
    dated = any(DATED.search(cell) for place, cell in enumerate(cells[:40]) if not (place and cell.isdigit()))
    # Hours and station codes make headers of numbers, but not in the first columns.
    if dated or (cells and all(map(_NUMBER.fullmatch, cells[:5]))):
        return False, -1, len(cells)
    texts = [cell for cell in cells[:200] if not _NUMBER.fullmatch(cell)]
    roles = {key(cell) if key(cell) in named else understand(cell).role for cell in texts} - {None}
    return (
        len(cells) > 1
        and not (roles - {"offset", "elapsed"} if len(roles) < 2 else roles - {"offset"}).isdisjoint(TIME_ROLES),
        len(roles),
        len(cells),
    )


def find_header(head: Rows, named: Collection[str]) -> tuple[int, int]:
    """The header's position among the first rows, and that of the first row of data."""
    scores = []
    for row in head:
        scores.append(header_score(row, named))
        # Data under a time and a pollutant: a fuller header further down belongs to another table.
        if scores[-1][1] < 0 and max(scores)[0]:
            best = head[scores.index(max(scores))]
            if any(understand(cell).role in (*SPECIES, "value") for cell in best[:200]):
                break
    header = scores.index(max(scores))
    if not scores[header][0]:
        # Rows labelled station, pollutant and unit, over a column of dates.
        data = next((row for row, cells in enumerate(head) if cells and _ANY_DATE.match(cells[0])), 0)
        for sites in range(max(0, data - 8), data):
            # Either row may have blank cells.
            wide = scores[sites][2] > max(1, scores[data][2] / 2)
            if wide and understand(head[sites][0]).role == "device":
                return sites, data
        if scores[header][1] < 2:
            # A title may have more cells than the header, but seldom just as many as the rows of data.
            widths = Counter(
                len(row) for row, score in zip(head, scores, strict=False) if score[1] < 0 and score[2] > 1
            )
            width = next((width for width, _ in widths.most_common(1)), None)
            header = max(
                range(len(scores)), key=lambda row: (scores[row][1] >= 0, len(head[row]) == width, scores[row][2])
            )
    start = header + 1
    while start < min(len(head), header + 4) and _describes_columns(head[start]):
        start += 1
    return header, start


def _describes_columns(row: list[str]) -> bool:
    """Whether a row under the header holds units, or the names of quantities, instead of data."""
    if any(_NUMBER.fullmatch(cell) or DATED.search(cell) for cell in row):
        return False
    units = sum(unit is not None and not rest for rest, unit in map(split_unit, row))
    return units > 0 or sum(understand(cell).role is not None for cell in row) > 1


def text_columns(rows: Rows, width: int) -> list[pa.Array]:
    return [pa.array([row[i] or None if i < len(row) else None for row in rows], pa.string()) for i in range(width)]
