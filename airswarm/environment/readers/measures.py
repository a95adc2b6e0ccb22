"""Which cells hold which quantity, in what unit, and under which flags."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from airswarm.environment.readers.columns import Columns, position_of
from airswarm.environment.readers.log import listing, quote
from airswarm.environment.readers.sheet import distinct, labels
from airswarm.environment.readers.vocabulary import CONCENTRATION_UNITS, Meaning, Rank, key, understand
from airswarm.environment.species import BUILT_IN, CRITERIA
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
    twin: int | None = None
    """The column of a second channel, where one device measures the quantity twice."""


def is_essential(columns: Columns, quantity: str) -> bool:
    """Whether a doubt about a quantity stops the reading. Any other is left out, unless nothing else is read."""
    return quantity in CRITERIA or (quantity in columns.species and quantity in columns.options.columns)


def find_measures(columns: Columns, times: np.ndarray, doubts: dict[str, str]) -> tuple[list[Measure], list[int]]:
    """The measures, and the columns that they use. `doubts` gains the reason for each species that is left out."""
    long, parameter = _long(columns, times, doubts)
    wide = _wide(columns, {measure.quantity for measure in long}, doubts)
    # Beside several pollutants in turn, an AQI column holds each one's own index, not the air's.
    if len({measure.quantity for measure in long} & set(columns.species)) > 1:
        wide = [measure for measure in wide if measure.quantity != "aqi"]
    measures = long + wide
    used = [index for m in measures for index in (m.column, *m.unit_columns, *m.flag_columns)]
    return measures, used + parameter + [m.twin for m in measures if m.twin is not None]


def _wide(columns: Columns, skip: set[str], doubts: dict[str, str]) -> list[Measure]:
    meanings = columns.meanings
    settled = {meanings[i].rest for i in columns.all(*columns.species) if meanings[i].rank == Rank.CHOSEN}
    measures = []
    for quantity in (quantity for quantity in columns.quantities if quantity not in skip and columns.all(quantity)):
        found, twin = columns.all(quantity), None
        if quantity in BUILT_IN and columns.layout.channels and not settled:
            found, twin = _channels(columns, found)
        best = [i for i in found if meanings[i].rank == meanings[found[0]].rank]
        best = [i for i in best if meanings[i].rest in settled] or best
        if len({meanings[i].rest for i in best}) == 1:
            best = [i for i in best if meanings[i].unit in CONCENTRATION_UNITS] or best
            best = [i for i in best if not meanings[i].coarse] or best
        best = best[:1] + [i for i in best[1:] if not columns.sheet.columns[i].equals(columns.sheet.columns[best[0]])]
        if len(best) > 1 and quantity in columns.species:
            fix = f"--columns {quote(f'{quantity}={columns.sheet.names[best[0]]}')}"
            doubt = f"{listing(map(columns.name, best))} could each be {quantity}. Choose one, as {fix}"
            # Once the user has said which columns matter, a doubt about another need not stop the reading.
            if is_essential(columns, quantity) and not settled:
                raise InputError(f"{columns.sheet.file}: {doubt}; if each is a station, put * for its name.")
            doubts[quantity] = doubt
            continue
        index = best[0]
        units, flags = (_companions(columns, role, index, quantity) for role in ("unit", "flag"))
        source, unit = columns.name(index), meanings[index].unit
        measures.append(Measure(quantity, index, source, unit, units + flags, flags, twin=twin))
    return measures


def _channels(columns: Columns, found: list[int]) -> tuple[list[int], int | None]:
    """Of a twin sensor's columns for one quantity, channel A of the best kind, and its channel B."""
    kinds: dict[str, dict[str, int]] = {}
    for index in (i for i in found if columns.meanings[i].rank in (Rank.PLAIN, Rank.QUALIFIED)):
        rest = columns.meanings[index].rest
        channel = rest[-1] if rest[-1:] in (("a",), ("b",)) else ""
        kinds.setdefault("".join(rest[: -1 if channel else None]).removesuffix("1"), {}).setdefault(channel, index)
    best = next((kinds[kind] for kind in columns.layout.channels if kind in kinds), None)
    if best is None or columns.meanings[found[0]].rank < Rank.PLAIN:
        return found, None
    first = best.get("a", best.get(""))
    return ([best["b"]], None) if first is None else ([first], best.get("b"))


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
        return [i for i in general if i in found] if quantity in columns.species else []
    following = []
    for i in range(index + 1, len(meanings)):
        if meanings[i].role not in ("unit", "flag"):
            break
        following.append(i)
    return [i for i in following if i in general and i in found]


def _long(columns: Columns, times: np.ndarray, doubts: dict[str, str]) -> tuple[list[Measure], list[int]]:
    if (value := columns.first("value")) is None:
        return [], []
    units, flags = ([i for i in columns.all(role) if not columns.meanings[i].about] for role in ("unit", "flag"))
    for parameter in columns.all("parameter"):
        codes, names = labels(columns.sheet.columns[parameter])
        meanings = _label_meanings(columns, names)
        measures, taken = [], {""}
        for quantity in columns.quantities:
            found = [code for code, meaning in enumerate(meanings) if meaning.role == quantity]
            best = [code for code in found if meanings[code].rank == min(meanings[i].rank for i in found)]
            if len({meanings[code].rest for code in best}) > 1 and quantity in columns.species:
                doubts[quantity] = (
                    f"{listing(quote(names[code]) for code in best)} could each be {quantity}. "
                    f"Choose one, as --columns {quote(f'{quantity}={names[best[0]]}')}"
                )
                if is_essential(columns, quantity):
                    raise InputError(f"{columns.sheet.file}: {doubts[quantity]}.")
                continue
            masks = [codes == code for code in best]
            if len(best) > 1 and quantity not in columns.species:
                _one_at_a_time(columns, times, masks)
            for code, rows in zip(best, masks, strict=True):
                source = f"{columns.name(value)} where {columns.name(parameter)} is {quote(names[code])}"
                unit = meanings[code].unit or columns.meanings[value].unit
                if rows.any():
                    measures.append(Measure(quantity, value, source, unit, units + flags, flags, rows))
                    taken.add(names[code])
        if measures:
            if others := sorted(set(names) - taken):
                columns.say(f"Not used from {columns.name(parameter)}: {listing(map(quote, others), 12)}")
            return measures, [parameter]
    return [], []


def _one_at_a_time(columns: Columns, times: np.ndarray, masks: list[np.ndarray]) -> None:
    """Where a station gives one kind of weather under several names at one time, leave only the first in `masks`."""
    moment = pd.factorize(times)[0]
    for index in columns.all("device")[:1] + columns.all("lat")[:1]:
        codes, texts = distinct(columns.sheet.columns[index])
        moment = pd.factorize(moment * len(texts) + codes)[0]
    given = np.zeros(len(moment), bool)
    for rows in masks:
        rows &= ~given[moment]
        given[moment[rows]] = True


def _label_meanings(columns: Columns, names: list[str]) -> list[Meaning]:
    own = columns.layout.names
    # A parameter may be given as the address of its code in a vocabulary.
    codes = [key(name.rpartition("/")[2]).lstrip("0") for name in names]
    meanings = [Meaning(own[code]) if code in own else understand(n) for n, code in zip(names, codes, strict=True)]
    # A bare U or V among parameters is not surely the wind.
    meanings = [
        Meaning() if m.role in ("wind_u", "wind_v") and len(n) < 2 else m for m, n in zip(meanings, names, strict=True)
    ]
    for quantity, wanted in columns.options.columns.items():
        if not wanted:
            meanings = [Meaning() if meaning.role == quantity else meaning for meaning in meanings]
        elif (code := position_of(wanted, names)) is not None:
            meanings[code] = Meaning(quantity, Rank.CHOSEN, meanings[code].unit)
    return meanings
