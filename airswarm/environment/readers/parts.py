"""One sheet's rows as arrays, before they join the table."""

from dataclasses import dataclass, field, replace
from datetime import tzinfo
from typing import Self

import numpy as np

from airswarm.environment.species import BUILT_IN, Species


@dataclass(eq=False)
class Part:
    file: str
    lines: np.ndarray
    times: np.ndarray
    """(rows,) datetime64[us]: UTC if there is a `zone`, else as written."""
    zone: tzinfo | None
    devices: np.ndarray
    """(rows,) positions in `names`."""
    names: list[str]
    aliases: list[list[str]]
    """For each name, what the sheet's other columns call that device."""
    values: dict[str, np.ndarray]
    own: dict[str, Species] = field(default_factory=dict)
    """The species in `values` that are not built in."""
    height_source: str = ""
    """The column that gives the height, in words."""
    zone_assumed: bool = False
    """Whether the `zone` is the user's and not the file's."""
    path: str = ""

    @property
    def species(self) -> list[str]:
        """The names in `values` that tell of pollution."""
        return [name for name in (*BUILT_IN, *self.own, "aqi") if name in self.values]

    def column(self, name: str) -> np.ndarray:
        """(rows,) NaN if the sheet lacks it. Not to be written to."""
        return self.values[name] if name in self.values else np.broadcast_to(np.nan, len(self.lines))

    def take(self, rows: np.ndarray) -> Self:
        values = {name: column[rows] for name, column in self.values.items()}
        return replace(self, lines=self.lines[rows], times=self.times[rows], devices=self.devices[rows], values=values)


def concatenate(parts: list[Part]) -> Part:
    """The rows of all, with the devices in the order of their names. The parts give up their arrays as it goes."""
    aliases = {name: others for part in parts for name, others in zip(part.names, part.aliases, strict=True)}
    codes = {name: code for code, name in enumerate(sorted(aliases))}
    for part in parts:
        part.devices = np.array([codes[name] for name in part.names], np.int32)[part.devices]
    values = {}
    for name in dict.fromkeys(name for part in parts for name in part.values):
        values[name] = _joined([part.column(name) for part in parts])
        for part in parts:
            part.values.pop(name, None)
    arrays = {}
    for name in ("times", "devices", "lines"):
        arrays[name] = _joined([getattr(part, name) for part in parts])
        for part in parts:
            setattr(part, name, np.empty(0))
    own = {name: species for part in reversed(parts) for name, species in part.own.items()}
    named = {"names": list(codes), "aliases": [aliases[name] for name in codes]}
    return replace(parts[0], values=values, own=own, **arrays, **named)  # type: ignore[arg-type]


def _joined(pieces: list[np.ndarray]) -> np.ndarray:
    return pieces[0] if len(pieces) == 1 else np.concatenate(pieces)


def rows_by_code(codes: np.ndarray) -> dict[int, np.ndarray]:
    """The rows of each code that occurs, in their order."""
    order = np.argsort(codes, kind="stable")
    starts = np.flatnonzero(np.diff(codes[order], prepend=-1))
    return dict(zip(codes[order[starts]].tolist(), np.split(order, starts[1:]), strict=False))
