"""Federated rounds on the simulated clock: battery and radio decide who takes part."""

from collections.abc import Generator
from typing import Any, NamedTuple

import numpy as np
import simpy

from airswarm.errors import InputError
from airswarm.learning.federation.rounds import Federation
from airswarm.learning.federation.settings import PROTOCOLS, TaskSettings
from airswarm.learning.federation.task import Task
from airswarm.plugins import load_plugin
from airswarm.simulator.clock import Process
from airswarm.simulator.protocols.base import OpenRound, RoundProtocol
from airswarm.simulator.protocols.exchange import Medium, Meter

INVITATION_BYTES = 256
WEIGHT_BYTES = 4
ROUND_TOTALS = "applied", "updates", "dropped", "diverged", "bytes", "seconds", "joules"


class Opened(NamedTuple):
    """What the server learns from a round."""

    total: np.ndarray
    """(size,) the sum of the devices' clipped and noised vectors, each times its weight."""
    contributors: int
    noise_sd: float
    """Of the differential privacy noise in each value of `total`."""


class Rounds:
    """A series of rounds of one `federation`. A task gets it from its context."""

    def __init__(self, name: str, federation: Federation, settings: TaskSettings, medium: Medium) -> None:
        self.name, self.federation, self.settings, self._medium = name, federation, settings, medium
        self.rows: list[dict[str, Any]] = []
        """One for each finished round; a scorer may add its `rmse`."""
        self.weights: list[np.ndarray] = []
        """The server's after each of them."""
        kind = load_plugin(settings.protocol, PROTOCOLS)
        if not (isinstance(kind, type) and issubclass(kind, RoundProtocol)):
            raise InputError(f"the protocol '{settings.protocol}' must be a subclass of airswarm.RoundProtocol.")
        self._meter, self._protocol = Meter(medium), kind(settings)

    def spread(self, first_s: float, last_s: float) -> Process:
        """Hold the rounds at even times from `first_s`, or sooner if they need it, to end by `last_s`.

        Eager and buffered rounds follow each other at once from `first_s`, as many as there is time for.
        """
        clock, count = self._medium.clock, self.settings.rounds
        if self.settings.pace == "eager" or self.federation.buffer is not None:
            least_s = self._protocol.least_ticks * clock.tick_s
            yield from clock.until(min(first_s, last_s - least_s))
            while len(self.rows) < count and clock.ticks_by(last_s - least_s + clock.tick_s):
                yield from self.hold(deadline_s=min(self.settings.deadline_s, last_s - clock.now))
            self._meter.hang_up()
            return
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
        clock, protocol = self._medium.clock, self._protocol
        deadline_s = self.settings.deadline_s if deadline_s is None else deadline_s
        held = OpenRound(
            number, federation, self._meter, down_bytes, max(deadline_s, protocol.least_ticks * clock.tick_s)
        )
        arrived = yield from protocol.collect(held)
        sent_bytes, joules = self._meter.read()
        if federation.buffer is None or number >= self.settings.rounds:
            self._meter.hang_up()
        outcome = federation.close(number, held.contributions, np.asarray(arrived, int), held.answered)
        channel = federation.channel
        self.weights.append(federation.weights.copy())
        self.rows.append(
            {
                "task": self.name,
                "round": number,
                "t_s": float(clock.now),
                "seconds": float(clock.now - held.start_s),
                "invited": channel.cohort,
                "updates": outcome.updates,
                "dropped": channel.cohort - outcome.updates,
                "diverged": outcome.diverged,
                "bytes": round(sent_bytes),
                "joules": joules,
                "epsilon": outcome.epsilon,
                "applied": outcome.applied,
            }
        )
        if federation.opened is None:
            return None
        return Opened(federation.opened, outcome.updates, channel.noise_sd(outcome.updates))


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
