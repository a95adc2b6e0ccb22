"""Which column of a sheet plays which part."""

import re
from dataclasses import dataclass, replace
from functools import cached_property

import pyarrow as pa

from airswarm.environment.readers.log import Log, listing, quote
from airswarm.environment.readers.numbers import Numbers, to_numbers
from airswarm.environment.readers.options import ReadOptions
from airswarm.environment.readers.sheet import DATED, Sheet
from airswarm.environment.readers.units import HEIGHTS, LENGTHS, own_unit, scales
from airswarm.environment.readers.vocabulary import (
    CONCENTRATION_UNITS,
    GASES,
    QUANTITIES,
    SPECIES,
    TABLE,
    Layout,
    Meaning,
    Rank,
    key,
    layout_of,
    says_nothing,
    split_unit,
    understand,
    unit_in,
    words,
)
from airswarm.environment.species import BUILT_IN, checked_name
from airswarm.errors import InputError, suggest

_ROLES = (*QUANTITIES, *(role for role in TABLE["roles"] if role not in ("stamp", "end", "other")))
_NOT_SPECIES = {*TABLE["roles"], *QUANTITIES, None} - set(SPECIES)
_DATE = re.compile(
    r"\s*(\d{1,4}[-/.]\d\d?[-/.]\d{2,4}(?![.\d])|\d\d?[- ][^\W\d]{3,9}[- ]\d{4}|[^\W\d]{3,9} \d\d?, \d{4})"
)
_FORMULA = re.compile(r"(?=.*\d)(?:(?:Cl|Br|[CHNOSF])\d?){2,}")


def in_tidy_names(options: ReadOptions) -> ReadOptions:
    """The options with `PM2.5` as `pm25` and `ug/m3` as `µg/m³`. In `columns`, an unknown name is a new species."""

    def tidy(name: str, option: str, valid: tuple[str, ...]) -> str:
        meaning = understand(name)
        role = name if name in valid else None if meaning.rest else meaning.role
        role = "time" if role == "stamp" else role
        if role not in valid and (new := _species_name(name)) and (option == "columns" or new in valid):
            return new
        if role not in valid:
            raise InputError(f"--{option}: {quote(name)} is not something that is read. {suggest(name, valid)}")
        return str(role)

    columns = {tidy(name, "columns", _ROLES): column for name, column in options.columns.items()}
    quantities = (*QUANTITIES, *(name for name in columns if name not in _ROLES))
    units = {}
    for name, text in options.units.items():
        quantity = tidy(name, "units", (*quantities, *LENGTHS))
        if is_species(quantity) and quantity not in BUILT_IN:
            units[quantity] = own_unit(text)
            continue
        units[quantity] = text if text in scales(quantity) else str(unit_in(text))
        if units[quantity] not in scales(quantity):
            choices = ", ".join(scales(quantity))
            raise InputError(f"--units: {quote(text)} is not a unit of {quantity}. Choose from: {choices}.")
    valid = {tidy(name, "valid", quantities): span for name, span in options.valid.items()}
    return options.model_copy(update={"columns": columns, "units": units, "valid": valid})


def is_species(role: str | None) -> bool:
    return role not in _NOT_SPECIES


def misspelling_hint(name: str) -> str:
    """For a name that the user gave as a new species, but may have meant otherwise."""
    hint = suggest(name, _ROLES) if name not in SPECIES else ""
    return hint if hint.endswith("?") else ""


def _species_name(text: str) -> str | None:
    try:
        name = checked_name(text)
    except ValueError:
        return None
    return name if is_species(name) and name not in TABLE["kept"].split() else None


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
    def species(self) -> list[str]:
        """Those known by name, then those that this sheet or the user brings."""
        roles = (*self._by_role, *self.options.columns)
        return list(dict.fromkeys([*SPECIES, *(str(role) for role in roles if is_species(role))]))

    @property
    def quantities(self) -> list[str]:
        return list(dict.fromkeys([*self.species, *QUANTITIES]))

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
        """For a message that something is not among them. A column of parameters is told by what it holds."""
        names = []
        for index, (name, column) in enumerate(zip(self.sheet.names, self.sheet.columns, strict=True)):
            if self.meanings[index].role == "parameter" and column.null_count < len(column):
                names.append(f"{quote(name)} (which holds {listing(map(quote, column.drop_null().unique()[:9]), 6)})")
            elif name:
                names.append(quote(name) + " (empty)" * (column.null_count == len(column)))
        return listing(names, 12)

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
    meanings = _in_company(sheet, meanings, layout, options)
    for role, wanted in options.columns.items():
        index = position_of(wanted, sheet.names)
        if index is not None or not wanted:
            rivals: tuple[str, ...] = (role, "stamp", "end") if role in ("time", "date") else (role,)
            rivals = HEIGHTS if role in HEIGHTS else rivals
            meanings = [Meaning("other") if meaning.role in rivals else meaning for meaning in meanings]
        if index is not None:
            meanings[index] = replace(_meaning(sheet, index, layout, options), role=role, rank=Rank.CHOSEN)
    return Columns(sheet, meanings, layout, options, log)


def _in_company(sheet: Sheet, meanings: list[Meaning], layout: Layout, options: ReadOptions) -> list[Meaning]:
    """Settle the names whose meaning depends on the other columns."""
    meanings, roles = list(meanings), {meaning.role for meaning in meanings}
    for index, (name, meaning) in enumerate(zip(sheet.names, meanings, strict=True)):
        stated = meaning.unit in CONCENTRATION_UNITS or meaning.role in options.units
        if meaning.role == "no" and not stated:
            # No is more often the number of the row.
            gas = name in ("NO", "no") and (layout.tidy or (index > 0 and not roles.isdisjoint(("no2", "nox"))))
            meanings[index] = meaning if gas else Meaning("other")
        elif meaning.role in ("wind_u", "wind_v") and (not {"wind_u", "wind_v"} <= roles or "wind_dir" in roles):
            meanings[index] = Meaning("other")
        elif meaning.role is None and not meaning.about and (new := _new_species(name, stated, layout)):
            meanings[index] = Meaning(new, unit=meaning.unit)
    measured = [i for i, meaning in enumerate(meanings) if meaning.unit in CONCENTRATION_UNITS]
    # The one concentration in a file is what it is about, whatever it is called.
    lone = len(measured) == 1 and meanings[measured[0]].role in (None, "value") and not options.columns
    if lone and not any(is_species(meaning.role) or meaning.role == "parameter" for meaning in meanings):
        name, unit = sheet.names[measured[0]], meanings[measured[0]].unit
        if says_nothing(name):
            new = "pnc" if unit == "count" else None
        else:
            new = None if meanings[measured[0]].role else _species_name("".join(split_unit(name)[0]))
        if new and (unit == "count" or not named_species(sheet)):
            meanings[measured[0]] = Meaning(new, unit=unit)
    return meanings


def _new_species(name: str, has_unit: bool, layout: Layout) -> str | None:
    """The species of a column that a tidy table calls `name (unit)`, or that is called by a chemical formula."""
    found = re.fullmatch(r"([a-z][a-z0-9]*) \((.+)\)", name)
    if layout.tidy and found and (has_unit or re.search("/(c?m[3³]|L)$", found[2])):
        return _species_name(found[1])
    first = re.split(r"[\s_(\[,]", name)[0]
    whole = key(first) == "".join(split_unit(name)[0])
    return _species_name(first) if has_unit and whole and _FORMULA.fullmatch(first) and first != "H2O" else None


def named_species(sheet: Sheet) -> tuple[Meaning, str] | None:
    """The one species that the title rows name, or else the file's name, and which of the two that is."""
    title = " ".join(cell for row in (*sheet.above, *sheet.below) for cell in row)
    for where, text in (("title", title), ("file's name", sheet.stem)):
        parts = words(text)
        runs = ("".join(parts[i : i + length]) for i in range(len(parts)) for length in (1, 2, 3))
        named = {understand(run).role for run in runs if run != "pm"} & set(BUILT_IN)
        # These two are more often a word and a province.
        named -= {"no", "bc"} if len(named) > 1 or not re.search(r"^[\W\d_]*(NO|BC)(?![A-Za-z\d.])", text) else set()
        if len(named) == 1:
            return Meaning(named.pop(), unit=unit_in(f"{text} ..")), where
    return None


def _holds_dates(sheet: Sheet, index: int, meaning: Meaning) -> bool:
    """Whether a column is the time, though its name is blank or in a language that the vocabulary lacks."""
    if meaning.role not in (None, "other", "device") or any(map(DATED.search, sheet.names[:3])):
        return False
    cells = sheet.columns[index][:20].drop_null().cast(pa.string()).to_pylist()
    if any(understand(name).role in ("time", "end") for name in sheet.names) and sheet.names[index]:
        return False
    # Under the label of a row of stations, even a spreadsheet's count of days is a date.
    counted = index == 0 and meaning.role == "device" and bool(sheet.below)
    dated = [bool(_DATE.match(cell) or (counted and re.fullmatch(r"[34]\d{4}([.,]\d+)?", cell))) for cell in cells]
    return sum(dated) > 0.8 * len(cells)


def position_of(wanted: str, names: list[str]) -> int | None:
    """Where the user's name for a column stands: spelled exactly, or else loosely, or else without its unit."""
    if not wanted or "*" in wanted:
        return None
    for spelling in (
        str,
        key,
        lambda name: "".join(split_unit(name)[0]),
        lambda name: key(re.split(r"[(\[]", name)[0]),
    ):
        spelled = [spelling(name) for name in names]
        if spelling(wanted) and spelling(wanted) in spelled:
            return spelled.index(spelling(wanted))
    return None


def _meaning(sheet: Sheet, index: int, layout: Layout, options: ReadOptions) -> Meaning:
    name = sheet.names[index]
    meaning = understand(name)
    if own := layout.names.get(key(name)) or layout.names.get("".join(split_unit(name)[0])):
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
    if role in GASES and meaning.rest and meaning.unit is None and role not in options.units:
        return replace(meaning, role=None, about=role)
    if role in BUILT_IN and meaning.unit in ("%", "count"):
        return Meaning("other")
    # A sensor's index is as likely as a concentration, and a station may be called CPC.
    if role in TABLE["species"] and meaning.unit not in CONCENTRATION_UNITS and role not in options.units:
        return meaning if layout.tidy and name.startswith(f"{role} (") else Meaning("other")
    return meaning
