"""The one clock."""

import math
from collections.abc import Generator
from typing import Any

import simpy

Process = Generator[simpy.Event, Any, None]
_SLACK_S = 1e-9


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

    def ticks_by(self, t_s: float) -> bool:
        """Whether another tick of the run comes by `t_s`."""
        return self.now + self.tick_s <= min(t_s, self.end_s) + _SLACK_S

    def until(self, t_s: float) -> Process:
        """Wait for the last tick that comes by `t_s`."""
        while self.ticks_by(t_s):
            yield self.ticked

    def run_through(self, t_s: float) -> None:
        """Process every event up to and including those at `t_s`."""
        while self.peek() <= t_s + _SLACK_S:
            self.step()
