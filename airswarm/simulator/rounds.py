"""Synchronous federated rounds on the simulated clock: battery and radio decide who takes part."""

from collections.abc import Callable, Generator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import simpy

from airswarm.learning.federation.client import Contribution
from airswarm.learning.federation.rounds import Federation
from airswarm.learning.federation.settings import TaskSettings
from airswarm.learning.federation.task import Task
from airswarm.simulator.clock import Clock, Process
from airswarm.simulator.devices import Devices
from airswarm.simulator.hosts.host import Job
from airswarm.simulator.network.traffic import Network, Queue

INVITATION_BYTES = 256
WEIGHT_BYTES = 4
ROUND_TOTALS = "applied", "updates", "dropped", "diverged", "bytes"


class Opened(NamedTuple):
    """What the server learns from a round."""

    total: np.ndarray
    """(size,) the sum of the devices' clipped and noised vectors, each times its weight."""
    contributors: int
    noise_sd: float
    """Of the differential privacy noise in each value of `total`."""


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


class Rounds:
    """A series of rounds of one `federation`. A task gets it from its context."""

    def __init__(self, name: str, federation: Federation, settings: TaskSettings, medium: Medium) -> None:
        self.name, self.federation, self.settings, self._medium = name, federation, settings, medium
        self.rows: list[dict[str, Any]] = []
        """One for each finished round; a scorer may add its `rmse`."""
        self.weights: list[np.ndarray] = []
        """The server's after each of them."""

    def spread(self, first_s: float, last_s: float) -> Process:
        """Hold the rounds at even times from `first_s`, or sooner if they need it, to end by `last_s`."""
        clock, count = self._medium.clock, self.settings.rounds
        first_s = max(0, min(first_s, last_s - count * self.settings.deadline_s))
        deadline_s = min(self.settings.deadline_s, (last_s - first_s) / count)
        for start_s in np.linspace(last_s - deadline_s, first_s, count)[::-1]:
            yield from clock.until(start_s)
            if clock.now >= last_s:
                return
            yield from self.hold(deadline_s=deadline_s)

    def hold(
        self, model: Task | None = None, *, deadline_s: float | None = None, model_bytes: int | None = None
    ) -> Generator[simpy.Event, Any, Opened | None]:
        """One round: invite who can be reached, send the model, let each work and seal, collect until the deadline.

        `model` replaces the one so far, for this and later rounds; `model_bytes` is what the server sends each device,
        by default its weights. `yield from` gives the opened sum, or None if too few arrived.
        """
        federation, number = self.federation, len(self.rows) + 1
        federation.task = model or federation.task
        down_bytes = INVITATION_BYTES + (WEIGHT_BYTES * federation.task.size if model_bytes is None else model_bytes)
        s_per_byte = self._medium.network.s_per_byte(federation.devices)
        invited = federation.invite(number, np.isfinite(s_per_byte), self._state(s_per_byte, down_bytes))
        work = self._medium.work(federation.job(number), invited, f"round {number} of {self.name}")
        deadline_s = self.settings.deadline_s if deadline_s is None else deadline_s
        arrived, sent_bytes = yield from self._exchange(invited, work, down_bytes, deadline_s)
        outcome, channel = federation.close(number, work, arrived), federation.channel
        self.weights.append(federation.weights.copy())
        self.rows.append(
            {
                "task": self.name,
                "round": number,
                "t_s": float(self._medium.clock.now),
                "invited": channel.cohort,
                "updates": outcome.updates,
                "dropped": channel.cohort - outcome.updates,
                "diverged": outcome.diverged,
                "bytes": round(sent_bytes),
                "epsilon": outcome.epsilon,
                "applied": outcome.applied,
            }
        )
        if federation.opened is None:
            return None
        return Opened(federation.opened, outcome.updates, channel.noise_sd(outcome.updates))

    def _state(self, s_per_byte: np.ndarray, down_bytes: int) -> dict[str, np.ndarray]:
        """What the selection policy is told of each member."""
        ids, channel, devices = self.federation.devices, self.federation.channel, self._medium.devices
        link = self._medium.network.router.settings.uplink
        radio_j = np.nan_to_num(s_per_byte, posinf=0) * (
            down_bytes * link.receive_w + channel.bytes_up * link.transmit_w
        )
        return {
            "charge": devices.charge[ids],
            "stored_wh": devices.stored_wh[ids],
            "rate_bit_s": 8 / s_per_byte,
            "cost_wh": radio_j / 3600 + devices.compute_wh(ids, channel.seal_macs),
            **{name: column[ids] for name, column in self._medium.counts.items()},
        }

    def _exchange(
        self, invited: np.ndarray, work: list[Contribution], down_bytes: int, deadline_s: float
    ) -> Generator[simpy.Event, Any, tuple[np.ndarray, float]]:
        """Spend the time and energy of download, computation and upload. Gives who made it, and the bytes moved."""
        clock, devices, network = self._medium.clock, self._medium.devices, self._medium.network
        macs = np.zeros(len(devices))
        for contribution in work:
            macs[contribution.sealed.devices] = contribution.macs
        down, up = Queue(len(devices), inbound=True), Queue(len(devices))
        down.waiting[invited] = down_bytes
        network.queues += [down, up]
        receiving, computing, sending = invited, invited[:0], invited[:0]
        ready_s = np.zeros(len(devices))
        close_s = clock.now + max(deadline_s, 2 * clock.tick_s)  # a tick each way is the least that a round can take
        while (receiving.size or computing.size or up.waiting.any()) and clock.ticks_by(close_s):
            yield clock.ticked
            received = down.waiting[receiving] == 0
            started, receiving = receiving[received], receiving[~received]
            ready_s[started] = clock.now - clock.tick_s + devices.compute(started, macs[started])
            computing = np.concatenate([computing, started])
            done = ready_s[computing] <= clock.now
            up.waiting[computing[done]] = self.federation.channel.bytes_up
            sending, computing = np.concatenate([sending, computing[done]]), computing[~done]
        network.queues.remove(down)
        network.queues.remove(up)
        return sending[up.waiting[sending] == 0], up.sent.sum() + down.sent.sum()


def round_totals(series: list[Rounds]) -> dict[str, Any]:
    """Totals over a task's rounds. `epsilon` is a member's total over all tasks."""
    rows, federations = [row for rounds in series for row in rounds.rows], [rounds.federation for rounds in series]
    return {
        "rounds": len(rows),
        **{key: sum(row[key] for row in rows) for key in ROUND_TOTALS},
        "epsilon": max((one.ledger.epsilon(one.devices) or 0 for one in federations if one.channel.cost), default=None),
        "weights": sum(one.task.size for one in federations),
        "minimum": max((one.channel.minimum for one in federations), default=None),
    }
