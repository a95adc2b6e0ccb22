"""What a task's scorer may look at, and the task itself may not."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from airswarm.environment.truth.world import World
from airswarm.simulator.hosts.host import Job


@dataclass(frozen=True)
class Truth:
    """A scorer is a function `score(task, truth)` that returns figures for the task's part of the summary."""

    world: World
    inspect: Callable[[Job, np.ndarray], list[Any]]
    """Runs `job(records, ids)` on the task's private logs of some devices, and gives a result for each block."""
    haze: Mapping[float, np.ndarray]
    """By the time of each `Shots`, the true mean of PM2.5 along its lines of sight."""
