"""Synchronous rounds: all start together, and the server waits for them until the deadline."""

import numpy as np

from airswarm.simulator.protocols.base import Collecting, OpenRound, RoundProtocol
from airswarm.simulator.protocols.exchange import Exchange

BEFORE_UPDATES, AFTER_UPDATES = 0.4, 0.15  # the most of the deadline for the other phases of secure aggregation


class Synchronous(RoundProtocol):
    def collect(self, round: OpenRound) -> Collecting:
        invited, exchange = round.invite(), round.exchange()
        if len(round.federation.scheme.phases(len(invited))) > 1:
            return (yield from self._in_phases(round, exchange, invited))
        round.send(exchange, invited)
        while exchange.busy.size and round.in_time():
            yield round.next_tick
            exchange.step()
        return np.setdiff1d(invited, exchange.busy)

    def _in_phases(self, round: OpenRound, exchange: Exchange, ids: np.ndarray) -> Collecting:
        """Each phase goes on with those who answered the last, and waits for nobody who has lost the link.

        Several phases may pass in one tick, as far as its airtime goes. Once too few are left, the round is given up.
        """
        clock, network, federation = round.medium.clock, round.medium.network, round.federation
        phases = federation.scheme.phases(len(ids))
        before = [phase.name for phase in phases].index("update")
        after = len(phases) - before - 1
        ends = [
            *np.linspace(0, BEFORE_UPDATES, before + 1)[1:],
            *np.linspace(1 - AFTER_UPDATES * bool(after), 1, after + 1),
        ]
        round.answered = []
        for phase, end in zip(phases, ends, strict=True):
            ids = ids if len(ids) >= federation.channel.minimum else ids[:0]
            round.send(exchange, ids, phase)
            if clock.now > round.start_s:
                exchange.hurry()
            while network.reachable(exchange.busy).any() and round.in_time(end if clock.now > round.start_s else 1):
                yield round.next_tick
                exchange.step()
                exchange.hurry()
            round.answered.append(ids := np.setdiff1d(ids, exchange.busy))
            exchange.drop(exchange.busy)
        if clock.now < round.start_s + 1.5 * clock.tick_s and round.in_time():
            yield round.next_tick  # no quicker than a round of one phase
        return round.answered[before]
