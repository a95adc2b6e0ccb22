"""Brings every layout to one of two: a column per quantity, or a parameter column beside a value column."""

import re
from collections.abc import Collection, Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from airswarm.environment.readers.columns import Columns, named_species
from airswarm.environment.readers.log import listing, quote
from airswarm.environment.readers.sheet import DATED, Sheet, clean
from airswarm.environment.readers.vocabulary import (
    QUANTITIES,
    SPECIES,
    TABLE,
    TIME_ROLES,
    Meaning,
    Rank,
    key,
    split_unit,
    understand,
)
from airswarm.wording import counted

_CHANNELS = set(TABLE["words"]["channel"].split())
_STEPS = {"hour": re.compile(r"(?:h|hr|hour|hora)?(\d{1,2}?)(?:00|0000|h|時|时|시)?"), "day": re.compile(r"d(\d\d)")}


def split_tables(sheet: Sheet) -> Iterator[Sheet]:
    """The tables that stand under one another, each with its header, or side by side, each under a site's name."""
    for section in _stacked(sheet):
        yield from _side_by_side(section)


def _stacked(sheet: Sheet) -> Iterator[Sheet]:
    timed = next((i for i, name in enumerate(sheet.names) if understand(name).role in TIME_ROLES), None)
    if timed is None or not pa.types.is_string(sheet.columns[timed].type):
        yield sheet
        return
    headers = pc.indices_nonzero(pc.equal(sheet.columns[timed], sheet.names[timed])).to_pylist()
    start = 0
    for end in [*headers, len(sheet.lines)]:
        titles: list[list[str]] = []
        while headers and start < end - len(titles) and end < len(sheet.lines) and len(titles) < 30:
            row = [column[end - len(titles) - 1].as_py() or "" for column in sheet.columns]
            if DATED.search(row[timed]) or row[timed].isdigit():
                break
            titles.insert(0, row)
        stop = end - len(titles)
        if stop > start or not headers:
            yield replace(sheet, columns=[c[start:stop] for c in sheet.columns], lines=sheet.lines[start:stop])
        if end < len(sheet.lines):
            names = [clean(column[end].as_py() or "") for column in sheet.columns]
            sheet = replace(
                sheet, names=names, above=[*titles, *sheet.above], below=sheet.below * (names == sheet.names)
            )
        start = end + 1


def _side_by_side(sheet: Sheet) -> Iterator[Sheet]:
    measured = [name for name in sheet.names if understand(name).role in SPECIES]
    filled = [row for row in sheet.above if any(cell.strip() for cell in row[1:])]
    labelled = [row for row in filled if understand(row[0]).role == "device"]
    sites = next(iter(labelled or filled[-1:] * (len(set(measured)) < len(measured))), [])
    starts = [i for i, cell in enumerate(sites) if i and cell.strip() and cell != sites[i - 1]]
    sections = [sheet.names[start:end] for start, end in zip(starts, [*starts[1:], None], strict=False)]
    # An instrument's title row also starts with a word for a device, and its other labels are no sites.
    measured_everywhere = all(set(names) & set(measured) for names in sections) and "serial" not in key(
        "".join(sites[:1])
    )
    if (
        len(starts) < 2
        or not measured_everywhere
        or any(understand(name).role in TIME_ROLES for name in sheet.names[starts[0] :])
    ):
        yield sheet
        return
    for start, end in zip(starts, [*starts[1:], len(sheet.names)], strict=True):
        part = [*range(starts[0]), *range(start, min(end, len(sheet.names)))]
        above, below = ([[row[i] for i in part if i < len(row)] for row in rows] for rows in (sheet.above, sheet.below))
        names, columns = [sheet.names[i] for i in part], [sheet.columns[i] for i in part]
        yield replace(sheet, names=names, columns=columns, above=[["device", sites[start]], *above], below=below)


def lengthen(columns: Columns, stations: Collection[str]) -> Columns:
    """Stack a column per hour, day or station into one column of values. `stations` are keys of known names."""
    if not columns.all(*TIME_ROLES):
        return columns
    if (stacked := _by_step(columns) or _by_pattern(columns, stations) or _by_station(columns)) is not None:
        columns = stacked
    value = columns.first("value")
    if value is None or columns.all(*columns.species) or _has_parameter(columns):
        return columns
    starred = [quantity for quantity, wanted in columns.options.columns.items() if wanted == "*"]
    stated = Meaning(starred[0]) if starred else _stated_quantity(columns)
    if stated is None:
        return columns
    meanings = list(columns.meanings)
    meanings[value] = Meaning(stated.role, Rank.CHOSEN, meanings[value].unit or stated.unit)
    return replace(columns, meanings=meanings)


def _has_parameter(columns: Columns) -> bool:
    """Whether a column names quantities; one called `type` may as well say urban or rural."""
    known = {*columns.layout.names, *map(key, columns.options.columns.values())}
    cells = (str(cell) for i in columns.all("parameter") for cell in columns.sheet.columns[i].unique()[:500])
    return any(understand(cell).role in QUANTITIES or key(cell) in known for cell in cells)


def _stated_quantity(columns: Columns) -> Meaning | None:
    if not (named := named_species(columns.sheet)):
        return None
    columns.say(f"The values are taken as {named[0].role}, from the {named[1]}")
    return named[0]


def _by_step(columns: Columns) -> Columns | None:
    names = [key(name.partition("//")[0].removesuffix(".0")) for name in columns.sheet.names]
    for role, pattern in _STEPS.items():
        steps = {int(found[1]): i for i, name in enumerate(names) if (found := pattern.fullmatch(name))}
        in_order = list(steps) in (list(range(24)), list(range(1, 25)), list(range(1, 32)))
        if in_order and (role == "day") == (len(steps) == 31) and not columns.all(role, "value"):
            columns.say(f"Read a column per {role}")
            flags = [names.index(f"v{step:02}") for step in steps if f"v{step:02}" in names]
            spread = {"value": list(steps.values())} | ({"validity": flags} if len(flags) == len(steps) else {})
            return _stack(columns, spread, {role: list(map(str, steps))})
    return None


def _by_pattern(columns: Columns, stations: Collection[str]) -> Columns | None:
    """Columns such as Dongsi_PM2.5, which --columns describes with a star or which plainly name stations."""
    if columns.layout.channels:
        return None
    found: dict[int, tuple[str, str]] = {}
    # Two columns for one pollutant are as likely two channels of one sensor; three with names of their own are sites.
    sites: set[tuple[str, ...]] = set()
    for pollutant in (pollutant for pollutant in SPECIES if pollutant not in columns.options.columns):
        rests = {meaning.rest for meaning in columns.meanings if meaning.role == pollutant}
        if len(rests) > 2 and all(rests) and _CHANNELS.isdisjoint(word for rest in rests for word in rest):
            sites |= rests
    stations_over_quantities = columns.sheet.below and any(len(columns.all(name)) > 1 for name in SPECIES)
    for index, (name, meaning) in enumerate(zip(columns.sheet.names, columns.meanings, strict=True)):
        quantity = meaning.about if meaning.role is None else meaning.role
        site = meaning.rest and ("".join(meaning.rest) in stations or meaning.rest in sites)
        if quantity in QUANTITIES and site and not columns.all("device", "lat"):
            spelled = re.findall(rf"(?<![^\W_])(?<!\d\.)(?:{'|'.join(meaning.rest)})(?![^\W_])", name, re.IGNORECASE)
            found[index] = str(quantity), " ".join(spelled[: len(meaning.rest)] or meaning.rest)
        elif quantity in SPECIES and stations_over_quantities and name and understand(name).role is None:
            found[index] = str(quantity), name
        for quantity, wanted in columns.options.columns.items():
            pattern = re.escape(wanted).replace(r"\*", "(.+)", 1)
            if "*" in wanted and wanted != "*" and (match := re.fullmatch(pattern, name, re.IGNORECASE)):
                found[index] = quantity, match[1].strip()
    if not found:
        return None
    quantities, devices = map(list, zip(*found.values(), strict=True))
    columns.say(f"Read a column per station and quantity: {listing(map(quote, dict.fromkeys(devices)), 4)}")
    units = [columns.meanings[index].unit or "" for index in found]
    return _stack(columns, {"value": list(found)}, {"device": devices, "parameter": quantities, "unit": units})


def _by_station(columns: Columns) -> Columns | None:
    starred = "*" in columns.options.columns.values()
    # A column of means beside the stations is theirs, and not a reading.
    values = [i for i in columns.all("value") if key(columns.sheet.names[i]) not in ("mean", "average", "avg")]
    if values or (not starred and columns.all("device", "lat", "x_m", *columns.species)):
        return None
    sheet = columns.sheet
    spread = [
        index
        for index, (name, meaning) in enumerate(zip(sheet.names, columns.meanings, strict=True))
        if name and (meaning.role is None or meaning.rest) and _holds_numbers(sheet.columns[index])
    ]
    if len(spread) < 1 + len(columns.all("value")) or not (
        starred or _has_parameter(columns) or _stated_quantity(columns)
    ):
        return None
    columns.say(f"Read a column per station: {counted(len(spread), 'station')}")
    units = [columns.meanings[index].unit if split_unit(sheet.names[index])[1] != "m" else None for index in spread]
    devices = [
        re.sub(r"\s*[(\[].*[)\]]$", "", sheet.names[i]) if unit else sheet.names[i]
        for i, unit in zip(spread, units, strict=True)
    ]
    concentrations = [unit if unit and ("g/m" in unit or "pp" in unit) else "" for unit in units]
    return _stack(columns, {"value": spread}, {"device": devices, "unit": concentrations})


def _holds_numbers(column: pa.Array) -> bool:
    texts = column.drop_null().cast(pa.string())
    return (
        len(texts) == 0 or pc.any(pc.match_substring_regex(texts, r"^\s*[-+]?\d[\d.,\s]*([eE][-+]?\d+)?\s*$")).as_py()
    )


def _stack(columns: Columns, spread: dict[str, list[int]], headings: dict[str, list[str]]) -> Columns:
    """Each list of columns in `spread` becomes one column; `headings` says, per stacked column, what it stood for."""
    sheet = columns.sheet
    rows, count = len(sheet.lines), len(spread["value"])
    gone = {index for indices in spread.values() for index in indices}
    kept = [i for i, meaning in enumerate(columns.meanings) if i not in gone and meaning.role not in (None, "other")]
    repeat, which = np.tile(np.arange(rows), count), np.repeat(np.arange(count), rows)
    added = {name: pa.concat_arrays([sheet.columns[i].cast(pa.string()) for i in spread[name]]) for name in spread}
    added |= {role: pa.array([t or None for t in texts], pa.string()).take(which) for role, texts in headings.items()}
    stacked = replace(
        sheet,
        names=[*(sheet.names[i] for i in kept), *added],
        columns=[*(sheet.columns[i].take(repeat) for i in kept), *added.values()],
        lines=sheet.lines[repeat],
    )
    meanings = [*(columns.meanings[i] for i in kept), *(Meaning(understand(n).role, Rank.CHOSEN) for n in added)]
    return replace(columns, sheet=stacked, meanings=meanings)
