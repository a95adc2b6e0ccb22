"""Sensors meet the true air, and what may be shared is sent towards the mapper."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from airswarm.agents.sensors import Sensors
from airswarm.environment.pollutants import POLLUTANTS
from airswarm.environment.truth.world import World
from airswarm.learning.privacy.location import planar_laplace, planar_laplace_sd_m
from airswarm.scenarios.schema import Scenario
from airswarm.simulator.clock import Clock
from airswarm.simulator.devices import Devices
from airswarm.simulator.logbook import Kind, Logbook
from airswarm.streams import stream

Listener = Callable[[np.ndarray, np.ndarray, np.ndarray], None]
"""Hears the ids (k,), true positions (k, 3) and values (k, 6) of new readings, on behalf of those devices."""


class Sensing:
    def __init__(self, scenario: Scenario, world: World, clock: Clock, devices: Devices, logbook: Logbook) -> None:
        self._scenario, self._world, self._clock = scenario, world, clock
        self._devices, self._logbook = devices, logbook
        self.listeners: list[Listener] = []
        self.taken = 0
        self._ids = {"phone": devices.phone_ids, "station": devices.station_ids, "uav": devices.uav_ids}
        parts = {"phone": scenario.phones, "station": scenario.stations, "uav": scenario.uavs}
        self._sensors = {
            kind: Sensors(part.instrument, len(self._ids[kind]), scenario.seed, kind)  # type: ignore[attr-defined]
            for kind, part in parts.items()
        }
        self.uav_has_sensor = np.array([uav.settings.sensor for uav in devices.fleet.uavs], bool)
        self._note_weather()

    def step(self) -> None:
        scenario, devices, clock = self._scenario, self._devices, self._clock
        if clock.due(scenario.stations.instrument.interval_s):
            speed_m_s, from_deg = self._note_weather()
            if devices.station_ids.size:
                rows = np.arange(len(devices.station_ids))
                self._read("station", rows, devices.stations.position, wind_speed=speed_m_s, wind_dir=from_deg)
        if clock.due(scenario.uavs.instrument.interval_s):
            rows = np.flatnonzero(devices.fleet.airborne & self.uav_has_sensor)
            self._read("uav", rows, devices.fleet.position[rows], sortie=devices.fleet.sortie[rows])
        if clock.due(scenario.phones.instrument.interval_s):
            devices.crowd.step(scenario.every_s(scenario.phones.instrument))
            rows = np.flatnonzero(devices.crowd.powered)
            self._read("phone", rows, devices.crowd.position[rows])

    def _note_weather(self) -> tuple[np.ndarray, np.ndarray]:
        """Take the stations' reports, and keep their mean as `wind`: the speed, and where it blows from."""
        now = self._world.weather.at(self._clock.now)
        self._humidity_pct = now.humidity_pct
        stations = self._devices.stations
        self.wind = stations.report_weather(self._clock.now, now.wind_speed, now.wind_dir, now.humidity_pct)[:2]
        return stations.reports[:, 0], stations.reports[:, 1]

    def _read(self, kind: Kind, rows: np.ndarray, position: np.ndarray, **columns: ArrayLike) -> None:
        if not rows.size:
            return
        scenario, now = self._scenario, self._clock.now
        sensors, ids = self._sensors[kind], self._ids[kind][rows]
        settings = sensors.settings
        values = sensors.read(now, rows, self._world.air.sample(now, position), self._humidity_pct)
        on_s = min(scenario.every_s(settings), getattr(settings, "warm_up_s", np.inf))
        self._devices.draw(ids, "sensing", settings.power_w * on_s / 3600)
        self.taken += len(ids)
        for listener in self.listeners:
            listener(ids, position, values)

        if kind == "phone" and scenario.phones.share == "fuzzed":
            position = self._fuzzed(rows)
            columns["position_sd_m"] = planar_laplace_sd_m(2 / scenario.phones.fuzz_m)
        elif kind == "phone" and scenario.phones.share != "exact":
            return
        if not self._devices.station_ids.size:
            columns["wind_speed"], columns["wind_dir"] = self.wind
        self._logbook.send(
            kind,
            now,
            ids,
            position,
            humidity_pct=self._humidity_pct,
            lag_s=settings.lag_s,
            error_ug_m3=settings.noise_ug_m3,
            error_rel=settings.noise_share,
            **dict(zip(POLLUTANTS, values.T, strict=True)),
            **columns,
        )

    def _fuzzed(self, rows: np.ndarray) -> np.ndarray:
        """Where the phones at `rows` say that they are. Clamping to the map is safe; drawing again would not be."""
        scenario, position = self._scenario, self._devices.crowd.position[rows]
        rng = stream(scenario.seed, "fuzz", round(self._clock.now * 1000))
        xy = planar_laplace(position[:, :2], 2 / scenario.phones.fuzz_m, rng)
        return np.column_stack([np.clip(xy, -scenario.area.half_m, scenario.area.half_m), position[:, 2]])
