"""Cameras in a run: drones take photos, read the haze off them, and send each estimate towards the mapper."""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from airswarm.agents.camera.daylight import DARKEST_ZENITH_DEG, Daylight
from airswarm.agents.camera.gimbal import has_view, pan
from airswarm.agents.camera.render import POWER_W, HazeVolume, draw_lens, take_photo
from airswarm.agents.camera.scenery import paint_city
from airswarm.cores import side_by_side
from airswarm.environment.haze import URBAN, draw_aerosol, humidity_growth
from airswarm.environment.pollutants import POLLUTANTS
from airswarm.learning.threads import one_thread
from airswarm.learning.vision.features import FEATURE_MACS, feature_strip, haze_features
from airswarm.learning.vision.networks import HazeNet, multiply_adds
from airswarm.learning.vision.settings import VisionSettings
from airswarm.learning.vision.training import apply, read_outputs
from airswarm.learning.vision.weights import pretrained
from airswarm.simulator.rounds import Process
from airswarm.streams import stream

if TYPE_CHECKING:
    from airswarm.simulator.model import Simulation

MOST_HAZE_VOXELS = 50_000
SAMPLE_PHOTOS = 6
FIELD_SPREAD = 1.4
"""Errors over a run, plumes included, are this much wider than the network expects."""


class Shots(NamedTuple):
    """One moment's photos, a row each."""

    ids: np.ndarray
    eyes: np.ndarray
    aims: np.ndarray
    maps: np.ndarray
    embeddings: np.ndarray
    swelling: float
    """Apparent over dry PM2.5, as the drones work it out from the reported humidity."""
    true_pm25: np.ndarray
    """Along each line of sight; for scoring only."""


class Cameras:
    def __init__(self, simulation: "Simulation", settings: VisionSettings) -> None:
        self._simulation, self._interval_s = simulation, settings.photo_interval_s
        world, seed = simulation.world, simulation.settings.seed
        self._rows = np.flatnonzero([uav.settings.camera for uav in simulation.fleet.uavs])
        self.ids = simulation.devices.uav_ids[self._rows]
        self.networks: dict[int, HazeNet] = dict.fromkeys(self.ids.tolist(), shipped := pretrained())
        """What each drone now holds."""
        self.listeners: list[Callable[[Shots], None]] = []
        self.taken = 0
        self._macs = FEATURE_MACS + multiply_adds(shipped)
        self._scenery = paint_city(world.city, world.area, seed)
        self._aerosol = draw_aerosol(stream(seed, "camera", "aerosol"))
        self._lenses = {row: draw_lens(stream(seed, "camera", "lens", row)) for row in self._rows.tolist()}
        self._grid = world.area.grid(max(1, np.sqrt(np.prod(world.area.grid().shape) / MOST_HAZE_VOXELS)))
        self._usual_pm25 = np.full(len(simulation.devices), np.nan)
        self._next_sample_s = 0.0
        simulation.clock.process(self._watch())

    def _watch(self) -> Process:
        simulation = self._simulation
        clock, fleet = simulation.clock, simulation.fleet
        while True:
            yield clock.ticked
            rows = self._rows[fleet.airborne[self._rows]]
            if not rows.size or simulation.world.weather.at(clock.now).sun_zenith_deg > DARKEST_ZENITH_DEG:
                continue
            simulation.devices.draw(simulation.devices.uav_ids[rows], "sensing", POWER_W * clock.tick_s / 3600)
            if clock.due(self._interval_s) and (high := has_view(fleet.position[rows], simulation.world.city)).any():
                with one_thread():
                    self._shoot(rows[high])

    def _shoot(self, rows: np.ndarray) -> None:
        simulation = self._simulation
        world, now = simulation.world, simulation.clock.now
        weather = world.weather.at(now)
        haze = HazeVolume(world.air.at(now, self._grid)[POLLUTANTS.index("pm25")], self._grid, weather.mixing_height_m)
        light = Daylight(
            weather.sun_zenith_deg, weather.sun_azimuth_deg, weather.cloud, weather.humidity_pct, self._aerosol
        )
        ids, eyes = simulation.devices.uav_ids[rows], simulation.fleet.position[rows]

        def shoot(row: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
            eye, rng = (
                simulation.fleet.position[row],
                stream(simulation.settings.seed, "camera", row, round(now * 1000)),
            )
            aim = pan(eye, world.area.half_m, world.city, rng)
            photo = take_photo(self._scenery, haze, light, self._lenses[row], eye, aim, rng)
            return aim, photo, haze_features(photo)

        aims, photos, maps = map(np.stack, zip(*side_by_side(shoot, rows.tolist()), strict=True))
        networks = [self.networks[device] for device in ids.tolist()]
        embeddings = np.vstack([apply(net.embed, one[None]) for net, one in zip(networks, maps, strict=True)])
        seen = read_outputs(
            np.vstack([apply(net.head, one[None]) for net, one in zip(networks, embeddings, strict=True)])
        )
        simulation.devices.compute(ids, np.full(len(ids), self._macs))

        swelling = float(humidity_growth(weather.humidity_pct, URBAN.growth))
        pm25 = seen.pm25 / swelling
        self._usual_pm25[ids] = np.where(np.isnan(usual := self._usual_pm25[ids]), pm25, usual + (pm25 - usual) / 10)
        # An error in full proportion to its own estimate would make the mapper trust the low ones most.
        error = FIELD_SPREAD * seen.log_sd * np.sqrt(pm25 * self._usual_pm25[ids])
        ends = dict(zip(("end_x_m", "end_y_m", "end_height_m"), aims.T, strict=True))
        sortie = simulation.fleet.sortie[rows]
        simulation.logbook.send("camera", now, ids, eyes, pm25=pm25, pm25_error=error, sortie=sortie, **ends)
        self.taken += len(ids)
        truth = np.array([haze.mean_along(eye, aim) for eye, aim in zip(eyes, aims, strict=True)])
        for listener in self.listeners:
            listener(Shots(ids, eyes, aims, maps, embeddings, swelling, truth))

        if now >= self._next_sample_s and (kept := len(simulation.photos)) < SAMPLE_PHOTOS:
            shot = kept % len(ids)
            simulation.photos[self._caption(ids[shot], pm25[shot], truth[shot])] = feature_strip(photos[shot])
            self._next_sample_s = now + (simulation.clock.end_s - now) / (SAMPLE_PHOTOS - kept)

    def _caption(self, device: int, seen: float, true: float) -> str:
        minute, name = self._simulation.clock.now // 60, self._simulation.devices.names[device]
        return f"minute {minute:02.0f}, {name} sees PM2.5 {seen:.0f}, truly {true:.0f}"
