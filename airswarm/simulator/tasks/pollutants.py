"""The `pollutants` task in a run: each device logs its means over a step, and all train one nowcast on them."""

import numpy as np

from airswarm.learning.federation.task import Records
from airswarm.learning.nowcast import KEPT_STEPS, Nowcast, conditions
from airswarm.simulator.clock import Process
from airswarm.simulator.tasks.base import FederatedTask
from airswarm.simulator.tasks.context import TaskContext

TEST_SHARE, LONGEST_TEST_STEPS = 0.25, 40
SHORTEST_STEP_S = 60
WARM_UP_STEPS = 10


class PollutantsTask(FederatedTask):
    subject = "the devices' model updates"

    def __init__(self, context: TaskContext) -> None:
        super().__init__(context)
        briefing, self._targets = context.briefing, context.settings.targets
        step_s = briefing.tick_s * round(max(SHORTEST_STEP_S, briefing.intervals_s["phone"]) / briefing.tick_s)
        self.model = Nowcast(context.settings, step_s, briefing.seed, briefing.species)
        self.rounds = context.rounds(self.model, max_weight=KEPT_STEPS)
        self._counts = np.zeros(context.members.max() + 1)
        self._sums = np.zeros((len(self._counts), len(self._targets)))
        self.test_from_s = context.end_s - min(TEST_SHARE * context.end_s, LONGEST_TEST_STEPS * step_s)
        """Training ends early, so that the model is scored only on readings made after its last round."""

    def hear(self, readings: Records) -> None:
        self._sums[readings["device"]] += np.column_stack([readings[name] for name in self._targets])
        self._counts[readings["device"]] += 1

    def processes(self) -> list[Process]:
        first_s = (self.model.horizon_steps + WARM_UP_STEPS) * self.model.step_s
        return [self._keep_logs(), self.rounds.spread(first_s, self.test_from_s)]

    def _keep_logs(self) -> Process:
        context = self.context
        while True:
            if context.due(self.model.step_s):
                ids = np.flatnonzero(self._counts)
                step = np.full(len(ids), round(context.t_s / self.model.step_s))
                means = (self._sums[ids] / self._counts[ids, None]).astype(np.float32)
                now = context.briefing.time(context.t_s)
                public = np.tile(conditions(now.hour + now.minute / 60, *context.weather), (len(ids), 1))
                context.keep({"device": ids, "step": step, "values": means, "conditions": public}, KEPT_STEPS)
                self._sums[:], self._counts[:] = 0, 0
            yield context.next_tick
