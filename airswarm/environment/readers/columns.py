"""Which column of a sheet plays which part."""

import re
from dataclasses import dataclass, replace
from functools import cached_property

import pyarrow as pa

from airswarm.environment.pollutants import MOLAR_MASS_G, POLLUTANTS
from airswarm.environment.readers.log import Log, listing, quote
from airswarm.environment.readers.numbers import Numbers, to_numbers
from airswarm.environment.readers.options import ReadOptions
from airswarm.environment.readers.sheet import DATED, Sheet
from airswarm.environment.readers.units import LENGTHS, scales
from airswarm.environment.readers.vocabulary import (
    QUANTITIES,
    TABLE,
    Layout,
    Meaning,
    Rank,
    key,
    layout_of,
    split_unit,
    understand,
    unit_in,
)
from airswarm.errors import InputError, suggest

_ROLES = (*QUANTITIES, *(role for role in TABLE["roles"] if role not in ("stamp", "end", "other")))


def in_tidy_names(options: ReadOptions) -> ReadOptions:
    """The options with `PM2.5` as `pm25` and `ug/m3` as `µg/m³`; unknown names and units are refused."""

    def tidy(name: str, option: str, valid: tuple[str, ...]) -> str:
        role = name if name in valid else understand(name).role
        role = "time" if role == "stamp" else role
        if role not in valid:
            raise InputError(f"--{option}: {quote(name)} is not something that is read. {suggest(name, valid)}")
        return str(role)

    units = {}
    for name, text in options.units.items():
        quantity = tidy(name, "units", (*QUANTITIES, *LENGTHS))
        units[quantity] = text if text in scales(quantity) else unit_in(text)
        if units[quantity] not in scales(quantity):
            choices = ", ".join(scales(quantity))
            raise InputError(f"--units: {quote(text)} is not a unit of {quantity}. Choose from: {choices}.")
    columns = {tidy(name, "columns", _ROLES): column for name, column in options.columns.items()}
    valid = {tidy(name, "valid", QUANTITIES): span for name, span in options.valid.items()}
    return options.model_copy(update={"columns": columns, "units": units, "valid": valid})


@dataclass(frozen=True, eq=False)
class Columns:
    """A sheet with the meaning of each column, and all that is needed to read it."""

    sheet: Sheet
    meanings: list[Meaning]
    layout: Layout
    options: ReadOptions
    log: Log

    def all(self, *roles: str) -> list[int]:
        """The columns with one of these roles that hold anything, best first."""
        found = [i for role in roles for i in self._by_role.get(role, [])]
        return sorted(found, key=lambda i: (self.meanings[i].rank, i))

    def first(self, *roles: str) -> int | None:
        return next(iter(self.all(*roles)), None)

    @cached_property
    def _by_role(self) -> dict[str | None, list[int]]:
        found: dict[str | None, list[int]] = {}
        for index, (meaning, column) in enumerate(zip(self.meanings, self.sheet.columns, strict=True)):
            if column.null_count < len(column):
                found.setdefault(meaning.role, []).append(index)
        return found

    def name(self, index: int) -> str:
        return quote(self.sheet.names[index])

    def names(self) -> str:
        return listing((quote(name) for name in self.sheet.names if name), 12)

    def numbers(self, index: int, role: str = "") -> Numbers:
        return to_numbers(self.sheet, self.sheet.columns[index], role, self.options.decimal)

    def fact(self, role: str) -> Numbers | None:
        """The number that the title rows give for `role`."""
        if role not in self.sheet.facts:
            return None
        return to_numbers(self.sheet, pa.array([self.sheet.facts[role]]), role, self.options.decimal)

    def say(self, remark: str) -> None:
        self.log.say(self.sheet.file, remark)


def assign_columns(sheet: Sheet, options: ReadOptions, log: Log) -> Columns:
    layout = layout_of(sheet.names, sheet.stem)
    meanings = [_meaning(sheet, index, layout, options) for index in range(len(sheet.names))]
    if not any(meaning.role in ("stamp", "date", "year") for meaning in meanings):
        dated = (i for i, meaning in enumerate(meanings) if _holds_dates(sheet, i, meaning))
        if (index := next(dated, None)) is not None:
            meanings[index] = Meaning("stamp", zone=meanings[index].zone)
    for role, wanted in options.columns.items():
        index = position_of(wanted, sheet.names)
        if index is not None or not wanted:
            rivals = (role, "stamp", "end") if role in ("time", "date") else (role,)
            meanings = [Meaning("other") if meaning.role in rivals else meaning for meaning in meanings]
        if index is not None:
            meanings[index] = replace(_meaning(sheet, index, layout, options), role=role, rank=Rank.CHOSEN)
    return Columns(sheet, meanings, layout, options, log)


def _holds_dates(sheet: Sheet, index: int, meaning: Meaning) -> bool:
    """Whether a column is the time, though its name is blank or in a language that the vocabulary lacks."""
    if meaning.role not in (None, "other", "device") or any(map(DATED.search, sheet.names[:3])):
        return False
    cells = sheet.columns[index][:20].drop_null().cast(pa.string()).to_pylist()
    if any(understand(name).role in ("time", "end") for name in sheet.names) and sheet.names[index]:
        return False
    return bool(cells) and all(re.match(r"\s*\d{1,4}[-/.]\d\d?[-/.]\d{2,4}(?![.\d])", cell) for cell in cells)


def position_of(wanted: str, names: list[str]) -> int | None:
    """Where the user's name for a column stands: spelled exactly, or else loosely, or else without its unit."""
    if not wanted or "*" in wanted:
        return None
    for spelling in (str, key, lambda name: "".join(split_unit(name)[0])):
        spelled = [spelling(name) for name in names]
        if spelling(wanted) and spelling(wanted) in spelled:
            return spelled.index(spelling(wanted))
    return None


def _meaning(sheet: Sheet, index: int, layout: Layout, options: ReadOptions) -> Meaning:
    name = sheet.names[index]
    meaning = understand(name)
    if own := layout.names.get(key(name)):
        return Meaning(own)
    around = sheet.around(index)
    # Headers of several rows: the quantity may stand over or under a name that says little, and so may the unit.
    if not name or key(name).endswith("measurementvalue") or (meaning.role is None and sheet.below):
        stacked = (understand(cell) for cell in around)
        meaning = next((m for m in stacked if m.role in QUANTITIES or (m.role and not name)), meaning)
    if meaning.unit is None:
        units = (unit for rest, unit in map(split_unit, around) if unit and not rest)
        meaning = replace(meaning, unit=next(units, None))
    role = meaning.role
    # A gas among unknown words, with no unit, is as likely a sensor's raw signal, as PT08.S5(O3) is.
    if role in MOLAR_MASS_G and meaning.rest and meaning.unit is None and role not in options.units:
        return replace(meaning, role=None, about=role)
    if role in POLLUTANTS and meaning.unit in ("%", "count"):
        return Meaning("other")
    return meaning
