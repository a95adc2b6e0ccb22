"""Bytes on their way: shared airtime, relays, and store and forward."""

import numpy as np

from airswarm.agents.radio import Link
from airswarm.simulator.devices import Devices
from airswarm.simulator.network.direct import carry_direct
from airswarm.simulator.network.queues import Queue, fair_shares
from airswarm.simulator.network.routes import WIRED, Router


class Network:
    """Drains the queues in `queues`, each device serving its earlier ones first."""

    def __init__(self, router: Router, devices: Devices) -> None:
        self.router, self._devices = router, devices
        self.queues: list[Queue] = []
        self.spare_s = 0.0
        """How much of the last tick was left when its traffic had passed."""
        self.reroute(0)

    def reroute(self, t_s: float) -> None:
        self.on_air = self.router.on_air(t_s)
        self.mesh = self.router.mesh(self.on_air)

    def reachable(self, ids: np.ndarray) -> np.ndarray:
        """Whether each of `ids` has a route to the server."""
        return np.isfinite(self.s_per_byte(ids))

    def s_per_byte(self, ids: np.ndarray) -> np.ndarray:
        """The airtime of the hop on which each route meets the server; infinite without a route."""
        return self._last_hops(ids)[0]

    def carry(self, step_s: float) -> None:
        """Send what the airtime of `step_s` allows, and charge senders, relays and receivers."""
        self.spare_s = step_s
        self._carry([queue for queue in self.queues if queue.via is None], step_s)
        if direct := [queue for queue in self.queues if queue.via is not None]:
            carry_direct(direct, self.router, self._devices, self.on_air, step_s)

    def hurry(self, queue: Queue, within_s: float = np.inf) -> None:
        """Drain `queue` further in what is left of the last tick, or in its last `within_s`."""
        self.spare_s = min(self.spare_s, within_s)
        if self.spare_s > 0 and queue.via is None:
            self._carry([queue], self.spare_s)

    def _carry(self, queues: list[Queue], step_s: float) -> None:
        demand = sum(queue.waiting for queue in queues)
        ids = np.flatnonzero(demand)
        if not ids.size:
            return
        cost, mast, sender = self._last_hops(ids)
        routed = np.isfinite(cost)
        ids, cost, mast, sender = ids[routed], cost[routed], mast[routed], sender[routed]
        allowed = self._allowance(ids, np.asarray(demand)[ids], cost, mast, sender, step_s)
        self.spare_s = max(0.0, step_s - self._busy_s(ids, allowed, cost, mast, sender))
        for queue in queues:
            moved = queue.drain(ids, allowed)
            allowed = np.maximum(allowed - moved, 0)
            if moved.any():
                queue.joules += self._charge(ids, moved, np.where(mast == WIRED, 0, cost), sender, queue.inbound)

    def _last_hops(self, ids: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Airtime per byte, mast and sending device of the hop on which each route meets the server."""
        devices, mesh = self._devices, self.mesh
        rows = ids - (len(devices) - len(devices.uav_ids))
        flies = rows >= 0
        cost, mast, sender = np.empty(len(ids)), np.empty(len(ids), int), ids.copy()
        if not flies.all():
            cost[~flies], mast[~flies] = self.router.uplink(ids[~flies], self.on_air)
        exits = mesh.exit[rows[flies]]
        cost[flies], mast[flies], sender[flies] = mesh.hop_s_per_byte[exits], mesh.mast[exits], devices.uav_ids[exits]
        return cost, mast, sender

    def _allowance(
        self, ids: np.ndarray, demand: np.ndarray, cost: np.ndarray, mast: np.ndarray, sender: np.ndarray, step_s: float
    ) -> np.ndarray:
        """The bytes that each device gets through, under the duty cycles and the shared channels."""
        settings, allowed = self.router.settings, demand.copy()
        relayed = sender != ids
        if settings.mesh is not None and relayed.any():
            rows = np.searchsorted(self._devices.uav_ids, ids[relayed])
            duty_bytes = settings.mesh.duty_cycle * step_s / self.mesh.hop_s_per_byte[rows]
            per_byte = self.mesh.relay_s_per_byte[rows]
            allowed[relayed] = fair_shares(np.minimum(allowed[relayed], duty_bytes) * per_byte, step_s) / per_byte
        on_air_s = np.where(mast == WIRED, 0, allowed * cost)
        duty_s = settings.uplink.duty_cycle * step_s
        allowed *= duty_s / np.maximum(np.bincount(sender, on_air_s)[sender], duty_s)
        on_air_s = np.where(mast == WIRED, 0, allowed * cost)
        for busy in np.flatnonzero(np.bincount(np.maximum(mast, 0), on_air_s) > step_s):
            users = np.flatnonzero(mast == busy)
            allowed[users] = fair_shares(on_air_s[users], step_s) / cost[users]
        return allowed

    def _busy_s(
        self, ids: np.ndarray, moved: np.ndarray, cost: np.ndarray, mast: np.ndarray, sender: np.ndarray
    ) -> float:
        """How long the busiest mast, duty cycle or mesh takes over the bytes `moved`."""
        settings, on_air_s = self.router.settings, np.where(mast == WIRED, 0, moved * cost)
        times_s = [
            np.bincount(np.maximum(mast, 0), on_air_s),
            np.bincount(sender, on_air_s) / settings.uplink.duty_cycle,
        ]
        if settings.mesh is not None and (relayed := sender != ids).any():
            rows = np.searchsorted(self._devices.uav_ids, ids[relayed])
            times_s.append(moved[relayed] * self.mesh.hop_s_per_byte[rows] / settings.mesh.duty_cycle)
            times_s.append(moved[relayed] @ self.mesh.relay_s_per_byte[rows, None])
        return float(np.concatenate(times_s).max(initial=0))

    def _charge(self, ids: np.ndarray, moved: np.ndarray, cost: np.ndarray, sender: np.ndarray, inbound: bool) -> float:
        devices, mesh, settings = self._devices, self.mesh, self.router.settings

        def near_and_far_w(link: Link) -> tuple[float, float]:
            return (link.receive_w, link.transmit_w) if inbound else (link.transmit_w, link.receive_w)

        near_w, far_w = near_and_far_w(settings.uplink)
        joules = np.bincount(sender, moved * cost * near_w, minlength=len(devices))
        if self.router.carrier is not None:
            joules[devices.uav_ids[self.router.carrier]] += (moved * cost).sum() * far_w
        if settings.mesh is not None and (sender != ids).any():
            near_w, far_w = near_and_far_w(settings.mesh)
            through = np.bincount(ids, moved, minlength=len(devices))[devices.uav_ids]
            for row in mesh.outward[::-1]:
                if (relay := mesh.next_hop[row]) < len(through):
                    through[relay] += through[row]
                    on_air_s = through[row] * mesh.hop_s_per_byte[row]
                    joules[devices.uav_ids[[row, relay]]] += on_air_s * near_w, on_air_s * far_w
        spenders = np.flatnonzero(joules)
        devices.draw(spenders, "radio", joules[spenders] / 3600)
        return float(joules.sum())
