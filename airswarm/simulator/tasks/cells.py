"""`phones.share: summed` in a run: the phones reach the map only through securely aggregated, noised sums."""

from dataclasses import replace

import numpy as np

from airswarm.agents.ground.phones import CARRIED_AT_M
from airswarm.learning.cells import CellSettings, CellSums
from airswarm.learning.federation.settings import TaskSettings
from airswarm.learning.federation.task import Records
from airswarm.simulator.clock import Process
from airswarm.simulator.rounds import Opened
from airswarm.simulator.tasks.base import FederatedTask
from airswarm.simulator.tasks.context import TaskContext


class CellsTask(FederatedTask):
    subject = "the phones' sums for the map"

    def __init__(self, context: TaskContext) -> None:
        super().__init__(context)
        briefing = context.briefing
        self._settings: CellSettings = context.settings
        self._names = self._settings.pollutants or briefing.mapped[:1]
        norm = 1 if briefing.privacy.noise == "laplace" else 2
        species = tuple(briefing.species[name] for name in self._names)
        self._sums = CellSums(self._settings, briefing.area, norm, species=species)
        self.rounds = context.rounds(self._sums, settings=TaskSettings(rounds=self._settings.releases))

    def hear(self, readings: Records) -> None:
        kept = readings["t_s"] > self.context.briefing.window_s[0]
        records = {
            "t_s": readings["t_s"],
            "xy": np.column_stack([readings["x_m"], readings["y_m"]]),
            "values": np.column_stack([readings[name] for name in self._names]),
        }
        own = {name: column[kept].astype(np.float32) for name, column in records.items()}
        self.context.keep({"device": readings["device"][kept], **own})

    def run(self) -> Process:
        context, (from_s, to_s) = self.context, self.context.briefing.window_s
        deadline_s = max(min(self.rounds.settings.deadline_s, (to_s - from_s) / 4), 2 * context.briefing.tick_s)
        for end_s in np.linspace(from_s, to_s - deadline_s, self._settings.releases + 1)[1:]:
            yield from context.until(end_s)
            sums = replace(self._sums, span_s=(from_s, context.t_s), reference=self._stations_mean(from_s))
            from_s = context.t_s
            if opened := (yield from self.rounds.hold(sums, deadline_s=deadline_s, model_bytes=0)):
                self._publish(sums, opened)

    def _stations_mean(self, from_s: float) -> tuple[float, ...]:
        readings = self.context.delivered("station", from_s)
        return tuple(readings[one.name].mean() if len(readings) else one.typical for one in self._sums.species)

    def _publish(self, sums: CellSums, opened: Opened) -> None:
        xy, means, errors = sums.means(opened.total, opened.noise_sd)
        self.context.publish(
            np.column_stack([xy, np.full(len(xy), CARRIED_AT_M)]),
            t_s=sums.span_s[1],
            cell_m=self._settings.size_m,
            span_s=sums.span_s[1] - sums.span_s[0],
            humidity_pct=self.context.weather.humidity_pct,
            **dict(zip(self._names, means.T, strict=True)),
            **{f"{name}_error": error for name, error in zip(self._names, errors.T, strict=True)},
        )
