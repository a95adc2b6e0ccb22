"""Which tasks a scenario runs, on which devices, and with what share of their privacy budgets."""

from typing import Any, NamedTuple

import numpy as np

from airswarm.errors import InputError
from airswarm.plugins import load_plugin
from airswarm.scenarios.schema import Scenario
from airswarm.simulator.devices import Devices
from airswarm.simulator.tasks.base import FederatedTask

TASKS = {
    "vision": "airswarm.simulator.tasks.vision:VisionTask",
    "pollutants": "airswarm.simulator.tasks.pollutants:PollutantsTask",
    "cells": "airswarm.simulator.tasks.cells:CellsTask",
    "forecast": "airswarm.simulator.tasks.forecast:ForecastTask",
    "map": "airswarm.simulator.tasks.map:MapTask",
}
SCORERS = {
    "vision": "airswarm.simulator.scoring.vision:score",
    "pollutants": "airswarm.simulator.scoring.pollutants:score",
}
REST = -1.0
"""In place of a share: an equal part of what the fixed shares leave."""


class Assignment(NamedTuple):
    name: str
    settings: Any
    members: np.ndarray
    share: float | None
    """Of each member's privacy budget; None for no noise."""
    task: str
    scorer: str | None = None

    def load_task(self) -> type[FederatedTask]:
        loaded = load_plugin(self.task, TASKS)
        if not (isinstance(loaded, type) and issubclass(loaded, FederatedTask)):
            raise InputError(f"learning.{self.name}.task: '{self.task}' must be a subclass of airswarm.FederatedTask.")
        return loaded

    def load_scorer(self) -> Any:
        return self.scorer and load_plugin(self.scorer, SCORERS)


def roster(scenario: Scenario, devices: Devices) -> list[Assignment]:
    """Each task that has settings and devices. Nothing heavy is imported."""
    learning, phones, select = scenario.learning, scenario.phones, devices.select
    if learning.forecast is not None and not devices.station_ids.size:
        raise InputError("learning.forecast needs stations. Set stations.count, or give observations.")
    cameras = select("camera", "station") if select("camera").size else select()
    cells = phones if phones.share == "summed" else None
    listed = [
        Assignment("vision", learning.vision, cameras, getattr(learning.vision, "budget_share", None), *["vision"] * 2),
        Assignment("pollutants", learning.pollutants, select("sensor"), REST, "pollutants", "pollutants"),
        Assignment("cells", cells, select("phone"), scenario.privacy.map_share, "cells"),
        Assignment("forecast", learning.forecast, select("station"), None, "forecast"),
        *(
            Assignment(name, own, select(*own.devices), own.budget_share or REST, own.task, own.scorer)
            for name, own in learning.own.items()
        ),
    ]
    return _shared_out([task for task in listed if task.settings is not None and task.members.size], len(devices))


def _shared_out(tasks: list[Assignment], devices: int) -> list[Assignment]:
    """With each REST made a number, so that no device's shares add up to more than 1."""
    others = [task.members for task in tasks if task.name != "cells" and task.share is not None]
    for row, task in enumerate(tasks):
        if task.name == "cells" and not any(np.intersect1d(task.members, members).size for members in others):
            tasks[row] = task._replace(share=1.0)
    fixed, takers = np.zeros(devices), np.zeros(devices)
    for task in tasks:
        (takers if task.share == REST else fixed)[task.members] += abs(task.share or 0)
    if (fixed + 2e-9 * takers > 1 + 1e-9).any():
        raise InputError(
            "the tasks' budget_share and privacy.map_share leave too little of some devices' privacy budget for the "
            "rest. Lower them, so that they add up to less than 1."
        )
    part = (1 - fixed) / np.maximum(takers, 1)
    return [task._replace(share=float(part[task.members].min())) if task.share == REST else task for task in tasks]
