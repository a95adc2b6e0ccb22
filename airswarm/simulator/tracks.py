"""Where everyone was, and how much energy had gone."""

import numpy as np
import pandas as pd

from airswarm.environment.truth.world import World
from airswarm.simulator.clock import Clock
from airswarm.simulator.devices import Devices
from airswarm.simulator.network.traffic import Network

TRACKED_PHONES = 1000


class Tracks:
    """UAVs at every tick, the first thousand of each kind on the ground each minute, and the stations once."""

    def __init__(self, clock: Clock, devices: Devices, network: Network) -> None:
        self._clock, self._devices, self._network = clock, devices, network
        self._parts: list[tuple[np.ndarray, ...]] = []
        self.energy_wh: dict[float, float] = {}
        """The total spent by each whole minute, and by the end."""
        count = len(devices.station_ids)
        self._add(devices.station_ids, devices.stations.position, np.ones(count), ["fixed"] * count, [None] * count)

    def step(self) -> None:
        clock, devices, network = self._clock, self._devices, self._network
        fleet = devices.fleet
        hops = [*devices.names[devices.uav_ids], "server"]
        links = [hops[hop] if hop >= 0 else None for hop in network.mesh.next_hop]
        self._add(devices.uav_ids, fleet.position, fleet.ledger.charge, list(fleet.states), links)
        if clock.due(60) or clock.now >= clock.end_s:
            self.energy_wh[float(clock.now)] = devices.energy_wh()["total"]
            for group in (devices.crowd, *devices.mobile):
                ids, rows = devices.ids_of[group.kind][:TRACKED_PHONES], slice(TRACKED_PHONES)
                states = np.where(group.online[rows], "online", "offline").tolist()
                links = ["server" if reached else None for reached in network.reachable(ids)]
                self._add(ids, group.position[rows], group.ledger.charge[rows], states, links)

    def table(self, world: World) -> pd.DataFrame:
        devices = self._devices
        t_s, ids, position, charge, state, link = map(np.concatenate, zip(*self._parts, strict=True))
        swarms = np.full(len(devices), None)
        swarms[devices.uav_ids] = [uav.swarm for uav in devices.fleet.uavs]
        lat, lon = world.area.projection.to_lat_lon(position[:, 0], position[:, 1])
        text = {
            "device": devices.names[ids],
            "kind": devices.kinds[ids],
            "swarm": swarms[ids],
            "state": state,
            "link": link,
        }
        return pd.DataFrame(
            {
                "time": pd.Timestamp(world.start) + pd.to_timedelta(t_s, unit="s"),
                "t_s": t_s,
                **{name: pd.array(column, "str") for name, column in text.items()},
                **dict(zip(("x_m", "y_m", "height_m"), position.T, strict=True)),
                **{"lat": lat, "lon": lon, "charge": charge},
            }
        )

    def _add(self, ids: np.ndarray, position: np.ndarray, charge: np.ndarray, states: list, links: list) -> None:
        t_s = np.full(len(ids), float(self._clock.now))
        self._parts.append((t_s, ids, position.copy(), charge, np.array(states, object), np.array(links, object)))
