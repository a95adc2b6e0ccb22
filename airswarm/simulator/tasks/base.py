"""What a task is: the calls that the simulation makes to it."""

from typing import Any, NamedTuple

import numpy as np

from airswarm.learning.federation.task import Records
from airswarm.simulator.clock import Process
from airswarm.simulator.tasks.context import TaskContext


class Shots(NamedTuple):
    """One moment's photos, a row each, as the drones' own processors hold them."""

    t_s: float
    ids: np.ndarray
    eyes: np.ndarray
    aims: np.ndarray
    """(k, 3) the two ends of each line of sight."""
    maps: np.ndarray
    embeddings: np.ndarray
    swelling: float
    """Apparent over dry PM2.5, as the drones work it out from the reported humidity."""


class FederatedTask:
    """Something that devices compute together. Subclass it, and name the class as `learning.<name>.task`.

    `hear` and `see` play the devices' side, and `run` the server's, which should learn of private data only by rounds.
    """

    def __init__(self, context: TaskContext) -> None:
        self.context = context

    @property
    def subject(self) -> str:
        """What the devices send, in the plural, for the privacy statement."""
        return f"the devices' updates for '{self.context.name}'"

    def hear(self, readings: Records) -> None:
        """New readings of its members: `device`, `t_s`, `x_m`, `y_m`, `height_m` and each species.

        The first call has no rows. By default each device keeps all of its own.
        """
        self.context.keep(readings)

    def see(self, shots: Shots) -> None:
        """New photos of its members."""

    def run(self) -> Process:
        """Its life on the clock, as a generator that waits by yielding what the context and its rounds give."""
        yield from ()

    def processes(self) -> list[Process]:
        """All that it runs side by side."""
        return [self.run()]

    def conclude(self) -> None:
        """Called after the last tick, and before the last map is made."""

    def summary(self) -> dict[str, Any]:
        """Figures of its own for `summary.learning.<name>`."""
        return {}
