"""Cells to numbers."""

import re
import unicodedata
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from airswarm.environment.readers.log import quote
from airswarm.environment.readers.sheet import Sheet, clean, distinct
from airswarm.environment.readers.vocabulary import TABLE, split_unit
from airswarm.errors import InputError

MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MISSING = set(TABLE["missing"]["words"].split())
_POINTS = ["n", "nne", "ne", "ene", "e", "ese", "se", "sse", "s", "ssw", "sw", "wsw", "w", "wnw", "nw", "nnw"]
# Letters are sorted, as Chinese says east-north for north-east.
_COMPASS = {"".join(sorted(point)): 22.5 * index for index, point in enumerate(_POINTS)}
_EXPONENT = r"([eE][-+]?\d+)?"
_PLAIN = {mark: rf"^[-+]?(\d+[{mark}]?\d*|[{mark}]\d+){_EXPONENT}$" for mark in ".,"}
_GROUPED = {
    mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}([{group} '’]\d{{3}})+([{mark}]\d*)?") for mark, group in (".,", ",.")
}
_EITHER = {mark: rf"^[-+]?[1-9]\d{{0,2}}[{mark}]\d{{3}}$" for mark in ".,"}
_DECIMAL = {mark: rf"^[-+]?[\d {group}]*[{mark}]\d+{_EXPONENT}$" for mark, group in (".,", ",.")}
_DEGREES = re.compile(r"([nsew])?\s*(-?[\d.]+)[°\s]*(?:([\d.]+)['′’\s]+)?(?:([\d.]+)[\"″”'′\s]*)?([nsew])?")


@dataclass(frozen=True, eq=False)
class Numbers:
    values: np.ndarray
    """(rows,) NaN where the cell is empty, a missing code or unreadable."""
    missing: np.ndarray
    """(rows,) the cell says that there is no value, as NA does."""
    unreadable: np.ndarray
    unit: str | None = None
    """The unit typed beside the numbers."""


def to_numbers(
    sheet: Sheet, column: pa.Array, role: str = "", decimal: str | None = None, lines: np.ndarray | None = None
) -> Numbers:
    """Read a column of `sheet`, or the part of one at `lines`. The `role` allows compass points and hemispheres."""
    if pa.types.is_floating(column.type):
        return _plain(column)
    # Columns of many distinct numbers are the costly ones, and nearly always clean.
    if decimal != "," and _is_varied(column) and not _prefers_commas(sheet):
        try:
            return _plain(column.cast(pa.float64()))
        except pa.ArrowInvalid:
            pass
    codes, texts = distinct(column)
    texts = pc.utf8_trim(texts, ' \t"')
    mark = decimal or _decimal_mark(sheet, texts, codes, role, sheet.lines if lines is None else lines)
    plain = pc.match_substring_regex(texts, _PLAIN[mark])
    if mark == ",":
        texts = pc.if_else(plain, pc.replace_substring(texts, ",", "."), texts)
    values = pc.if_else(plain, texts, None).cast(pa.float64()).to_numpy(zero_copy_only=False, writable=True)
    missing, unreadable = np.zeros((2, len(texts)), bool)
    units = set()
    odd = np.flatnonzero(np.isnan(values))
    for index, cell in zip(odd, texts.take(odd).to_pylist(), strict=True):
        text = unicodedata.normalize("NFKC", clean(cell)).lower().replace("−", "-")
        if text.replace(" ", "") in _MISSING:
            missing[index] = True
        elif text:
            values[index], unit = _spelled(text, mark, role)
            unreadable[index] = np.isnan(values[index])
            units |= {unit} - {None}
    if len(units) > 1:
        raise InputError(
            f"{sheet.file}: the {role} cells mix the units {' and '.join(sorted(map(str, units)))}. Use one."
        )
    unreadable |= np.isinf(values)
    values[unreadable] = np.nan
    missing, unreadable = (mask[codes] if mask.any() else np.zeros(len(codes), bool) for mask in (missing, unreadable))
    return Numbers(values.take(codes), missing, unreadable, next(iter(units), None))


def _plain(column: pa.Array) -> Numbers:
    values = column.cast(pa.float64()).to_numpy(zero_copy_only=False)
    endless = np.isinf(values)
    missing = np.isnan(values) & column.is_valid().to_numpy(zero_copy_only=False)
    return Numbers(np.where(endless, np.nan, values), missing, endless)


def _is_varied(column: pa.Array) -> bool:
    return len(column) > 1000 and len(column[:500].unique()) > 300


def _prefers_commas(sheet: Sheet) -> bool:
    return sheet.has_commas and _marks(sheet.sample) == {","}


def _marks(texts: pa.Array) -> set[str]:
    """The decimal marks that some cell proves: 12,5 does, 1,234 does not."""
    match = pc.match_substring_regex
    return {
        mark for mark in ".," if pc.any(pc.and_not(match(texts, _DECIMAL[mark]), match(texts, _EITHER[mark]))).as_py()
    }


def _decimal_mark(sheet: Sheet, texts: pa.Array, codes: np.ndarray, role: str, lines: np.ndarray) -> str:
    has_commas = pc.any(pc.match_substring(texts, ",")).as_py()
    if role in ("lat", "lon"):
        return "," if has_commas else "."
    if not has_commas and not _prefers_commas(sheet):
        return "."
    own = _marks(texts)
    if len(own) == 1:
        return own.pop()
    either = pc.match_substring_regex(texts, "|".join(_EITHER.values())).to_numpy(zero_copy_only=False)
    if not either.any():
        return "."
    others = own or _marks(sheet.sample)
    if not has_commas and others != {","}:
        return "."
    if has_commas and len(others) == 1:
        return others.pop()
    row = np.argmax(either[codes])
    raise InputError(
        f"{sheet.file} line {lines[row]}: {quote(texts[codes[row]])} may have a decimal mark or a thousands mark. "
        "Say which mark is decimal with --decimal . or --decimal ,"
    )


def _spelled(text: str, mark: str, role: str) -> tuple[float, str | None]:
    """The number, and any unit beside it, in a cell that is not plainly a number; NaN if there is none."""
    if len(text) > 60:
        return np.nan, None
    if role == "wind_dir" and not re.search(r"\d", text):
        for word, letter in TABLE["compass"].items():
            text = text.replace(word, letter)
        return _COMPASS.get("".join(sorted(re.sub(r"[\s.\-风風]", "", text))), np.nan), None
    if role == "month" and text[:3] in MONTHS:
        return MONTHS.index(text[:3]) + 1, None
    text = re.sub(r"^\((.*)\)$|^([\d.,]+)-$", r"-\1\2", text)
    if role in ("lat", "lon") and (angle := _DEGREES.fullmatch(text.replace(",", "."))):
        degrees, minutes, seconds = (_number(part or "0", ".") for part in angle.group(2, 3, 4))
        negative = angle[2].startswith("-") or (angle[1] or angle[5]) in ("s", "w")
        return (abs(degrees) + minutes / 60 + seconds / 3600) * (-1 if negative else 1), None
    if found := re.fullmatch(r"(.*?\d)\s*([^\d\s.,'’].*)", text):
        rest, unit = split_unit(found[2])
        if unit and not rest:
            return _number(found[1], mark), unit
    return _number(text, mark), None


def _number(text: str, mark: str) -> float:
    for decimal in (mark, ".,".replace(mark, "")):
        if re.match(_PLAIN[decimal], text) or _GROUPED[decimal].fullmatch(text):
            return float(re.sub(rf"[^\d{decimal}e+-]", "", text).replace(",", "."))
    return np.nan
