"""Bytes between a device and its leader, which pass no mast."""

from collections.abc import Sequence

import numpy as np

from airswarm.simulator.devices import Devices
from airswarm.simulator.network.queues import Queue, fair_shares
from airswarm.simulator.network.routes import Router


def carry_direct(queues: Sequence[Queue], router: Router, devices: Devices, on_air: np.ndarray, step_s: float) -> None:
    """Drain `queues` in their order. Like a mast, each leader has a channel of its own, which its followers share."""
    links = [router.settings.uplink, router.settings.mesh or router.settings.uplink]
    channel_s, own_s = np.full(len(devices), step_s, float), np.zeros(len(devices))
    for queue in queues:
        assert queue.via is not None
        queue.waiting[queue.via == devices.ids] = 0
        ids = np.flatnonzero(queue.waiting)
        cost, by_mesh = router.between(ids, queue.via[ids], on_air)
        ids, cost, by_mesh = (column[np.isfinite(cost)] for column in (ids, cost, by_mesh))
        leaders = queue.via[ids]
        duty, sending_w, receiving_w = np.array([[one.duty_cycle, one.transmit_w, one.receive_w] for one in links])[
            by_mesh.astype(int)
        ].T
        on_air_s = np.minimum(queue.waiting[ids] * cost, np.maximum(duty * step_s - own_s[ids], 0))
        for leader in np.unique(leaders):
            on_air_s[leaders == leader] = fair_shares(on_air_s[leaders == leader], max(channel_s[leader], 0))
        channel_s -= np.bincount(leaders, on_air_s, len(devices))
        own_s[ids] += on_air_s
        moved = queue.drain(ids, on_air_s / cost)
        near_w, far_w = (receiving_w, sending_w) if queue.inbound else (sending_w, receiving_w)
        joules = np.bincount(np.r_[ids, leaders], np.r_[moved * cost * near_w, moved * cost * far_w], len(devices))
        devices.draw(spenders := np.flatnonzero(joules), "radio", joules[spenders] / 3600)
        queue.joules += float(joules.sum())
