"""Buffered asynchronous rounds (FedBuff; Nguyen et al. 2022): nobody waits for the slowest."""

import numpy as np

from airswarm.learning.federation.settings import TaskSettings
from airswarm.simulator.protocols.base import Collecting, OpenRound, RoundProtocol
from airswarm.simulator.protocols.exchange import Exchange
from airswarm.streams import stream


class FedBuff(RoundProtocol):
    """A cohort is kept at work. A round ends with the first `buffer` updates to come, from whichever model."""

    def __init__(self, settings: TaskSettings) -> None:
        super().__init__(settings)
        self._exchange: Exchange | None = None
        self._arrived = np.zeros(0, int)
        """In their order, and not yet added."""

    def collect(self, round: OpenRound) -> Collecting:
        federation, clock = round.federation, round.medium.clock
        if self._exchange is None or not round.meter.queues:
            self._exchange, self._due_s = round.exchange(), np.zeros(len(round.medium.devices))
        exchange, buffer = self._exchange, federation.channel.cohort
        patience_s = max(self.settings.deadline_s, self.least_ticks * clock.tick_s)
        rng = stream(federation.seed, "arrivals", federation.channel.name, round.number)
        while True:
            exchange.drop(exchange.busy[self._due_s[exchange.busy] <= clock.now])
            engaged = np.concatenate([exchange.busy, self._arrived])
            if (places := self.settings.invited(len(federation.devices)) - len(engaged)) > 0:
                round.send(exchange, invited := round.invite(places, besides=engaged))
                self._due_s[invited] = clock.now + patience_s
            if len(self._arrived) >= buffer or not round.in_time():
                break
            yield round.next_tick
            self._arrived = np.concatenate([self._arrived, rng.permutation(exchange.step())])
            if len(self._arrived) >= buffer:
                break  # those who replace them should get the new model
        taken, self._arrived = np.split(self._arrived, [buffer if len(self._arrived) >= buffer else 0])
        return taken
