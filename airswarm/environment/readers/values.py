"""A measure's numbers in the tidy unit, without those that are missing, flagged or impossible."""

import re
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from airswarm.environment.readers.channels import join_channels
from airswarm.environment.readers.codes import concentration_codes, listed_codes
from airswarm.environment.readers.columns import Columns, misspelling_hint
from airswarm.environment.readers.log import listing, quote
from airswarm.environment.readers.measures import Measure, is_essential
from airswarm.environment.readers.numbers import to_numbers
from airswarm.environment.readers.sheet import labels
from airswarm.environment.readers.units import own_unit, scales, tidy_unit, zero
from airswarm.environment.readers.vocabulary import CONCENTRATION_UNITS, GASES, TABLE, key, unit_in, words
from airswarm.environment.species import BUILT_IN, Species
from airswarm.errors import InputError

# The cleanest readings of a long-lived gas lie within these multiples of its background, in ppm and in ppb.
_NEAR_BACKGROUND = {"ppm": (0.7, 2.5), "ppb": (0.85, 1.3)}
_INVALID, _VALID = (set(TABLE["flags"][kind].split()) for kind in ("invalid", "valid"))
_FLAG_CODES = {name: set(codes.split()) for names, codes in TABLE["flags"]["codes"].items() for name in names.split()}


class _NoUnitError(Exception):
    pass


def read_values(
    columns: Columns, measures: list[Measure], doubts: dict[str, str]
) -> tuple[dict[str, np.ndarray], dict[str, Species]]:
    """(rows,) values by quantity, NaN where there is none, and those of their species that are not built in.

    `doubts` gains the reason for each species that is left out.
    """
    found: dict[str, np.ndarray] = {}
    own: dict[str, Species] = {}
    unitless = []
    for measure in measures:
        quantity = measure.quantity
        try:
            if quantity in columns.species and quantity not in BUILT_IN:
                species = _own_species(columns, measure)
                measure = replace(measure, unit=species.unit if measure.unit or not measure.unit_columns else None)
                own.setdefault(quantity, species)
            values = _read(columns, measure, own.get(quantity))
            if measure.twin is not None:
                values = _with_twin(columns, measure, values)
        except _NoUnitError:
            if is_essential(columns, quantity):
                unitless.append(quantity)
            else:
                doubts[quantity] = f"{measure.source} has no unit. Give it with --units {quantity}=UNIT"
            continue
        except InputError as error:
            if is_essential(columns, quantity) or quantity not in columns.species:
                raise
            doubts[quantity] = str(error).removeprefix(columns.sheet.file).lstrip(": ").removesuffix(".")
            continue
        if values is not None and measure.rows is not None:
            found.setdefault(quantity, np.full(len(measure.rows), np.nan))[measure.rows] = values
        elif values is not None:
            found[quantity] = values
    if gases := list(dict.fromkeys(unitless)):
        example = ",".join(f"{gas}={'ppm' if gas == 'co' else 'ng/m3' if gas == 'bc' else 'ppb'}" for gas in gases)
        hint = misspelling_hint(gases[0])
        raise InputError(
            f"{columns.sheet.file} gives no unit for {', '.join(gases)}: it may be ug/m3, mg/m3, ppb or ppm. "
            f"Say which, as --units {example}, or leave it out with --columns {gases[0]}= {hint}".strip()
        )
    east, north = found.pop("wind_u", None), found.pop("wind_v", None)
    if east is not None and north is not None:
        columns.say("wind_speed, wind_dir: from wind_u and wind_v, taken as blowing towards east and north")
        found["wind_speed"], found["wind_dir"] = speed_and_direction(east, north)
    return found, {name: species for name, species in own.items() if name in found}


def speed_and_direction(east: np.ndarray, north: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A wind's speed, and the bearing from which it blows, from its components."""
    return np.hypot(east, north).round(6), np.degrees(np.arctan2(-east, -north)).round(6) % 360


def _own_species(columns: Columns, measure: Measure) -> Species:
    """A species that is not built in, in the first unit that the file or the user gives it."""
    sheet, name = columns.sheet, measure.quantity
    header = sheet.names[measure.column] if measure.rows is None else measure.source.rpartition(" is ")[2].strip("'")
    bracketed = re.findall(r"[(\[](.+)[)\]]\s*$", header)
    beside = [
        (sheet.columns[i] if measure.rows is None else sheet.columns[i].filter(measure.rows))
        .drop_null()[:1]
        .to_pylist()
        for i in measure.unit_columns
        if i not in measure.flag_columns
    ]
    under = sheet.around(measure.column)[: len(sheet.below)]
    usual = [t for t in (*bracketed, header, *under, sheet.names[measure.column]) if unit_in(t) in CONCENTRATION_UNITS]
    given = columns.options.units.get(name)
    texts = (*usual, *(str(cell) for cells in beside for cell in cells), given, *bracketed, *under)
    if not (text := next(filter(None, texts), None)):
        raise _NoUnitError
    return Species(name, TABLE["labels"].get(name, name), own_unit(text))


def _with_twin(columns: Columns, measure: Measure, first: np.ndarray | None) -> np.ndarray | None:
    assert measure.twin is not None
    twin = replace(measure, column=measure.twin, source=f"{columns.name(measure.twin)} too, as channel B")
    second = _read(columns, twin, None)
    if first is None or second is None:
        return second if first is None else first
    values, bad_a, bad_b = join_channels(first, second)
    for rows, reason in (
        (bad_a & ~bad_b, f"channel A, {measure.source}, is broken, so B is used alone"),
        (bad_b & ~bad_a, f"channel B, {columns.name(measure.twin)}, is broken, so A is used alone"),
        (bad_a & bad_b, "channels A and B disagree"),
    ):
        columns.log.set_aside(columns.sheet.file, columns.sheet.lines[rows], reason, measure.quantity)
    return values


def _read(columns: Columns, measure: Measure, own: Species | None) -> np.ndarray | None:
    sheet, quantity = columns.sheet, measure.quantity
    lines = sheet.lines if measure.rows is None else sheet.lines[measure.rows]

    def cells(index: int) -> pa.Array:
        return sheet.columns[index] if measure.rows is None else sheet.columns[index].filter(measure.rows)

    def set_aside(rows: np.ndarray, reason: str) -> None:
        columns.log.set_aside(sheet.file, lines[rows], reason, quantity)
        values[rows] = np.nan

    column, is_species = cells(measure.column), quantity in columns.species
    if quantity == "rain_mm" and columns.layout.no_rain and pa.types.is_string(column.type):
        column = pc.if_else(pc.equal(pc.utf8_trim_whitespace(column), columns.layout.no_rain), "0", column)
    numbers = to_numbers(sheet, column, quantity, columns.options.decimal, lines)
    values = numbers.values
    present = ~np.isnan(values)
    if numbers.unreadable.any():
        row = np.argmax(numbers.unreadable)
        example = quote(column[row])
        if numbers.unreadable.sum() > present.sum():
            if not is_species:
                columns.say(f"Left out {quantity}: {measure.source} holds text such as {example}")
                return None
            raise InputError(
                f"{sheet.file} line {lines[row]}: {example} in {measure.source} is not a number, nor are most. "
                f"Name the right column with --columns {quantity}=NAME, or leave it out with --columns {quantity}="
            )
        set_aside(numbers.unreadable, f"not a number, such as {example}")
    given = (numbers.unit, measure.unit, columns.options.units.get(quantity), columns.layout.units.get(quantity))
    fine = next(filter(None, given), None) == "ng/m³" or (not any(given) and _titled_units(columns) == {"ng/m³"})
    coded = concentration_codes(values, fine) if is_species else listed_codes(values)
    if columns.layout.codes:
        coded |= np.isin(values, columns.layout.codes)
    set_aside(numbers.missing | coded, "missing-value code")
    for index in measure.flag_columns:
        set_aside(_flagged(columns, index, cells(index)) & ~np.isnan(values), f"flagged in {columns.name(index)}")
    if np.isnan(values).all():
        columns.say(f"{quantity}: {measure.source} holds no values")
        return None
    values, units, assumed = _convert(columns, measure, values, numbers.unit, cells, own)
    low, high = columns.options.valid.get(quantity) or (
        (-np.inf, np.inf) if own else TABLE["quantities"][quantity]["range"]
    )
    outside = (values < low) | (values > high)
    if assumed and not is_species and quantity not in columns.options.valid and outside.sum() > 0.2 * present.sum():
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
    columns: Columns,
    measure: Measure,
    values: np.ndarray,
    typed: str | None,
    cells: Callable[[int], pa.Array],
    species: Species | None,
) -> tuple[np.ndarray, str, bool]:
    """Values in the tidy unit, the units they came in, in words, and whether a unit was assumed."""
    quantity = measure.quantity
    sizes, given = scales(species or quantity), columns.options.units.get(quantity)
    if quantity == "aqi":
        return values, "", False
    # No air is this dry, whatever the label says.
    if quantity == "humidity_pct" and np.nanquantile(values, 0.9, method="lower") <= 1.05 and (values % 1 > 0).any():
        return np.round(100 * values, 6), "fractions of 1", False
    pending = ~np.isnan(values)
    stated: dict[str, np.ndarray] = {}
    own = typed or measure.unit
    for index in measure.unit_columns if own not in sizes else []:
        codes, texts = labels(cells(index))
        for code, text in enumerate(texts):
            unit = own_unit(text) if species else unit_in(text)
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
            if own and not given and quantity in columns.species:
                raise InputError(
                    f"{columns.sheet.file}: {quote(own)} is not a unit of {quantity} ({measure.source}). "
                    f"Give one of {', '.join(sizes)} with --units {quantity}=UNIT."
                )
            if species and given not in sizes:
                raise _NoUnitError
            own, remark, assumed = _unsaid_unit(columns, quantity, list(stated), values)
            # No air is at tens of thousands of any other unit.
            own = "Pa" if assumed and own == "hPa" and np.nanmedian(values) > 20_000 else own
        stated[str(own)] = stated.get(str(own), False) | pending
    for unit, rows in stated.items():
        if sizes[unit] != 1 or zero(unit):
            # Rounded, so that 1.1 mg/m³ is 1100 and not 1100.0000000000002.
            values = np.where(rows, np.round((values - zero(unit)) * sizes[unit], 12 if species else 6), values)
    return values, " and ".join(stated) + remark, assumed


def _unsaid_unit(columns: Columns, quantity: str, elsewhere: list[str], values: np.ndarray) -> tuple[str, str, bool]:
    """The unit of values with none beside them, the reason for it, and whether it is only the usual one."""
    layout = columns.layout
    if given := columns.options.units.get(quantity):
        return given, ", from --units", False
    if layout.doubt and quantity in BUILT_IN:
        raise InputError(f"{columns.sheet.file}: {layout.doubt}. If these are concentrations, give their --units.")
    if len(elsewhere) == 1:
        return elsewhere[0], "", False
    titled = _titled_units(columns) & set(scales(quantity))
    if (
        len(titled) == 1
        and quantity in BUILT_IN
        and (len(columns.all(*BUILT_IN)) == 1 or "unit" in columns.sheet.facts)
    ):
        return str(titled.pop()), ", from the title rows", False
    long_lived = quantity in BUILT_IN and BUILT_IN[quantity].long_lived
    usual = layout.units.get(quantity) or (layout.gases if quantity in GASES and not long_lived else None)
    # A table of the user's own may have the tidy names and yet give methane in ppm, as everyone does.
    if long_lived and (layout.tidy or not usual):
        for unit in ("ppm",) if usual else ("ppm", "ppb"):
            low, high = _NEAR_BACKGROUND[unit]
            if low <= np.nanquantile(values, 0.1) * scales(quantity)[unit] / BUILT_IN[quantity].background <= high:
                return unit, ", as its background shows", False
    if usual:
        return usual, f", as in files of {layout.title}", False
    if quantity in (*GASES, "bc"):
        raise _NoUnitError
    return tidy_unit(quantity), " (assumed)", True


def _titled_units(columns: Columns) -> set[str | None]:
    return {unit_in(f"{cell} ..") for row in columns.sheet.above for cell in row} & set(CONCENTRATION_UNITS)
