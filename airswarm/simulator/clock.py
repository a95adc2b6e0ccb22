"""The one clock."""

import math

import simpy


class Clock(simpy.Environment):
    """SimPy's time in seconds, with an event that fires after each tick's motion, sensing and radio."""

    def __init__(self, tick_s: float, duration_s: float) -> None:
        super().__init__()
        self.tick_s = tick_s
        self.ticks = math.ceil(duration_s / tick_s - 1e-9)
        self.end_s = self.ticks * tick_s
        self.ticked = self.event()

    def announce_tick(self) -> None:
        fired, self.ticked = self.ticked, self.event()
        fired.succeed()

    def due(self, every_s: float) -> bool:
        """Whether this tick is one of those that come `every_s`."""
        return round(self.now / self.tick_s) % max(1, round(every_s / self.tick_s)) == 0
