"""The Mesa model: every agent, the network and the tasks on one SimPy clock."""

from contextlib import nullcontext
from typing import Any, Protocol

import mesa
import numpy as np

from airswarm.agents.fleet.fleet import Fleet
from airswarm.agents.ground.phones import Crowd
from airswarm.agents.ground.stations import Stations
from airswarm.environment.haze import visibility_m
from airswarm.environment.truth.world import World
from airswarm.learning.privacy.ledger import PrivacyLedger
from airswarm.learning.vision.settings import VisionSettings
from airswarm.progress import Progress, silent
from airswarm.scenarios.schema import Scenario
from airswarm.simulator.clock import Clock
from airswarm.simulator.devices import Devices
from airswarm.simulator.hosts import Hosts
from airswarm.simulator.hosts.placement import Actors
from airswarm.simulator.logbook import Logbook
from airswarm.simulator.network.knowledge import Knowledge
from airswarm.simulator.network.routes import Router
from airswarm.simulator.network.traffic import Network
from airswarm.simulator.rounds import Process, Rounds
from airswarm.simulator.sensing import Sensing
from airswarm.simulator.tasks.cells import CellsTask
from airswarm.simulator.tasks.pollutants import PollutantsTask
from airswarm.simulator.tracks import Tracks
from airswarm.streams import stream


class RunningTask(Protocol):
    """Something that devices compute together. It starts its own processes on the clock."""

    subject: str
    """What the devices send, for the privacy statement."""
    rounds: Rounds

    def scores(self) -> dict[str, Any]:
        """Called once after the last tick, while the hosts are still there."""


class Simulation(mesa.Model):
    def __init__(self, scenario: Scenario, world: World, actors: Actors = 0, address: str | None = None) -> None:
        super().__init__(rng=stream(scenario.seed, "model"))
        # Mesa 4 has a `scenario` of its own.
        self.settings, self.world = scenario, world
        self.clock = Clock(scenario.tick_s, world.duration_s)
        self.window_s = max(0.0, self.clock.end_s - 60 * scenario.map.window_min), self.clock.end_s
        self.knowledge = Knowledge(world.start)
        self.fleet = Fleet(
            self,
            self.clock,
            scenario.uavs,
            area=world.area,
            city=world.city,
            weather=world.weather,
            window_s=self.window_s,
            tick_s=scenario.tick_s,
            seed=scenario.seed,
            faults=scenario.faults,
            knowledge=self.knowledge,
            visibility_m=self._visibility_m,
        )
        crowd = Crowd(self, scenario.phones, world.city, scenario.seed)
        stations = Stations(self, scenario.stations, world.area, world.observed_stations, scenario.seed)
        self.devices = Devices(crowd, stations, self.fleet, scenario.uavs.computer)
        self.network = Network(Router(scenario.radio, self.devices, world.area, scenario.faults), self.devices)
        self.logbook = Logbook(self.devices.names, world.start)
        self.network.queues.append(self.logbook.queue)
        self.sensing = Sensing(scenario, world, self.clock, self.devices, self.logbook)
        self.knowledge.connect(self.devices, self.network, self.logbook, self.sensing.wind)
        self.tracks = Tracks(self.clock, self.devices, self.network)
        self.privacy_ledger = PrivacyLedger(scenario.privacy, len(self.devices))
        self.hosts = Hosts(self.devices.blocks(), actors, address, list(self.devices.names))
        self.tasks: list[RunningTask] = []
        self.learning: dict[str, dict[str, Any]] = {}
        """Each task's totals and scores, once `play` has returned."""
        self.photos: dict[str, np.ndarray] = {}

    def play(self, progress: Progress = silent) -> None:
        """Run to the end."""
        self._add_tasks()
        with self.hosts if self.tasks else nullcontext():
            self.clock.process(self._ticks(progress))
            self.clock.run(until=self.clock.end_s + self.clock.tick_s / 2)
            self.learning = {task.rounds.name: {**task.rounds.summary(), **task.scores()} for task in self.tasks}

    def _add_tasks(self) -> None:
        scenario, devices = self.settings, self.devices
        sensing = np.concatenate([devices.phone_ids, devices.station_ids, devices.uav_ids[self.sensing.uav_has_sensor]])
        summed = scenario.phones.share == "summed" and scenario.phones.count > 0
        trains = scenario.learning.pollutants is not None and sensing.size > 0
        map_share = 0.0 if not summed else scenario.privacy.map_share if trains else 1.0
        vision, vision_share = scenario.learning.vision, 0.0
        if any(uav.settings.camera for uav in self.fleet.uavs):
            from airswarm.simulator.cameras import Cameras  # torch and OpenCV take seconds to load
            from airswarm.simulator.tasks.vision import VisionTask

            cameras = Cameras(self, vision or VisionSettings())
            if vision is not None:
                self.tasks.append(VisionTask(self, vision, cameras))
                vision_share = vision.budget_share or 0.0
        if scenario.learning.pollutants is not None and trains:
            share = 1 - max(map_share, vision_share)  # no device has both a camera and a part in the cell sums
            self.tasks.append(PollutantsTask(self, scenario.learning.pollutants, sensing, share))
        if summed:
            self.tasks.append(CellsTask(self, map_share))

    def _ticks(self, progress: Progress) -> Process:
        clock = self.clock
        self.tracks.step()
        for tick in range(1, clock.ticks + 1):
            yield clock.timeout(tick * clock.tick_s - clock.now)
            self.fleet.step()
            self.sensing.step()
            self.network.reroute(clock.now)
            self.network.carry(clock.tick_s)
            self.logbook.stamp(clock.now)
            self.knowledge.step(clock.now, self.sensing.wind)
            self.tracks.step()
            clock.announce_tick()
            progress("Flying and learning", tick / clock.ticks)

    def _visibility_m(self, t_s: float) -> float:
        """As an observer on the ground would report it: over the mean haze along a line through the area."""
        line = np.linspace([*-self.world.area.half_m, 10], [*self.world.area.half_m, 10], 16)
        return float(
            visibility_m(self.world.air.sample(t_s, line)[:, 0].mean(), self.world.weather.at(t_s).humidity_pct)
        )
