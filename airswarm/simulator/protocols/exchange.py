"""Messages to devices, their work, and their answers: on the clock, over the radio and out of their batteries."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from airswarm.learning.federation.poisoning import Poisoning
from airswarm.simulator.clock import Clock
from airswarm.simulator.devices import Devices
from airswarm.simulator.hosts.host import Job
from airswarm.simulator.network.queues import Queue
from airswarm.simulator.network.traffic import Network

IDLE, RECEIVING, COMPUTING, SENDING = range(4)


@dataclass(frozen=True)
class Medium:
    """What rounds run over."""

    clock: Clock
    devices: Devices
    network: Network
    work: Callable[[Job, np.ndarray, str], list[Any]]
    """Runs a job on the given devices' own records, wherever they are hosted."""
    counts: dict[str, np.ndarray]
    """(devices,) the `readings` that each has taken and the `samples` in its log, kept up to date."""
    poisonings: Callable[[float], tuple[Poisoning, ...]]
    """Those in force at a time."""


class Meter:
    """The bytes and the energy of one series of rounds."""

    def __init__(self, medium: Medium) -> None:
        self.medium = medium
        self.queues: list[Queue] = []
        self._compute_j = 0.0

    def queue(self, inbound: bool, via: np.ndarray | None = None) -> Queue:
        self.queues.append(queue := Queue(len(self.medium.devices), inbound, via))
        self.medium.network.queues.append(queue)
        return queue

    def compute(self, ids: np.ndarray, macs: np.ndarray) -> np.ndarray:
        """Charge `ids` for their work, and return the seconds that it takes."""
        self._compute_j += 3600 * self.medium.devices.compute_wh(ids, macs).sum()
        return self.medium.devices.compute(ids, macs)

    def read(self) -> tuple[float, float]:
        """Bytes and joules since the last reading."""
        size, joules = sum(queue.sent.sum() for queue in self.queues), self._compute_j
        for queue in self.queues:
            joules += queue.joules
            queue.sent[:] = queue.joules = 0
        self._compute_j = 0.0
        return size, float(joules)

    def hang_up(self) -> None:
        """Give up all that is still on its way."""
        while self.queues:
            self.medium.network.queues.remove(self.queues.pop())


class Exchange:
    """Each device that is started receives a message, computes and answers, at its own pace.

    `via` (devices,) gives the leader that each talks to in place of the server.
    """

    def __init__(self, meter: Meter, via: np.ndarray | None = None) -> None:
        self._meter, self._clock, count = meter, meter.medium.clock, len(meter.medium.devices)
        self._down, self._up = meter.queue(True, via), meter.queue(False, via)
        self._stage = np.full(count, IDLE, np.int8)
        self._macs, self._up_bytes, self._ready_s = np.zeros((3, count))

    @property
    def busy(self) -> np.ndarray:
        """The ids whose answer has not come."""
        return np.flatnonzero(self._stage)

    def start(self, ids: np.ndarray, down_bytes: ArrayLike, macs: ArrayLike, up_bytes: ArrayLike) -> None:
        self._stage[ids], self._down.waiting[ids] = RECEIVING, down_bytes
        self._macs[ids], self._up_bytes[ids] = macs, up_bytes

    def drop(self, ids: np.ndarray) -> None:
        """Stop waiting for `ids`."""
        self._stage[ids] = IDLE
        self._down.waiting[ids] = self._up.waiting[ids] = 0

    def step(self) -> np.ndarray:
        """Call it after each tick. Gives the ids whose answers came in that tick."""
        arrived = self._collect()
        self._work(self._clock.now - self._clock.tick_s)
        return arrived

    def hurry(self) -> np.ndarray:
        """Go on in the airtime that the last tick left over, so that short messages need not take a tick each."""
        network, now = self._meter.medium.network, self._clock.now
        network.hurry(self._down)
        self._work(now - network.spare_s)
        network.hurry(self._up, now - self._ready_s[self._stage == SENDING].max(initial=0))
        return self._collect()

    def _collect(self) -> np.ndarray:
        arrived = np.flatnonzero((self._stage == SENDING) & (self._up.waiting == 0))
        self._stage[arrived] = IDLE
        return arrived

    def _work(self, from_s: float) -> None:
        started = np.flatnonzero((self._stage == RECEIVING) & (self._down.waiting == 0))
        self._stage[started] = COMPUTING
        self._ready_s[started] = from_s + self._meter.compute(started, self._macs[started])
        done = (self._stage == COMPUTING) & (self._ready_s <= self._clock.now)
        self._stage[done], self._up.waiting[done] = SENDING, self._up_bytes[done]
