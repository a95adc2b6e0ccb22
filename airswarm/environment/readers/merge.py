"""The rows of many sheets as one table."""

import re
import unicodedata
from dataclasses import dataclass, field
from datetime import UTC, tzinfo

import numpy as np
import pandas as pd
import pyarrow as pa

from airswarm.environment.readers.log import Log, listing, quote
from airswarm.environment.readers.units import scales
from airswarm.environment.readers.vocabulary import QUANTITIES
from airswarm.environment.species import BUILT_IN, Species, SpeciesSet
from airswarm.errors import InputError
from airswarm.wording import counted

_PLACE = ("lat", "lon", "height_m")


@dataclass(frozen=True, eq=False)
class Part:
    """One sheet's rows."""

    file: str
    lines: np.ndarray
    times: np.ndarray
    zone: tzinfo | None
    devices: np.ndarray
    """(rows,) positions in `names`."""
    names: list[str]
    aliases: list[list[str]]
    """For each name, what the sheet's other columns call that device."""
    values: dict[str, np.ndarray]
    own: dict[str, Species] = field(default_factory=dict)
    """The species in `values` that are not built in."""

    @property
    def species(self) -> list[str]:
        """The names in `values` that tell of pollution."""
        return [name for name in (*BUILT_IN, *self.own, "aqi") if name in self.values]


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


def merge_parts(parts: list[Part], log: Log) -> tuple[pd.DataFrame, Origins]:
    """Sorted by time and device. Exact duplicates go; rows of one time and place become one unless they disagree."""
    zone = _shared_zone(parts)
    names = pd.Index(sorted({name for part in parts for name in part.names}))
    spellings = pd.Index([re.sub(r"[\s.]", "", unicodedata.normalize("NFKC", name).casefold()) for name in names])
    if (alike := spellings.duplicated(keep=False)).any():
        log.say("", f"Kept as separate devices, though spelled alike: {listing(map(quote, names[alike]))}")
    devices = np.concatenate([names.get_indexer(part.names)[part.devices] for part in parts])
    times = np.concatenate([part.times for part in parts])
    order = np.lexsort((devices, times))
    present = dict.fromkeys(name for part in parts for name in part.values)
    own = _in_one_unit(parts)
    measured = [quantity for quantity in dict.fromkeys([*BUILT_IN, *own, *QUANTITIES]) if quantity in present]
    table = {"time": times[order], "device": devices[order]}
    scratch = np.empty(len(order))
    for name in dict.fromkeys([*_PLACE, *measured, *present]):
        pieces = [part.values.pop(name) if name in part.values else np.full(len(part.lines), np.nan) for part in parts]
        numeric = all(piece.dtype == float for piece in pieces)
        table[name] = np.concatenate(pieces, out=scratch if numeric else None).take(order)
    starts = np.cumsum([0, *(len(part.lines) for part in parts)])
    repeats = (table["time"][1:] == table["time"][:-1]) & (table["device"][1:] == table["device"][:-1])
    if repeats.any():
        shared = np.flatnonzero(np.append(repeats, False) | np.append(False, repeats))
        duplicates, absorbed = _fold(table, shared, measured, log)
        origins = np.sort(order[duplicates])
        for part, start, rows in zip(
            parts, starts, np.split(origins, np.searchsorted(origins, starts[1:])), strict=False
        ):
            log.set_aside(part.file, part.lines[rows - start], "exact duplicate")
        keep = np.ones(len(order), bool)
        keep[duplicates] = keep[absorbed] = False
        table, order = {name: values[keep] for name, values in table.items()}, order[keep]
    frame = pd.DataFrame(table, copy=False)
    frame["device"] = pd.array(pa.array(names, pa.large_string()).take(table["device"]), dtype="str")
    if zone is not None:
        frame["time"] = frame["time"].dt.tz_localize(UTC).dt.tz_convert(zone)
    lines = np.concatenate([part.lines for part in parts], dtype=np.int32)
    return SpeciesSet(own.values()).describe(frame), Origins(
        [part.file for part in parts], starts[:-1], lines, order.astype(np.int32)
    )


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
            part.values[name] = part.values[name] * scales(usual)[species.unit]
    return {name: species for name, (species, _) in first.items()}


def _shared_zone(parts: list[Part]) -> tzinfo | None:
    zones = {part.zone: part.file for part in reversed(parts)}
    if None in zones and len(zones) > 1:
        zoned = next(file for zone, file in zones.items() if zone is not None)
        raise InputError(
            f"{zoned} names a time zone and {zones[None]} does not. Give the zone of the latter with --tz."
        )
    return next(iter(zones)) if len(zones) == 1 else UTC


def _fold(
    table: dict[str, np.ndarray], rows: np.ndarray, measured: list[str], log: Log
) -> tuple[np.ndarray, np.ndarray]:
    """Join `rows` in place where they agree; return those that repeat another, and those now part of another."""
    frame = pd.DataFrame({name: values[rows] for name, values in table.items()}, index=rows)
    site = frame.groupby([name for name in table if name not in measured], dropna=False, sort=False).ngroup()
    values = frame[measured]
    repeated = values.assign(site=site).duplicated()
    values, site = values[~repeated], site[~repeated]
    lowest, highest = values.groupby(site).min(), values.groupby(site).max()
    agreed = ~(lowest < highest).any(axis=1).to_numpy()
    if not agreed.all():
        log.say("", f"Kept differing values for one device, time and place, at {counted((~agreed).sum(), 'time')}")
    joined = site[agreed[site]]
    first = joined[~joined.duplicated()]
    for quantity in measured:
        table[quantity][first.index] = lowest[quantity].to_numpy()[first]
    return rows[repeated], joined.index[joined.duplicated()].to_numpy()
