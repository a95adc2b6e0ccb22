"""`phones.share: summed` in a run: the phones reach the map only through the opened sums."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from airswarm.agents.ground.phones import CARRIED_AT_M
from airswarm.environment.pollutants import POLLUTANTS
from airswarm.learning.cells import TYPICAL_UG_M3, CellSums
from airswarm.learning.federation.settings import TaskSettings
from airswarm.simulator.logbook import KINDS
from airswarm.simulator.rounds import Process, Rounds

if TYPE_CHECKING:
    from airswarm.simulator.model import Simulation


class CellsTask:
    subject = "the phones' sums for the map"

    def __init__(self, simulation: "Simulation", share: float) -> None:
        self._simulation = simulation
        scenario = simulation.settings
        self._settings = scenario.phones.cells
        self._task = CellSums(self._settings, scenario.area, norm=1 if scenario.privacy.noise == "laplace" else 2)
        terms = TaskSettings(rounds=self._settings.releases, clip=self._task.clip)
        self.rounds = Rounds(simulation, "cells", self._task, terms, simulation.devices.phone_ids, share)
        self._columns = [POLLUTANTS.index(name) for name in self._settings.pollutants]
        self._hear(np.empty(0, int), np.empty((0, 3)), np.empty((0, len(POLLUTANTS))))
        simulation.sensing.listeners.append(self._hear)
        simulation.clock.process(self._release())

    def scores(self) -> dict[str, Any]:
        return {}

    def _hear(self, ids: np.ndarray, position: np.ndarray, values: np.ndarray) -> None:
        simulation = self._simulation
        now = simulation.clock.now
        kept = (ids < len(simulation.devices.phone_ids)) & (now > simulation.window_s[0])
        if kept.any() or not ids.size:
            records = {
                "device": ids[kept],
                "t_s": np.full(kept.sum(), now, np.float32),
                "xy": position[kept, :2].astype(np.float32),
                "values": values[kept][:, self._columns].astype(np.float32),
            }
            simulation.hosts.feed("cells", records)

    def _release(self) -> Process:
        simulation, federation = self._simulation, self.rounds.federation
        clock, (from_s, to_s) = simulation.clock, simulation.window_s
        deadline_s = max(min(self.rounds.settings.deadline_s, (to_s - from_s) / 4), 2 * clock.tick_s)
        for end_s in np.linspace(from_s, to_s - deadline_s, self._settings.releases + 1)[1:]:
            while clock.now + clock.tick_s <= end_s + 1e-9:
                yield clock.ticked
            span_s, from_s = (from_s, clock.now), clock.now
            task = federation.task = replace(self._task, span_s=span_s, reference=self._stations_mean(span_s[0]))
            before = federation.weights.copy()
            yield from self.rounds.hold(deadline_s, model_bytes=0)
            if (outcome := federation.history[-1]).applied:
                channel = federation.channel
                total = (federation.weights - before) * (channel.cohort if channel.cost else outcome.updates)
                self._enter(task, total, channel.noise_sd(outcome.updates))

    def _stations_mean(self, from_s: float) -> tuple[float, ...]:
        book = self._simulation.logbook
        rows = (book["kind"] == KINDS.index("station")) & book.delivered & (book["t_s"] >= from_s)
        return tuple(
            book[name][rows].mean() if rows.any() else TYPICAL_UG_M3[name] for name in self._settings.pollutants
        )

    def _enter(self, task: CellSums, total: np.ndarray, noise_sd: float) -> None:
        simulation, names = self._simulation, self._settings.pollutants
        xy, means, errors = task.means(total, noise_sd)
        simulation.logbook.enter(
            "cell",
            task.span_s[1],
            np.column_stack([xy, np.full(len(xy), CARRIED_AT_M)]),
            delivered_s=simulation.clock.now,
            cell_m=self._settings.size_m,
            span_s=task.span_s[1] - task.span_s[0],
            humidity_pct=simulation.world.weather.at(simulation.clock.now).humidity_pct,
            **dict(zip(names, means.T, strict=True)),
            **{f"{name}_error": error for name, error in zip(names, errors.T, strict=True)},
        )
