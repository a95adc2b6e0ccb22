"""Every kind of agent under one numbering, for the radio and the rounds."""

from collections.abc import Mapping, Sequence

import numpy as np

from airswarm.agents.computer import Computer
from airswarm.agents.device import Group
from airswarm.agents.fleet.fleet import Fleet
from airswarm.agents.ground.mobile import MobileAgents
from airswarm.agents.ground.phones import Crowd
from airswarm.agents.ground.stations import Stations
from airswarm.agents.ledger import USES, Use
from airswarm.errors import InputError, suggest


class Devices:
    """Ids run through the phones, the stations, the user's own kinds and the UAVs, so another UAV renumbers nobody."""

    def __init__(
        self,
        crowd: Crowd,
        stations: Stations,
        mobile: Sequence[MobileAgents],
        fleet: Fleet,
        computers: Mapping[str, Computer],
    ) -> None:
        self.crowd, self.stations, self.mobile, self.fleet = crowd, stations, mobile, fleet
        self.groups: list[Group] = [crowd, stations, *mobile, fleet]
        self.names = np.array([name for group in self.groups for name in group.names], dtype=object)
        counts, kinds = [len(group) for group in self.groups], [group.kind for group in self.groups]
        self.ids = np.arange(sum(counts))
        self._first = np.cumsum([0, *counts[:-1]])
        self.ids_of = dict(zip(kinds, np.split(self.ids, self._first[1:]), strict=True))
        """By kind."""
        self.phone_ids, self.station_ids, self.uav_ids = (self.ids_of[kind] for kind in ("phone", "station", "uav"))
        self._group_of = np.repeat(np.arange(len(counts)), counts)
        self.kinds = np.array(kinds, object)[self._group_of]
        self._s_per_mac = np.array([computers[kind].time_s(1) for kind in kinds])
        self._wh_per_mac = np.array([computers[kind].energy_wh(1) for kind in kinds])

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def position(self) -> np.ndarray:
        """(devices, 3)"""
        return np.vstack([group.position for group in self.groups])

    @property
    def online(self) -> np.ndarray:
        """(devices,) whether each has power and its radio on."""
        return np.concatenate([group.online for group in self.groups])

    @property
    def charge(self) -> np.ndarray:
        """(devices,) the share of each battery that is left."""
        return np.concatenate([group.ledger.charge for group in self.groups])

    @property
    def stored_wh(self) -> np.ndarray:
        return np.concatenate([group.ledger.stored_wh for group in self.groups])

    def select(self, *labels: str) -> np.ndarray:
        """Sorted ids of the devices that have any of `labels`: a kind, `sensor` or `camera`."""
        equipped = {
            "sensor": np.setdiff1d(self.ids, self.uav_ids[~self.fleet.has_sensor]),
            "camera": self.uav_ids[self.fleet.has_camera],
        }
        return np.unique(np.concatenate([self.ids[:0], *((self.ids_of | equipped)[label] for label in labels)]))

    def called(self, name: str, key: str) -> np.ndarray:
        """The ids of a kind, such as `phone`, or of one device, such as `phone-3`. `key` is the setting that asks."""
        if name not in self.ids_of and name not in self.names:
            near = suggest(name, [*self.ids_of, *self.names[:: max(1, len(self) // 1000)]])
            raise InputError(f"{key}: there is no device or kind of device '{name}'. {near}")
        return self.ids_of.get(name, np.flatnonzero(self.names == name))

    def blocks(self) -> list[np.ndarray]:
        """The ids that share a host: stations and UAVs alone, and the other kinds by the block."""
        sizes = dict.fromkeys(self.ids_of, self.crowd.settings.block) | {"station": 1, "uav": 1}
        return [
            ids[first : first + sizes[kind]]
            for kind, ids in self.ids_of.items()
            for first in range(0, len(ids), sizes[kind])
        ]

    def draw(self, ids: np.ndarray, use: Use, energy_wh: np.ndarray | float) -> None:
        """Charge the distinct `ids` for energy, each in its group's ledger."""
        energy_wh = np.broadcast_to(energy_wh, ids.shape)
        for number, group in enumerate(self.groups):
            if (own := self._group_of[ids] == number).any():
                group.ledger.draw(ids[own] - self._first[number], use, energy_wh[own])

    def compute(self, ids: np.ndarray, macs: np.ndarray) -> np.ndarray:
        """Charge `ids` for `macs` multiply-adds each, and return the seconds that they take."""
        self.draw(ids, "compute", self.compute_wh(ids, macs))
        return macs * self._s_per_mac[self._group_of[ids]]

    def compute_wh(self, ids: np.ndarray, macs: np.ndarray | float) -> np.ndarray:
        """What `macs` multiply-adds would cost each of `ids`."""
        return macs * self._wh_per_mac[self._group_of[ids]]

    def energy_wh(self) -> dict[str, float]:
        """Everything spent so far, in all and by use."""
        ledgers = [group.ledger for group in self.groups]
        by_use: dict[str, float] = {use: float(sum(book.spent_wh[use].sum() for book in ledgers)) for use in USES}
        return {"total": sum(by_use.values()), **by_use}
