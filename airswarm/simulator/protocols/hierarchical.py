"""Hierarchical rounds: leaders, such as passing drones, hand the model to those near them and add up their updates."""

import numpy as np

from airswarm.learning.privacy.paillier import addition_macs
from airswarm.simulator.protocols.base import Collecting, OpenRound, RoundProtocol

ID_BYTES = 4
FORWARDING = 0.25  # of the deadline: what a leader keeps for sending its sum


class Hierarchical(RoundProtocol):
    """Each member keeps to the quickest of its links at the start: to the server, or to a leader that reaches it.

    Only the sum over all leaders is opened, so the minimum cohort and the noise are those of a synchronous round.
    """

    least_ticks = 4

    def collect(self, round: OpenRound) -> Collecting:
        meter, clock, channel = round.meter, round.medium.clock, round.federation.channel
        via, s_per_byte = self._attach(round)
        invited = round.invite(s_per_byte=s_per_byte)
        direct, local, down, up = round.exchange(), round.exchange(via), meter.queue(True), meter.queue(False)
        round.send(direct, invited[via[invited] < 0])
        led = invited[via[invited] >= 0]
        fetching = np.unique(via[led])
        down.waiting[fetching] = round.down_bytes
        gathering, ready_s = fetching[:0], np.full(len(via), np.inf)
        added, forwarded, sum_bytes = (np.zeros(len(via), kind) for kind in (bool, bool, float))
        adding_macs = (
            channel.packing.plaintexts * addition_macs(channel.privacy.key_bits)
            if channel.homomorphic
            else channel.size
        )

        def at_work() -> bool:
            return bool(direct.busy.size or not forwarded[via[led]].all() or up.waiting.any())

        while at_work() and round.in_time():
            yield round.next_tick
            direct.step()
            added[local.step()] = True
            has_model = down.waiting[fetching] == 0
            round.send(local, led[np.isin(via[led], fetching[has_model])])
            gathering, fetching = np.concatenate([gathering, fetching[has_model]]), fetching[~has_model]
            if not round.in_time(1 - FORWARDING):
                local.drop(local.busy)
            finished = np.setdiff1d(gathering, via[local.busy])
            gathering, counts = np.setdiff1d(gathering, finished), np.bincount(via[added], minlength=len(via))[finished]
            ready_s[finished] = clock.now - clock.tick_s + meter.compute(finished, counts * adding_macs)
            sum_bytes[finished] = (counts > 0) * channel.bytes_of_sum + counts * ID_BYTES
            ready = (ready_s <= clock.now) & ~forwarded
            up.waiting[ready], forwarded[ready] = sum_bytes[ready], True
        through = added[led] & forwarded[via[led]] & (up.waiting[via[led]] == 0)
        return np.concatenate([np.setdiff1d(invited[via[invited] < 0], direct.busy), led[through]])

    def _attach(self, round: OpenRound) -> tuple[np.ndarray, np.ndarray]:
        """Each device's leader (devices,), negative for none; and each member's airtime a byte on its own link."""
        members, devices, network = round.federation.devices, round.medium.devices, round.medium.network
        via, s_per_byte = np.full(len(devices), -1), network.s_per_byte(members)
        leaders = np.unique(np.concatenate([devices.called(name, "leaders") for name in self.settings.leaders]))
        for leader in leaders[network.reachable(leaders)]:
            offered = network.router.between(members, np.full(len(members), leader), network.on_air)[0]
            better = (offered < s_per_byte) & ~np.isin(members, leaders)
            via[members[better]], s_per_byte[better] = leader, offered[better]
        own = members[np.isin(members, via[members])]  # a leader adds its own update to the others'
        via[own] = own
        return via, s_per_byte
