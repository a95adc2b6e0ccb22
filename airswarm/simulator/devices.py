"""Phones, stations and UAVs under one numbering, for the radio and the rounds."""

import numpy as np

from airswarm.agents.computer import Computer
from airswarm.agents.fleet.fleet import Fleet
from airswarm.agents.ground.phones import Crowd
from airswarm.agents.ground.stations import Stations
from airswarm.agents.ledger import USES, Use


class Devices:
    """Ids run through the phones, the stations and then the UAVs, so that another UAV renumbers nobody."""

    def __init__(self, crowd: Crowd, stations: Stations, fleet: Fleet, uav_computer: Computer) -> None:
        self.crowd, self.stations, self.fleet = crowd, stations, fleet
        self.names = np.array([*crowd.names, *stations.names, *(uav.name for uav in fleet.uavs)], dtype=object)
        counts = [len(crowd.names), len(stations.names), len(fleet.uavs)]
        self.ids = np.arange(sum(counts))
        self.phone_ids, self.station_ids, self.uav_ids = np.split(self.ids, np.cumsum(counts)[:2])
        self._first = np.cumsum([0, *counts[:2]])
        self._group_of = np.repeat([0, 1, 2], counts)
        self.kinds = np.array(["phone", "station", "uav"], object)[self._group_of]
        self._ledgers = crowd.ledger, stations.ledger, fleet.ledger
        computers = crowd.settings.computer, stations.settings.computer, uav_computer
        self._s_per_mac = np.array([computer.time_s(1) for computer in computers])
        self._wh_per_mac = np.array([computer.energy_wh(1) for computer in computers])

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def position(self) -> np.ndarray:
        """(devices, 3)"""
        return np.vstack([self.crowd.position, self.stations.position, self.fleet.position])

    @property
    def online(self) -> np.ndarray:
        """(devices,) whether each has power and its radio on."""
        flying = self.fleet.alive & (self.fleet.ledger.stored_wh > 0)
        return np.concatenate([self.crowd.online, np.ones(len(self.station_ids), bool), flying])

    def blocks(self) -> list[np.ndarray]:
        """The ids that share a host: phones by the block, and every other device alone."""
        size = self.crowd.settings.block
        phones = [self.phone_ids[first : first + size] for first in range(0, len(self.phone_ids), size)]
        return [*phones, *self.ids[len(self.phone_ids) :, None]]

    def draw(self, ids: np.ndarray, use: Use, energy_wh: np.ndarray | float) -> None:
        """Charge the distinct `ids` for energy, each in its group's ledger."""
        energy_wh = np.broadcast_to(energy_wh, ids.shape)
        for group, ledger in enumerate(self._ledgers):
            if (own := self._group_of[ids] == group).any():
                ledger.draw(ids[own] - self._first[group], use, energy_wh[own])

    def compute(self, ids: np.ndarray, macs: np.ndarray) -> np.ndarray:
        """Charge `ids` for `macs` multiply-adds each, and return the seconds that they take."""
        self.draw(ids, "compute", macs * self._wh_per_mac[self._group_of[ids]])
        return macs * self._s_per_mac[self._group_of[ids]]

    def energy_wh(self) -> dict[str, float]:
        """Everything spent so far, in all and by use."""
        by_use: dict[str, float] = {use: float(sum(book.spent_wh[use].sum() for book in self._ledgers)) for use in USES}
        return {"total": sum(by_use.values()), **by_use}
