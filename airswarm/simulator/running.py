"""A task during a run: wired to its members' sensors and to the clock, and scored at the end."""

import json
from collections.abc import Generator
from functools import partial
from typing import Any

import numpy as np

from airswarm.errors import InputError
from airswarm.learning.federation.task import Records
from airswarm.simulator.roster import Assignment
from airswarm.simulator.rounds import round_totals
from airswarm.simulator.scoring.truth import Truth
from airswarm.simulator.tasks.base import Shots
from airswarm.simulator.tasks.context import Briefing, Infrastructure, TaskContext


class RunningTask:
    def __init__(self, assignment: Assignment, briefing: Briefing, infrastructure: Infrastructure) -> None:
        name, settings, members, share = assignment[:4]
        self.name, self._infrastructure, self._scorer = name, infrastructure, assignment.load_scorer()
        self._is_member = np.isin(infrastructure.devices.ids, members)
        self.context = TaskContext(name, settings, members, share, briefing, infrastructure)
        self.task = assignment.load_task()(self.context)

    def start(self, no_readings: Records) -> None:
        self.task.hear(no_readings)  # so that the logs have their columns, should a round come before a reading
        for process in self.task.processes():
            if not isinstance(process, Generator):
                raise InputError(f"the task '{self.name}' must wait on the clock: write `yield from` in its `run`.")
            self._infrastructure.clock.process(process)

    def hear(self, readings: Records) -> None:
        if (own := self._is_member[readings["device"]]).any():
            self.context.counts["readings"][readings["device"][own]] += 1
            self.task.hear({name: column[own] for name, column in readings.items()})

    def see(self, shots: Shots) -> None:
        if (own := self._is_member[shots.ids]).any():
            self.task.see(Shots(*(part[own] if isinstance(part, np.ndarray) else part for part in shots)))  # type: ignore[arg-type]

    def figures(self, truth: partial[Truth]) -> dict[str, Any]:
        """Its part of the summary, as plain data. `truth` lacks only the look at this task's logs."""
        look = partial(self._infrastructure.hosts.map, self.name, label=f"the scoring of {self.name}")
        scores = self._scorer(self.task, truth(inspect=look)) if self._scorer else {}
        figures = round_totals(self.context.series) | self.task.summary() | scores
        # Users' figures come as NumPy's numbers and arrays, and JSON has no NaN.
        return json.loads(json.dumps(figures, default=lambda value: value.tolist()), parse_constant=lambda _: None)
