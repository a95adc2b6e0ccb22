"""Federated rounds on the simulated clock: battery and radio decide who takes part."""

from collections.abc import Generator
from typing import TYPE_CHECKING, Any

import numpy as np
import simpy

from airswarm.learning.federation.rounds import Federation
from airswarm.learning.federation.settings import TaskSettings
from airswarm.learning.federation.task import Task
from airswarm.simulator.network.traffic import Queue

if TYPE_CHECKING:
    from airswarm.simulator.model import Simulation

Process = Generator[simpy.Event, Any, None]
INVITATION_BYTES = 256


class Rounds:
    """One task's rounds among `members`, whose records are in the hosts under the task's `name`.

    `share` is its part of the privacy budget, or None for no noise.
    """

    def __init__(
        self,
        simulation: "Simulation",
        name: str,
        task: Task,
        settings: TaskSettings,
        members: np.ndarray,
        share: float | None,
        max_weight: int = 1,
    ) -> None:
        self.name, self.settings, self._simulation = name, settings, simulation
        scenario = simulation.settings
        self.federation = Federation(
            task,
            members,
            settings,
            scenario.privacy,
            scenario.seed,
            name=name,
            share=share,
            max_weight=max_weight,
            ledger=simulation.privacy_ledger,
        )
        self.rows: list[dict[str, Any]] = []
        """One for each finished round; the task adds its `rmse`."""
        self.weights: list[np.ndarray] = []
        """The server's after each of them."""

    def spread(self, first_s: float, last_s: float) -> Process:
        """Hold the rounds at even times from `first_s`, or sooner if they need it, to end by `last_s`."""
        clock, count = self._simulation.clock, self.settings.rounds
        first_s = max(0, min(first_s, last_s - count * self.settings.deadline_s))
        deadline_s = min(self.settings.deadline_s, (last_s - first_s) / count)
        starts = np.linspace(last_s - deadline_s, first_s, count)[::-1]
        for start_s in starts:
            while clock.now + clock.tick_s <= start_s + 1e-9:
                yield clock.ticked
            if clock.now >= last_s:
                return
            yield from self.hold(deadline_s, 4 * self.federation.task.size)

    def hold(self, deadline_s: float, model_bytes: int) -> Process:
        """One round: invite who can be reached, send the model, let each train and seal, collect until the deadline."""
        simulation, federation = self._simulation, self.federation
        clock, network, devices = simulation.clock, simulation.network, simulation.devices
        number = len(self.rows) + 1
        invited = federation.invite(number, network.reachable(federation.devices))
        work = simulation.hosts.map(self.name, federation.job(number), invited, f"round {number} of {self.name}")
        macs = np.zeros(len(devices))
        for contribution in work:
            macs[contribution.sealed.devices] = contribution.macs

        down, up = Queue(len(devices), inbound=True), Queue(len(devices))
        down.waiting[invited] = INVITATION_BYTES + model_bytes
        network.queues += [down, up]
        receiving, computing, sending = invited, invited[:0], invited[:0]
        ready_s = np.zeros(len(devices))
        close_s = clock.now + max(deadline_s, 2 * clock.tick_s)  # a tick each way is the least that a round can take
        while (receiving.size or computing.size or up.waiting.any()) and clock.now + clock.tick_s <= close_s + 1e-9:
            yield clock.ticked
            received = down.waiting[receiving] == 0
            started, receiving = receiving[received], receiving[~received]
            ready_s[started] = clock.now - clock.tick_s + devices.compute(started, macs[started])
            computing = np.concatenate([computing, started])
            done = ready_s[computing] <= clock.now
            up.waiting[computing[done]] = federation.channel.bytes_up
            sending, computing = np.concatenate([sending, computing[done]]), computing[~done]
        network.queues.remove(down)
        network.queues.remove(up)

        outcome = federation.close(number, work, sending[up.waiting[sending] == 0])
        self.weights.append(federation.weights.copy())
        self.rows.append(
            {
                "task": self.name,
                "round": number,
                "t_s": float(clock.now),
                "invited": federation.channel.cohort,
                "updates": outcome.updates,
                "dropped": federation.channel.cohort - outcome.updates,
                "diverged": outcome.diverged,
                "bytes": round(up.sent.sum() + down.sent.sum()),
                "epsilon": outcome.epsilon,
                "applied": outcome.applied,
            }
        )

    def summary(self) -> dict[str, Any]:
        """Totals over the rounds. `epsilon` is a member's total over all tasks."""
        federation = self.federation
        return {
            "rounds": len(self.rows),
            **{
                key: sum(row[key] for row in self.rows)
                for key in ("applied", "updates", "dropped", "diverged", "bytes")
            },
            "epsilon": federation.ledger.epsilon(federation.devices) if federation.channel.cost else None,
            "weights": federation.task.size,
            "minimum": federation.channel.minimum,
        }
