"""The cheapest mix that passes a test, in few tests. More of anything is taken to do no harm."""

import math
from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from airswarm.api.sizing.mixes import Mix, Prices, ladder

SENSOR_STEP, DRONE_STEP = 0.04, 0.1
GROWTH = 3


@dataclass(frozen=True)
class Market:
    """What can be bought."""

    prices: Prices
    limits: Mix
    budget: float = math.inf

    @property
    def fleets(self) -> list[Mix]:
        """Every number of drones and docks within the limits and the budget, the largest first."""
        drones, docks = ladder(self.limits.drones, DRONE_STEP), ladder(self.limits.docks, 0.5)
        fleets = [Mix(count, homes, 0) for count in drones for homes in docks if min(count, 1) <= homes <= count]
        return [fleet for fleet in reversed(fleets) if self.prices.of(fleet) <= self.budget]

    def with_sensors(self, fleet: Mix, under: float = math.inf) -> list[Mix]:
        """The fleet with ever more sensors, while it costs less than `under`."""
        mixes = [fleet._replace(sensors=count) for count in ladder(self.limits.sensors, SENSOR_STEP)]
        return [mix for mix in mixes if self.prices.of(mix) <= self.budget and self.prices.of(mix) < under]


class _Tests:
    """Asks only what earlier answers leave open: a mix fails if a larger one has."""

    def __init__(self, test: Callable[[Mix], bool]) -> None:
        self._test = test
        self._failed: list[Mix] = []

    def __call__(self, mix: Mix) -> bool:
        if any(mix.within(failed) for failed in self._failed):
            return False
        if not (passed := self._test(mix)):
            self._failed.append(mix)
        return passed

    def least(self, mixes: Sequence[Mix]) -> Mix | None:
        """The first that passes, of mixes that only grow."""
        if not mixes or not self(mixes[-1]):
            return None
        return mixes[bisect_left(mixes, True, hi=len(mixes) - 1, key=self)]


def cheapest(market: Market, test: Callable[[Mix], bool], known: Iterable[Mix] = ()) -> Mix | None:
    """None if no mix on the market passes. `known` are mixes that do.

    Sensors alone and drones alone race to a first answer. Each fleet then gets one test, with all the sensors that
    would still be cheaper, and is searched only if that passes.
    """
    tests, cost, fleets = _Tests(test), market.prices.of, market.fleets
    best = min(known, key=cost, default=None)

    def price() -> float:
        return math.inf if best is None else cost(best)

    one_dock = [fleet for fleet in reversed(fleets) if fleet.docks == 1]
    alone = market.with_sensors(Mix(0, 0, 0)), one_dock
    spend = 4 * min(market.prices.sensor, market.prices.drone + market.prices.dock)
    while best is None and spend < GROWTH * max(cost(line[-1]) for line in alone if line):
        for line in alone:
            best = tests.least([mix for mix in line if cost(mix) <= spend and cost(mix) < price()]) or best
        spend *= GROWTH
    # The largest fleet's failure rules out most others. A few small ones come next, to bring the price down early.
    few = [fleet for fleet in one_dock if fleet.drones.bit_count() == 1]
    if best is not None or tests(market.with_sensors(fleets[0])[-1]):
        fleets = few + fleets
    for fleet in fleets:
        best = tests.least(market.with_sensors(fleet, price())) or best
    return best
