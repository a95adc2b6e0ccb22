"""Under `uavs.share: federated`: whose readings are whose, and what each drone holds of its owner's."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from airswarm.errors import InputError
from airswarm.scenarios.schema import Scenario
from airswarm.simulator.devices import Devices
from airswarm.simulator.knowledge import Knowledge
from airswarm.simulator.logbook import Logbook
from airswarm.simulator.roster import Assignment
from airswarm.simulator.tasks.map import MapPlan

PUBLIC = -1
_RECORDED = ["humidity_pct", "lag_s", "error_ug_m3", "error_rel", "sortie", "pm25_error"]
_RECORDED += ["end_x_m", "end_y_m", "end_height_m"]


def circles_of(scenario: Scenario) -> np.ndarray:
    """(UAVs,) equal for those that share their readings, and `PUBLIC` for those that send them to the server.

    A drone that carries the server is of no swarm in this: all that it holds, the server holds.
    """
    swarms = scenario.uavs.resolved().values()
    circles = np.repeat(np.arange(len(swarms)), [swarm.count for swarm in swarms])
    if scenario.uavs.share != "federated":
        circles[:] = PUBLIC
    elif scenario.radio.server != "ground":
        circles[int(scenario.radio.server.removeprefix("uav-"))] = PUBLIC
    return circles


def owners_of(circles: np.ndarray) -> np.ndarray:
    """(UAVs,) owners from 0, or `PUBLIC`. A swarm is an owner; but a sum over one hides nothing, so in a lone swarm
    each drone is."""
    private, owners = circles != PUBLIC, circles.copy()
    swarms, owners[private] = np.unique(circles[private], return_inverse=True)
    if len(swarms) == 1:
        owners[private] = np.arange(private.sum())
    return owners


@dataclass(frozen=True, eq=False)
class Swarms:
    """The drones' side of the federated map. Nothing that it gives is the server's to read, but for `keepers`."""

    scenario: Scenario
    owners: np.ndarray
    devices: Devices
    logbook: Logbook
    knowledge: Knowledge

    def assignments(self, end_s: float) -> list[Assignment]:
        """The map's task, if any drone withholds its readings."""
        scenario, ids = self.scenario, self.devices.uav_ids[self.owners != PUBLIC]
        if not len(ids):
            return []
        if "map" in scenario.learning.own:
            raise InputError("learning.map: under uavs.share federated, that is the map's own task. Rename yours.")
        names, checkpoints_s = tuple(self.devices.names[ids]), scenario.scoring.checkpoints_s(end_s)
        plan = MapPlan(scenario.map, checkpoints_s, int(self.owners.max()) + 1, names, self)
        return [Assignment("map", plan, ids, None, "map")]

    def keepers(self, reachable: np.ndarray, preferred: list[int]) -> dict[int, int]:
        """By id, the owner that each drone answers for: of its `reachable` drones, the one that holds most."""
        keepers = {}
        for owner in range(self.owners.max() + 1):
            ids = np.intersect1d(self.devices.uav_ids[self.owners == owner], reachable).tolist()
            if ids:
                keepers[max(ids, key=lambda id: (self.held(id).sum(), id in preferred))] = owner
        return keepers

    def held(self, id: int, until_s: float = np.inf) -> np.ndarray:
        """A mask of the logbook's rows: those of a drone's owner that it has."""
        row, book = id - self.devices.uav_ids[0], self.logbook
        own = np.isin(book["_id"], self.devices.uav_ids[self.owners == self.owners[row]])
        return self.knowledge.holds(row) & own & (book["t_s"] <= until_s)

    def table(self, rows: np.ndarray) -> pd.DataFrame:
        """With the same columns, whatever has been recorded so far."""
        columns = "time", "device", "kind", "x_m", "y_m", "height_m", *self.scenario.mapped_species, *_RECORDED
        return self.logbook.table(rows).reindex(columns=list(columns))
