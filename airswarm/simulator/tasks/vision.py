"""The `vision` task in a run: labelling the drones' photos, the rounds, and scoring on later photos."""

from collections import deque
from typing import TYPE_CHECKING, Any

import numpy as np

from airswarm.agents.sensors import SensorSettings
from airswarm.environment.haze import humidity_growth
from airswarm.environment.pollutants import POLLUTANTS
from airswarm.learning.accuracy import root_mean_square
from airswarm.learning.threads import one_thread
from airswarm.learning.vision.settings import VisionSettings
from airswarm.learning.vision.task import HazeTask
from airswarm.learning.vision.training import apply, read_outputs
from airswarm.learning.vision.weights import get_weights, pretrained
from airswarm.simulator.cameras import Cameras, Shots
from airswarm.simulator.network.traffic import Queue
from airswarm.simulator.rounds import Process, Rounds

if TYPE_CHECKING:
    from airswarm.simulator.model import Simulation

KEPT_PHOTOS = 128
TEST_SHARE, SCORED_MOMENTS = 0.3, 40
_CHEAP_GROWTH = SensorSettings().humidity_growth


class VisionTask:
    subject = "the drones' vision updates"

    def __init__(self, simulation: "Simulation", settings: VisionSettings, cameras: Cameras) -> None:
        self._simulation, self._cameras = simulation, cameras
        scenario, devices = simulation.settings, simulation.devices
        self.task = HazeTask(settings, get_weights(pretrained()), scenario.seed)
        # A drone that carries the server only adds, unless it has the one camera.
        members = cameras.ids[(devices.names[cameras.ids] != scenario.radio.server) | (len(cameras.ids) == 1)]
        self.rounds = Rounds(simulation, "vision", self.task, settings, members, settings.budget_share)
        self._sensed = np.full(len(devices), np.nan)
        """Each device's latest PM2.5."""
        self._labelled = 0
        self._first_label = simulation.clock.event()
        self._later: deque[Shots] = deque(maxlen=SCORED_MOMENTS)
        simulation.sensing.listeners.append(self._hear)
        cameras.listeners.append(self._label)
        simulation.clock.process(self._hold_rounds())
        simulation.clock.process(self._hand_out())

    def _hear(self, ids: np.ndarray, position: np.ndarray, values: np.ndarray) -> None:
        self._sensed[ids] = values[:, POLLUTANTS.index("pm25")]

    def _inputs(self, shots: Shots) -> np.ndarray:
        return shots.embeddings if self.task.settings.train == "head" else shots.maps

    def _label(self, shots: Shots) -> None:
        """Label by the sensor on board or else, for a drone in touch, by the station nearest its line of sight."""
        simulation, clock = self._simulation, self._simulation.clock
        if len(self.rounds.rows) == self.task.settings.rounds:
            self._later.append(shots)
            return
        devices, humidity_pct = simulation.devices, simulation.world.weather.at(clock.now).humidity_pct
        labels = self._sensed[shots.ids] / humidity_growth(humidity_pct, _CHEAP_GROWTH)
        if devices.station_ids.size:
            miss_m = passing_distance_m(shots.eyes, shots.aims, devices.stations.position)
            near = (miss_m.min(axis=1) <= self.task.settings.label_range_m) & simulation.network.reachable(shots.ids)
            labels = np.where(np.isnan(labels) & near, self._sensed[devices.station_ids[miss_m.argmin(axis=1)]], labels)
        if not (known := np.isfinite(labels)).any():
            return
        records = {"device": shots.ids, "inputs": self._inputs(shots), "pm25": labels * shots.swelling}
        simulation.hosts.feed("vision", {name: column[known] for name, column in records.items()}, keep=KEPT_PHOTOS)
        self._labelled += int(known.sum())
        if not self._first_label.triggered:
            self._first_label.succeed()

    def _hold_rounds(self) -> Process:
        """Training ends early, so that the model is scored only on photos taken after its last round."""
        clock = self._simulation.clock
        yield self._first_label
        span_s = (1 - TEST_SHARE) * (clock.end_s - clock.now)
        yield from self.rounds.spread(clock.now + span_s / 4, clock.now + span_s)

    def _hand_out(self) -> Process:
        """Send each new model to every camera, which uses it from the moment that it has all of it."""
        simulation, ids = self._simulation, self._cameras.ids
        down = Queue(len(simulation.devices), inbound=True)
        simulation.network.queues.append(down)
        applied, waiting, network = 0, ids[:0], pretrained(self.task.start)
        while True:
            yield simulation.clock.ticked
            arrived = down.waiting[waiting] == 0
            self._cameras.networks.update(dict.fromkeys(waiting[arrived].tolist(), network))
            waiting = waiting[~arrived]
            if applied < (applied := sum(row["applied"] for row in self.rounds.rows)):
                network, waiting = self.task.network(self.rounds.federation.weights), ids
                down.waiting[ids] = 4 * self.task.size

    def scores(self) -> dict[str, Any]:
        """RMSE in µg/m³ against the true mean along each line of sight, after the rounds and as shipped."""
        counts = {"photos": self._cameras.taken, "labelled": self._labelled}
        if not self._later:
            return {**counts, "rmse": None, "pretrained": None}
        inputs = np.concatenate([self._inputs(shots) for shots in self._later])
        truth = np.concatenate([shots.true_pm25 for shots in self._later])
        swelling = np.concatenate([np.full(len(shots.ids), shots.swelling) for shots in self._later])

        def rmse(weights: np.ndarray) -> float:
            seen = read_outputs(apply(self.task.part(self.task.network(weights)), inputs))
            return root_mean_square(seen.pm25 / swelling - truth)

        with one_thread():
            for row, weights in zip(self.rounds.rows, self.rounds.weights, strict=True):
                row["rmse"] = rmse(weights)
            return {**counts, "rmse": self.rounds.rows[-1]["rmse"], "pretrained": rmse(self.task.initial())}


def passing_distance_m(starts: np.ndarray, ends: np.ndarray, points: np.ndarray) -> np.ndarray:
    """(lines, points) how close each segment comes to each point."""
    line, offset = (ends - starts)[:, None], points - starts[:, None]
    along = np.clip(np.vecdot(offset, line) / np.vecdot(line, line), 0, 1)
    return np.linalg.norm(offset - along[..., None] * line, axis=-1)
