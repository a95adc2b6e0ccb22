"""What a protocol is, and the round that it is handed."""

from collections.abc import Generator
from typing import Any

import numpy as np
import simpy
from numpy.typing import ArrayLike

from airswarm.learning.federation.client import Contribution
from airswarm.learning.federation.rounds import Federation
from airswarm.learning.federation.settings import TaskSettings
from airswarm.learning.privacy.schemes import Phase
from airswarm.simulator.protocols.exchange import Exchange, Meter

Collecting = Generator[simpy.Event, Any, ArrayLike]


class OpenRound:
    """One round while its updates are collected. The model that goes to each device has `down_bytes`."""

    def __init__(self, number: int, federation: Federation, meter: Meter, down_bytes: int, deadline_s: float) -> None:
        self.number, self.federation, self.meter, self.medium = number, federation, meter, meter.medium
        self.down_bytes, self.deadline_s, self.start_s = down_bytes, deadline_s, self.medium.clock.now
        self.contributions: list[Contribution] = []
        self.answered: list[np.ndarray] | None = None
        """The ids that completed each phase of secure aggregation, where it has several."""
        self._macs = np.zeros(len(self.medium.devices))
        self._invited = np.zeros(len(federation.devices), bool)

    @property
    def next_tick(self) -> simpy.Event:
        return self.medium.clock.ticked

    def in_time(self, share: float = 1.0) -> bool:
        """Whether another tick comes before this share of the deadline has passed."""
        return self.medium.clock.ticks_by(self.start_s + share * self.deadline_s)

    def invite(
        self, places: int | None = None, besides: ArrayLike = (), s_per_byte: np.ndarray | None = None
    ) -> np.ndarray:
        """The ids that the selection policy picks: the cohort, or at most `places`. None is picked twice in a round.

        `s_per_byte` (members,) replaces each member's airtime to the server, and is infinite without a link.
        """
        federation, medium = self.federation, self.medium
        s_per_byte = medium.network.s_per_byte(federation.devices) if s_per_byte is None else s_per_byte
        available = np.isfinite(s_per_byte) & ~self._invited & ~np.isin(federation.devices, besides)
        invited = federation.invite(self.number, available, self._state(s_per_byte), places)
        self._invited |= np.isin(federation.devices, invited)
        job = federation.job(self.number, medium.poisonings(medium.clock.now))
        label = f"round {self.number} of {federation.channel.name}"
        for contribution in medium.work(job, invited, label):
            self.contributions.append(contribution)
            self._macs[contribution.sealed.devices] = contribution.macs
        return invited

    def exchange(self, via: np.ndarray | None = None) -> Exchange:
        return Exchange(self.meter, via)

    def send(self, exchange: Exchange, ids: np.ndarray, phase: Phase | None = None) -> None:
        """Start the invited `ids` on a phase: by default the one in which they get the model, train and answer."""
        name, down_bytes, macs, up_bytes = phase or self.federation.scheme.phases(len(ids))[0]
        if name == "update":
            exchange.start(ids, down_bytes + self.down_bytes, macs + self._macs[ids], up_bytes)
        else:
            exchange.start(ids, down_bytes, macs, up_bytes)

    def _state(self, s_per_byte: np.ndarray) -> dict[str, np.ndarray]:
        """What the selection policy is told of each member."""
        ids, channel, devices = self.federation.devices, self.federation.channel, self.medium.devices
        link, phases = self.medium.network.router.settings.uplink, self.federation.scheme.phases(channel.cohort)
        down_bytes, macs, up_bytes = np.sum([phase[1:] for phase in phases], axis=0)
        watt_bytes = (down_bytes + self.down_bytes) * link.receive_w + up_bytes * link.transmit_w
        radio_wh = np.nan_to_num(s_per_byte, posinf=0) * watt_bytes / 3600
        return {
            "charge": devices.charge[ids],
            "stored_wh": devices.stored_wh[ids],
            "rate_bit_s": 8 / s_per_byte,
            "cost_wh": radio_wh + devices.compute_wh(ids, macs + channel.seal_macs),
            **{name: column[ids] for name, column in self.medium.counts.items()},
        }


class RoundProtocol:
    """How updates reach the server. Subclass it, and name the class as `learning.<name>.protocol`."""

    least_ticks = 2
    """No deadline is shorter: a tick each way."""

    def __init__(self, settings: TaskSettings) -> None:
        self.settings = settings

    def collect(self, round: OpenRound) -> Collecting:
        """A generator that invites devices, waits on the clock, and returns the ids whose updates are to be added."""
        raise NotImplementedError
