"""Which cells hold which quantity, in what unit, and under which flags."""

from dataclasses import dataclass

import numpy as np

from airswarm.environment.pollutants import POLLUTANTS
from airswarm.environment.readers.columns import Columns, position_of
from airswarm.environment.readers.log import listing, quote
from airswarm.environment.readers.sheet import labels
from airswarm.environment.readers.vocabulary import QUANTITIES, Meaning, Rank, key, understand
from airswarm.errors import InputError


@dataclass(frozen=True, eq=False)
class Measure:
    quantity: str
    column: int
    source: str
    """Where it comes from, in words."""
    unit: str | None
    """What the column's name or the parameter's says."""
    unit_columns: list[int]
    flag_columns: list[int]
    rows: np.ndarray | None = None
    """(rows,) mask, where quantities share a column."""


def find_measures(columns: Columns) -> tuple[list[Measure], list[int]]:
    """The measures, and the columns that they use."""
    long, parameter = _long(columns)
    wide = _wide(columns, skip={measure.quantity for measure in long})
    # Beside several pollutants in turn, an AQI column holds each one's own index, not the air's.
    if len({measure.quantity for measure in long} & set(POLLUTANTS)) > 1:
        wide = [measure for measure in wide if measure.quantity != "aqi"]
    measures = long + wide
    used = [index for m in measures for index in (m.column, *m.unit_columns, *m.flag_columns)]
    return measures, used + parameter


def _wide(columns: Columns, skip: set[str]) -> list[Measure]:
    meanings = columns.meanings
    settled = {meanings[i].rest for i in columns.all(*POLLUTANTS) if meanings[i].rank == Rank.CHOSEN}
    measures, ties = [], {}
    for quantity in (quantity for quantity in QUANTITIES if quantity not in skip):
        found = columns.all(quantity)
        best = [i for i in found if meanings[i].rank == meanings[found[0]].rank]
        best = [i for i in best if meanings[i].rest in settled] or best
        best = best[:1] + [i for i in best[1:] if not columns.sheet.columns[i].equals(columns.sheet.columns[best[0]])]
        if len(best) > 1 and quantity in POLLUTANTS:
            ties[quantity] = best
        elif best:
            index = best[0]
            units, flags = (_companions(columns, role, index, quantity) for role in ("unit", "flag"))
            measures.append(Measure(quantity, index, columns.name(index), meanings[index].unit, units + flags, flags))
    for quantity, tied in ties.items():
        doubt = f"{listing(map(columns.name, tied))} could each be {quantity}"
        fix = f"--columns {quote(f'{quantity}={columns.sheet.names[tied[0]]}')}"
        # Once the user has said which columns matter, a doubt about another need not stop the reading.
        if not settled:
            raise InputError(
                f"{columns.sheet.file}: {doubt}. Choose one, as {fix}; if each is a station, put * for its name."
            )
        columns.say(f"Left out {quantity}: {doubt}. Choose one, as {fix}")
    return measures


def _companions(columns: Columns, role: str, index: int, quantity: str) -> list[int]:
    """The unit or flag columns of a value column: those that name its quantity, follow it, or serve the sheet."""
    meanings = columns.meanings
    found = columns.all(role)
    if named := [i for i in found if meanings[i].about == quantity]:
        stem = key(columns.sheet.names[index]).removesuffix("value")
        return [i for i in named if key(columns.sheet.names[i]).startswith(stem)] or named[:1]
    general = [i for i, meaning in enumerate(meanings) if meaning.role == role and meaning.about is None]
    names = [key(columns.sheet.names[i]).rstrip("0123456789") for i in general]
    if len(set(names)) == len(names):
        return [i for i in general if i in found] if quantity in POLLUTANTS else []
    following = []
    for i in range(index + 1, len(meanings)):
        if meanings[i].role not in ("unit", "flag"):
            break
        following.append(i)
    return [i for i in following if i in general and i in found]


def _long(columns: Columns) -> tuple[list[Measure], list[int]]:
    if (value := columns.first("value")) is None:
        return [], []
    units, flags = ([i for i in columns.all(role) if not columns.meanings[i].about] for role in ("unit", "flag"))
    for parameter in columns.all("parameter"):
        codes, names = labels(columns.sheet.columns[parameter])
        meanings = _label_meanings(columns, names)
        measures, taken = [], {""}
        for quantity in QUANTITIES:
            found = [code for code, meaning in enumerate(meanings) if meaning.role == quantity]
            best = [code for code in found if meanings[code].rank == min(meanings[i].rank for i in found)]
            if len({meanings[code].rest for code in best}) > 1 and quantity in POLLUTANTS:
                raise InputError(
                    f"{columns.sheet.file}: {listing(quote(names[code]) for code in best)} "
                    f"could each be {quantity}. Choose one, as --columns {quote(f'{quantity}={names[best[0]]}')}."
                )
            for code in best:
                source = f"{columns.name(value)} where {columns.name(parameter)} is {quote(names[code])}"
                unit = meanings[code].unit or columns.meanings[value].unit
                measures.append(Measure(quantity, value, source, unit, units + flags, flags, codes == code))
                taken.add(names[code])
        if measures:
            if others := sorted(set(names) - taken):
                columns.say(f"Not used from {columns.name(parameter)}: {listing(map(quote, others), 12)}")
            return measures, [parameter]
    return [], []


def _label_meanings(columns: Columns, names: list[str]) -> list[Meaning]:
    own = columns.layout.names
    # A parameter may be given as the address of its code in a vocabulary.
    codes = [key(name.rpartition("/")[2]).lstrip("0") for name in names]
    meanings = [Meaning(own[code]) if code in own else understand(n) for n, code in zip(names, codes, strict=True)]
    for quantity, wanted in columns.options.columns.items():
        if not wanted:
            meanings = [Meaning() if meaning.role == quantity else meaning for meaning in meanings]
        elif (code := position_of(wanted, names)) is not None:
            meanings[code] = Meaning(quantity, Rank.CHOSEN, meanings[code].unit)
    return meanings
