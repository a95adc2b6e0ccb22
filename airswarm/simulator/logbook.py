"""The readings that devices have sent towards the mapper, and when each arrived."""

from datetime import datetime
from typing import Literal, get_args

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from airswarm.environment.pollutants import POLLUTANTS
from airswarm.simulator.network.traffic import Queue

Kind = Literal["station", "uav", "phone", "cell", "camera"]
KINDS = get_args(Kind)
READING_BYTES = 48
"""Time, position, six values and the weather, with a share of a packet's header."""
SERVER = -1


class Logbook:
    """Numeric columns that grow by doubling. A row lacks (NaN) the columns that its kind does not have."""

    def __init__(self, names: np.ndarray, start: datetime) -> None:
        self._names, self._start = names, pd.Timestamp(start)
        self.queue = Queue(len(names))
        self.count = 0
        self._columns: dict[str, np.ndarray] = {}
        self._capacity = 1024
        self._written = np.zeros(len(names))
        self._pending = np.empty(0, int)

    def __getitem__(self, name: str) -> np.ndarray:
        """A column, as a view: `id`, `serial` (from 1 on each device), `t_s`, `delivered_s`, or the mapper's."""
        if name not in self._columns:
            self._columns[name] = np.full(self._capacity, np.nan)
        return self._columns[name][: self.count]

    @property
    def delivered(self) -> np.ndarray:
        return np.isfinite(self["delivered_s"])

    def send(self, kind: Kind, t_s: float, ids: np.ndarray, position: np.ndarray, **columns: ArrayLike) -> None:
        """Queue one row from each of the distinct `ids`, taken at `position` (k, 3)."""
        self._written[ids] += 1
        self.queue.waiting[ids] += READING_BYTES
        rows = self._append(kind, t_s, position, id=ids, serial=self._written[ids], **columns)
        self._pending = np.concatenate([self._pending, rows])

    def enter(self, kind: Kind, t_s: float, position: np.ndarray, delivered_s: float, **columns: ArrayLike) -> None:
        """Add rows that the server worked out itself."""
        self._append(kind, t_s, position, id=SERVER, delivered_s=delivered_s, **columns)

    def stamp(self, t_s: float) -> None:
        """Mark the rows whose last byte has now gone through."""
        rows = self._pending
        arrived = self["serial"][rows] <= self.arrived(self["id"][rows].astype(int))
        self["delivered_s"][rows[arrived]] = t_s
        self._pending = rows[~arrived]

    def written(self, ids: np.ndarray) -> np.ndarray:
        """How many rows each of `ids` has made."""
        return self._written[ids]

    def arrived(self, ids: np.ndarray) -> np.ndarray:
        """How many of them the server has."""
        return np.floor(self.queue.sent[ids] / READING_BYTES + 1e-6)

    def table(self, rows: np.ndarray) -> pd.DataFrame:
        """The mapper's table of the rows that a mask or an index picks."""
        first = ["x_m", "y_m", "height_m", *POLLUTANTS]
        hidden = {"id", "serial", "t_s", "kind", *first}
        numbers = {name: self[name][rows] for name in [*first, *sorted(self._columns.keys() - hidden)]}
        ids = self["id"][rows].astype(int)
        device = np.append(self._names, "")[ids]
        cells = np.flatnonzero(ids == SERVER)
        device[cells] = [
            f"cell {x:.0f} {y:.0f}" for x, y in zip(numbers["x_m"][cells], numbers["y_m"][cells], strict=True)
        ]
        return pd.DataFrame(
            {
                "time": self._start + pd.to_timedelta(self["t_s"][rows], unit="s"),
                "device": pd.array(device, "str"),
                "kind": pd.array(np.array(KINDS, object)[self["kind"][rows].astype(int)], "str"),
                **numbers,
            }
        )

    def _append(self, kind: Kind, t_s: float, position: np.ndarray, **columns: ArrayLike) -> np.ndarray:
        first = self.count
        self.count += len(position)
        if self.count > self._capacity:
            self._capacity = 2 * self.count
            for name, column in self._columns.items():
                self._columns[name] = np.pad(column, (0, self._capacity - len(column)), constant_values=np.nan)
        place = dict(zip(("x_m", "y_m", "height_m"), position.T, strict=True))
        for name, values in {"kind": KINDS.index(kind), "t_s": t_s, **place, **columns}.items():
            self[name][first:] = values
        return np.arange(first, self.count)
