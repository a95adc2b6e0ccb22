"""The `pollutants` task in a run: feeding the devices' logs, and scoring the model on later data."""

from typing import TYPE_CHECKING, Any

import numpy as np

from airswarm.environment.pollutants import POLLUTANTS
from airswarm.learning.accuracy import root_mean_square
from airswarm.learning.nowcast import KEPT_STEPS, Examples, Nowcast, PollutantSettings
from airswarm.learning.nowcast_references import Examine, TrainPooled
from airswarm.simulator.rounds import Process, Rounds
from airswarm.streams import stream

if TYPE_CHECKING:
    from airswarm.simulator.model import Simulation

SCORED_DEVICES = 1000
TEST_SHARE, LONGEST_TEST_STEPS = 0.25, 40


class PollutantsTask:
    subject = "the devices' model updates"

    def __init__(
        self, simulation: "Simulation", settings: PollutantSettings, members: np.ndarray, share: float
    ) -> None:
        self._simulation = simulation
        scenario, clock = simulation.settings, simulation.clock
        step_s = clock.tick_s * round(max(60, scenario.every_s(scenario.phones.instrument)) / clock.tick_s)
        self.task = Nowcast(settings, step_s, scenario.seed)
        self.rounds = Rounds(simulation, "pollutants", self.task, settings, members, share, max_weight=KEPT_STEPS)
        self._columns = [POLLUTANTS.index(name) for name in settings.targets]
        self._sums = np.zeros((len(simulation.devices), len(self._columns)))
        self._counts = np.zeros(len(simulation.devices))
        # Training ends early, so that the model is scored only on readings made after its last round.
        self._test_from_s = clock.end_s - min(TEST_SHARE * clock.end_s, LONGEST_TEST_STEPS * step_s)
        self._file_step()
        simulation.sensing.listeners.append(self._hear)
        clock.process(self._keep_logs())
        clock.process(self.rounds.spread((self.task.horizon_steps + 10) * step_s, self._test_from_s))

    def _hear(self, ids: np.ndarray, position: np.ndarray, values: np.ndarray) -> None:
        self._sums[ids] += values[:, self._columns]
        self._counts[ids] += 1

    def _keep_logs(self) -> Process:
        clock = self._simulation.clock
        while True:
            yield clock.ticked
            if clock.due(self.task.step_s):
                self._file_step()

    def _file_step(self) -> None:
        ids = np.flatnonzero(self._counts)
        step = np.full(len(ids), round(self._simulation.clock.now / self.task.step_s))
        means = (self._sums[ids] / self._counts[ids, None]).astype(np.float32)
        self._simulation.hosts.feed("pollutants", {"device": ids, "step": step, "values": means}, keep=KEPT_STEPS)
        self._sums[:], self._counts[:] = 0, 0

    def scores(self) -> dict[str, Any]:
        """RMSE in µg/m³ over all targets. This is the simulator's own look at private data; no agent sees it."""
        task, hosts, members = self.task, self._simulation.hosts, self.rounds.federation.devices
        sample = np.sort(stream(task.seed, "scored devices").permutation(members)[:SCORED_DEVICES])
        parts = hosts.map("pollutants", Examine(task, self._test_from_s / task.step_s), sample, "the scoring")
        train, test = (Examples(*map(np.concatenate, zip(*(part[i] for part in parts), strict=True))) for i in (0, 1))
        if not len(test.x):
            return {"rmse": None, "persistence": None}
        persistence = root_mean_square(test.change)
        for row, weights in zip(self.rounds.rows, self.rounds.weights, strict=True):
            row.update(rmse=root_mean_square(task.errors(weights, test)), persistence=persistence)
        errors = task.errors(self.rounds.federation.weights, test)
        scores = {"rmse": root_mean_square(errors), "persistence": persistence}
        if task.settings.references:
            scores["local_only"] = root_mean_square(np.concatenate([part[2] for part in parts]))
            [pooled] = hosts.map("pollutants", TrainPooled(task, train), sample[:1], "the pooled reference")
            scores["centralised"] = root_mean_square(task.errors(pooled, test))
        by_target = zip(task.settings.targets, errors.T, test.change.T, strict=True)
        return {**scores, "targets": {name: _target_scores(error, change) for name, error, change in by_target}}


def _target_scores(error: np.ndarray, change: np.ndarray) -> dict[str, float]:
    return {
        "rmse": root_mean_square(error),
        "mae": float(np.abs(error).mean()),
        "persistence": root_mean_square(change),
    }
