"""A measure's numbers in the tidy unit, without those that are missing, flagged or impossible."""

import re
from collections.abc import Callable

import numpy as np
import pyarrow as pa

from airswarm.environment.pollutants import MOLAR_MASS_G, POLLUTANTS
from airswarm.environment.readers.codes import concentration_codes, listed_codes
from airswarm.environment.readers.columns import Columns
from airswarm.environment.readers.log import listing, quote
from airswarm.environment.readers.measures import Measure
from airswarm.environment.readers.numbers import to_numbers
from airswarm.environment.readers.sheet import labels
from airswarm.environment.readers.units import scales, tidy_unit, zero
from airswarm.environment.readers.vocabulary import TABLE, key, unit_in, words
from airswarm.errors import InputError

_INVALID, _VALID = (set(TABLE["flags"][kind].split()) for kind in ("invalid", "valid"))
_FLAG_CODES = {name: set(codes.split()) for names, codes in TABLE["flags"]["codes"].items() for name in names.split()}


class _NoUnitError(Exception):
    pass


def read_values(columns: Columns, measures: list[Measure]) -> dict[str, np.ndarray]:
    """(rows,) values by quantity, NaN where there is none."""
    found: dict[str, np.ndarray] = {}
    unitless = []
    for measure in measures:
        try:
            values = _read(columns, measure)
        except _NoUnitError:
            unitless.append(measure.quantity)
            continue
        if values is not None and measure.rows is not None:
            found.setdefault(measure.quantity, np.full(len(measure.rows), np.nan))[measure.rows] = values
        elif values is not None:
            found[measure.quantity] = values
    if gases := list(dict.fromkeys(unitless)):
        example = ",".join(f"{gas}={'ppm' if gas == 'co' else 'ppb'}" for gas in gases)
        raise InputError(
            f"{columns.sheet.file} gives no unit for {', '.join(gases)}: it may be ug/m3, mg/m3, ppb or ppm. "
            f"Say which, as --units {example}, or leave a gas out with --columns {gases[0]}="
        )
    return found


def _read(columns: Columns, measure: Measure) -> np.ndarray | None:
    sheet, quantity = columns.sheet, measure.quantity
    lines = sheet.lines if measure.rows is None else sheet.lines[measure.rows]

    def cells(index: int) -> pa.Array:
        return sheet.columns[index] if measure.rows is None else sheet.columns[index].filter(measure.rows)

    def set_aside(rows: np.ndarray, reason: str) -> None:
        columns.log.set_aside(sheet.file, lines[rows], reason, quantity)
        values[rows] = np.nan

    numbers = to_numbers(sheet, cells(measure.column), quantity, columns.options.decimal, lines)
    values = numbers.values
    present = ~np.isnan(values)
    if numbers.unreadable.any():
        row = np.argmax(numbers.unreadable)
        example = quote(cells(measure.column)[row])
        if numbers.unreadable.sum() > present.sum():
            if quantity not in POLLUTANTS:
                columns.say(f"Left out {quantity}: {measure.source} holds text such as {example}")
                return None
            raise InputError(
                f"{sheet.file} line {lines[row]}: {example} in {measure.source} is not a number, nor are most. "
                f"Name the right column with --columns {quantity}=NAME, or leave it out with --columns {quantity}="
            )
        set_aside(numbers.unreadable, f"not a number, such as {example}")
    fine = "ng/m³" in (numbers.unit, measure.unit, columns.options.units.get(quantity))
    coded = concentration_codes(values, fine) if quantity in POLLUTANTS else listed_codes(values)
    if columns.layout.codes:
        coded |= np.isin(values, columns.layout.codes)
    set_aside(numbers.missing | coded, "missing-value code")
    for index in measure.flag_columns:
        set_aside(_flagged(columns, index, cells(index)) & ~np.isnan(values), f"flagged in {columns.name(index)}")
    if np.isnan(values).all():
        columns.say(f"{quantity}: {measure.source} holds no values")
        return None
    values, units, assumed = _convert(columns, measure, values, numbers.unit, cells)
    low, high = columns.options.valid.get(quantity) or TABLE["quantities"][quantity]["range"]
    outside = (values < low) | (values > high)
    if assumed and quantity not in (*POLLUTANTS, *columns.options.valid) and outside.sum() > 0.2 * present.sum():
        columns.say(f"Left out {quantity}: {measure.source} cannot be in {units}. Give its unit with --units")
        return None
    columns.say(f"{quantity}: {measure.source}{f', in {units}' if units else ''}")
    set_aside(outside, f"outside {low:,.10g} to {high:,.10g} {tidy_unit(quantity)}".strip())
    return values


def _flagged(columns: Columns, index: int, cells: pa.Array) -> np.ndarray:
    codes, flags = labels(cells)
    name = key(columns.sheet.names[index])
    own = _FLAG_CODES.get(name) or (_FLAG_CODES["valid"] if re.search("(?<!in)valid(ity)?$", name) else set())
    invalid, unknown = np.zeros(len(flags), bool), set()
    for code, flag in enumerate(flags):
        said = words(flag)
        first = flag.lower().partition(" ")[0].removesuffix(".0")
        invalid[code] = (
            first in own or said[:2] == ["not", "valid"] or (said[:1] != ["no"] and bool(_INVALID & set(said)))
        )
        if flag and not (invalid[code] or own or _VALID & set(said) or (len(flag) > 2 and unit_in(flag))):
            unknown.add(flag)
    if len(set(flags)) > 1 and unknown:
        columns.say(
            f"Kept values whose flag in {columns.name(index)} is unknown: {listing(map(quote, sorted(unknown)))}"
        )
    return invalid[codes]


def _convert(
    columns: Columns, measure: Measure, values: np.ndarray, typed: str | None, cells: Callable[[int], pa.Array]
) -> tuple[np.ndarray, str, bool]:
    """Values in the tidy unit, the units they came in, in words, and whether a unit was assumed."""
    quantity = measure.quantity
    sizes, given = scales(quantity), columns.options.units.get(quantity)
    if quantity == "aqi":
        return values, "", False
    pending = ~np.isnan(values)
    stated: dict[str, np.ndarray] = {}
    own = typed or measure.unit
    for index in measure.unit_columns if own not in sizes else []:
        codes, texts = labels(cells(index))
        for code, text in enumerate(texts):
            unit = unit_in(text)
            if (unit in sizes or (text and index not in measure.flag_columns)) and (
                rows := pending & (codes == code)
            ).any():
                if unit in sizes:
                    stated[str(unit)] = stated.get(str(unit), False) | rows
                    pending &= ~rows
                elif measure.rows is not None or key(columns.sheet.names[index]) != "unit":
                    own = text
    remark, assumed = "", False
    if given and (set(stated) | ({own} & set(sizes))) - {given}:
        remark = f", as the file says, not the {given} of --units"
    if pending.any():
        if own not in sizes:
            if own and not given and quantity in POLLUTANTS:
                raise InputError(
                    f"{columns.sheet.file}: {quote(own)} is not a unit of {quantity} ({measure.source}). "
                    f"Give one of {', '.join(sizes)} with --units {quantity}=UNIT."
                )
            own, remark, assumed = _unsaid_unit(columns, quantity, list(stated))
            # No air is at tens of thousands of any other unit.
            own = "Pa" if assumed and own == "hPa" and np.nanmedian(values) > 20_000 else own
        stated[str(own)] = stated.get(str(own), False) | pending
    for unit, rows in stated.items():
        if sizes[unit] != 1 or zero(unit):
            # Rounded, so that 1.1 mg/m³ is 1100 and not 1100.0000000000002.
            values = np.where(rows, np.round((values - zero(unit)) * sizes[unit], 6), values)
    return values, " and ".join(stated) + remark, assumed


def _unsaid_unit(columns: Columns, quantity: str, elsewhere: list[str]) -> tuple[str, str, bool]:
    """The unit of values with none beside them, the reason for it, and whether it is only the usual one."""
    layout = columns.layout
    if given := columns.options.units.get(quantity):
        return given, ", from --units", False
    if layout.doubt and quantity in POLLUTANTS:
        raise InputError(f"{columns.sheet.file}: {layout.doubt}. If these are concentrations, give their --units.")
    if len(elsewhere) == 1:
        return elsewhere[0], "", False
    titled = {unit_in(f"{cell} ..") for row in columns.sheet.above for cell in row} & set(scales(quantity))
    only_pollutant = quantity in POLLUTANTS and len(columns.all(*POLLUTANTS)) == 1
    if len(titled) == 1 and (only_pollutant or (quantity in POLLUTANTS and "unit" in columns.sheet.facts)):
        return str(titled.pop()), ", from the title rows", False
    if usual := layout.units.get(quantity) or (layout.gases if quantity in MOLAR_MASS_G else None):
        return usual, f", as in files of {layout.title}", False
    if quantity in MOLAR_MASS_G:
        raise _NoUnitError
    return tidy_unit(quantity), " (assumed)", True
