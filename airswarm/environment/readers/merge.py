"""The rows of many sheets as one table."""

import re
import unicodedata
from dataclasses import dataclass
from datetime import tzinfo

import numpy as np
import pandas as pd
import pyarrow as pa

from airswarm.environment.readers.log import Log, listing, quote
from airswarm.environment.readers.parts import Part, concatenate
from airswarm.environment.readers.units import scales
from airswarm.environment.readers.vocabulary import QUANTITIES
from airswarm.environment.species import BUILT_IN, Species, SpeciesSet
from airswarm.errors import InputError
from airswarm.wording import counted

_PLACE = ("lat", "lon", "height_m")
_DUPLICATE, _ABSORBED = 1, 2
_FOLDED_AT_ONCE = 1_000_000


@dataclass(frozen=True, eq=False)
class Origins:
    """Where each row of a merged table stood. A row that was joined from several has the first one's place."""

    files: list[str]
    starts: np.ndarray
    """(files,) the place of each file's first row in `lines`."""
    lines: np.ndarray
    order: np.ndarray
    """(rows,) places in `lines`."""

    def of(self, rows: np.ndarray) -> pd.DataFrame:
        places = self.order[rows]
        files = np.array(self.files, object)[np.searchsorted(self.starts, places, "right") - 1]
        return pd.DataFrame({"file": files, "line": self.lines[places]}, index=rows)


def merge_parts(parts: list[Part], zone: tzinfo | None, log: Log) -> tuple[pd.DataFrame, Origins]:
    """Sorted by time and device. Exact duplicates go; rows of one time and place become one unless they disagree.

    The parts give up their arrays, so that a long table is not held twice.
    """
    own = _in_one_unit(parts)
    files, starts = [part.file for part in parts], np.cumsum([0, *(len(part.lines) for part in parts)])
    whole = concatenate(parts)
    names, lines = pd.Index(whole.names), whole.lines
    spellings = pd.Index([re.sub(r"[\s.]", "", unicodedata.normalize("NFKC", name).casefold()) for name in names])
    if (alike := spellings.duplicated(keep=False)).any():
        log.say("", f"Kept as separate devices, though spelled alike: {listing(map(quote, names[alike]))}")
    measured = [quantity for quantity in dict.fromkeys([*BUILT_IN, *own, *QUANTITIES]) if quantity in whole.values]
    table = {"time": whole.times, "device": whole.devices} | whole.values
    del whole
    if (table["time"][1:] > table["time"][:-1]).all():
        order: np.ndarray = np.arange(len(lines), dtype=np.int32)
    else:
        order = np.lexsort((table["device"], table["time"]))
        _keep(table, order)
        order = order.astype(np.int32)
    if (gone := _fold_repeats(table, measured, log)) is not None:
        origins = np.sort(order[gone == _DUPLICATE])
        for file, rows in zip(files, np.split(origins, np.searchsorted(origins, starts[1:])), strict=False):
            log.set_aside(file, lines[rows], "exact duplicate")
        _keep(table, gone == 0)
        order = order[gone == 0]
    table["device"] = pd.array(pa.array(names, pa.large_string()).take(table["device"]), dtype="str")
    if zone is not None:
        table["time"] = pd.array(table["time"], copy=False).view(pd.DatetimeTZDtype("us", zone))
    columns = dict.fromkeys(["time", "device", *_PLACE, *measured, *table])
    frame = pd.DataFrame({n: table[n] if n in table else np.full(len(order), np.nan) for n in columns}, copy=False)
    return SpeciesSet(own.values()).describe(frame), Origins(files, starts[:-1], lines, order)


def _keep(table: dict[str, np.ndarray], rows: np.ndarray) -> None:
    for name in table:
        table[name] = table[name][rows] if rows.dtype == bool else table[name].take(rows)


def _in_one_unit(parts: list[Part]) -> dict[str, Species]:
    """The species that are not built in, each brought to the unit of the first file that has it."""
    first: dict[str, tuple[Species, str]] = {}
    for part in parts:
        for name, species in part.own.items():
            usual, file = first.setdefault(name, (species, part.file))
            if species.unit not in scales(usual):
                raise InputError(
                    f"{file} has {name} in {usual.unit} and {part.file} in {species.unit}, which cannot be converted. "
                    f"Read them apart, or leave it out with --columns {name}="
                )
            if species.unit != usual.unit:
                part.values[name] = (part.values[name] * scales(usual)[species.unit]).round(12)
    return {name: species for name, (species, _) in first.items()}


def _fold_repeats(table: dict[str, np.ndarray], measured: list[str], log: Log) -> np.ndarray | None:
    """(rows,) 0, `_DUPLICATE` or `_ABSORBED`; None if no device has two rows at one time."""
    repeats = np.append(
        False, (table["time"][1:] == table["time"][:-1]) & (table["device"][1:] == table["device"][:-1])
    )
    if not repeats.any():
        return None
    # Most duplicates follow their original, and are found without grouping.
    same = repeats.copy()
    for column in table.values():
        same[1:] &= (column[1:] == column[:-1]) | (pd.isna(column[1:]) & pd.isna(column[:-1]))
    gone = np.where(same, np.int8(_DUPLICATE), np.int8(0))
    start, differing = 0, 0
    while start < len(gone):
        end = start + _FOLDED_AT_ONCE
        end += int(np.argmin(np.append(repeats[end:][: 10 * _FOLDED_AT_ONCE], False)))
        rows = start + np.flatnonzero(~same[start:end])
        shared = rows[repeats[rows] | np.append(repeats[rows[1:]], False)] if len(rows) else rows
        if len(shared):
            duplicates, absorbed, disagreed = _fold(table, shared, measured)
            gone[duplicates], gone[absorbed], differing = _DUPLICATE, _ABSORBED, differing + disagreed
        start = end
    if differing:
        log.say("", f"Kept differing values for one device, time and place, at {counted(differing, 'time')}")
    return gone


def _fold(table: dict[str, np.ndarray], rows: np.ndarray, measured: list[str]) -> tuple[np.ndarray, np.ndarray, int]:
    """Join `rows` in place; return those that repeat another, those now part of another, and the disagreements."""
    frame = pd.DataFrame({name: values[rows] for name, values in table.items()}, index=rows)
    site = frame.groupby([name for name in table if name not in measured], dropna=False, sort=False).ngroup()
    values = frame[measured]
    repeated = values.assign(site=site).duplicated()
    values, site = values[~repeated], site[~repeated]
    lowest, highest = values.groupby(site).min(), values.groupby(site).max()
    agreed = ~(lowest < highest).any(axis=1).to_numpy()
    joined = site[agreed[site]]
    first = joined[~joined.duplicated()]
    for quantity in measured:
        table[quantity][first.index] = lowest[quantity].to_numpy()[first]
    return rows[repeated], joined.index[joined.duplicated()].to_numpy(), int((~agreed).sum())
