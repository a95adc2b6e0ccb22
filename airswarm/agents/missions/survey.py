"""A day's real flights: the simulator's fleet rehearses them, and each sortie becomes a `Mission`."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import shapely

from airswarm.agents.fleet.rehearsal import SteadyWind, rehearse
from airswarm.agents.fleet.uav import Uav
from airswarm.agents.flight.performance import Wind
from airswarm.agents.flight.rules import ELECTRONICS_W, Allowance, Flight
from airswarm.agents.flight.settings import SwarmSettings, UavSettings
from airswarm.agents.missions.mission import LONGEST_LEG_M, MAX_LENGTH_M, MAX_WAYPOINTS, SHORTEST_LEG_M, Mission
from airswarm.agents.missions.settings import LEGAL_CEILING_M
from airswarm.agents.planners.source_posterior import air_of, plume
from airswarm.agents.planners.view import Prior
from airswarm.environment.area import Area
from airswarm.environment.city import City
from airswarm.environment.projection import Projection
from airswarm.errors import InputError
from airswarm.learning.mapping.wind import towards

# With sharp turns a real aircraft stops at every waypoint, which takes this much longer than turning through it.
_STOP_S = 3.0
_SWAP_MIN = 1.0


@dataclass(frozen=True, eq=False)
class Survey:
    missions: list[Mission]
    settings: UavSettings
    """With a swarm for each aircraft, which holds its band of heights."""
    area: Area
    wind: SteadyWind
    prior: Prior
    zones: shapely.Geometry
    """No-fly ground, in local metres."""

    def sorties(self) -> pd.DataFrame:
        return pd.DataFrame(
            {
                "uav": mission.uav,
                "sortie": mission.sortie,
                "file": mission.name,
                "pad_lat": mission.lat[0],
                "pad_lon": mission.lon[0],
                "lowest_m": mission.height_m.min(),
                "highest_m": mission.height_m.max(),
                "farthest_m": round(mission.farthest_m),
                "waypoints": len(mission.lat),
                "length_km": round(mission.length_m / 1000, 2),
                "duration_min": round(mission.duration_s / 60, 1),
                "energy_wh": round(mission.energy_wh, 1),
                "landing_charge": round(mission.landing_charge, 3),
            }
            for mission in self.missions
        )

    def waypoints(self) -> pd.DataFrame:
        columns = ("uav", "sortie", "lat", "lon", "height_m", "speed_m_s")
        tables = [pd.DataFrame({name: getattr(mission, name) for name in columns}) for mission in self.missions]
        return pd.concat(tables, ignore_index=True)

    def warnings(self) -> list[str]:
        """What is unusual about this plan."""
        settings, top_m = self.settings, max(swarm.ceiling_m for swarm in self.settings.swarms.values())
        wanted, found = settings.count * (settings.max_sorties or 1), self.prior.sources
        beyond = (np.abs(found[["x_m", "y_m"]].to_numpy(float)) > self.area.half_m + 500).any(axis=1).sum()
        warnings = {
            f"The routes go above {LEGAL_CEILING_M:g} m, which needs a permit in most countries.": (
                max(mission.height_m.max() for mission in self.missions) > LEGAL_CEILING_M
            ),
            f"Above {top_m:.0f} m the wind is over the aircraft's limit, so the routes stay below.": (
                top_m < settings.ceiling_m - 0.5
            ),
            "The map holds no sources, so the routes search the area instead of closing in on any.": found.empty,
            f"{beyond} of the map's {len(found)} sources lie outside the ground that can be reached.": beyond,
            f"Only {len(self.missions)} of the {wanted} sorties were worth flying.": len(self.missions) < wanted,
            "No zone of the no-fly file lies near these routes. Check that it is the right file.": (
                settings.no_fly and self.zones.is_empty
            ),
        }
        return [text for text, applies in warnings.items() if applies]

    def plumes(self, xy: np.ndarray) -> np.ndarray:
        """(n,) µg/m³ that the found sources add over (n, 2) positions in the day's wind, at the worst flying height."""
        angle, air = towards(self.wind.from_deg), air_of(self.wind.speed_m_s, self.wind.terrain)
        sources = self.prior.sources[["x_m", "y_m", "height_m", "rate_g_s"]].dropna().to_numpy(float, copy=True)
        sources[:, 3] = np.log(np.maximum(sources[:, 3], 1e-12))
        layers = np.zeros((6, len(xy)))
        for layer, height_m in zip(layers, np.linspace(self.settings.floor_m, self.settings.ceiling_m, 6), strict=True):
            probes = np.column_stack([xy, np.tile([height_m, *[np.cos(angle), np.sin(angle)] * 2, 0], (len(xy), 1))])
            for source in np.ascontiguousarray(sources):
                layer += plume(source, probes, air)
        return layers.max(0)

    def fences(self) -> list[np.ndarray]:
        """Clockwise rings (k, 2) of latitude and longitude that outline the zones; none encloses a pad."""
        pads = shapely.multipoints([mission.xy[0] for mission in self.missions])
        outlines = shapely.polygons(shapely.get_exterior_ring(shapely.get_parts(self.zones.simplify(2.0))))
        rings = [
            shapely.get_coordinates(shapely.orient_polygons(outline, exterior_cw=True))[:-1]
            for outline in outlines
            if outline is not None and outline.area > 0 and not outline.intersects(pads)
        ]
        return [np.column_stack(self.area.projection.to_lat_lon(*ring.T)).round(7) for ring in rings]


def plan_survey(settings: UavSettings, area: Area, city: City, wind: SteadyWind, prior: Prior, seed: int) -> Survey:
    """`settings.max_sorties` missions for each UAV, from its one dock."""
    banded = settings.model_copy(update={"swarms": _bands(settings, wind), "launch_min": 0, "swap_min": _SWAP_MIN})
    battery_wh = settings.capacity_wh
    longest_s = 3600 * battery_wh / settings.airframe.curve().power_w(np.arange(20.0)).min() + 60 * _SWAP_MIN
    for fleet in rehearse(banded, area, wind, (settings.max_sorties or 1) * longest_s, city, seed=seed, prior=prior):
        if set(fleet.states) == {"spent"}:
            break
    missions = [
        _mission(uav, number, bookings, fleet.wind_now(), area.projection)
        for uav in fleet.uavs
        for number, bookings in enumerate(uav.sorties, 1)
    ]
    mapped = shapely.box(*-area.half_m, *area.half_m)
    if not any(len(mission.xy) > 1 and mapped.intersects(shapely.linestrings(mission.xy)) for mission in missions):
        if not any(mapped.intersects(uav.pilot.airspace.free) for uav in fleet.uavs):
            raise InputError("no-fly zones cut --home off from the whole map, within --range. Choose another home.")
        raise InputError(
            f"the {(1 - settings.reserve) * battery_wh:.1f} Wh above the battery's reserve are too little to reach "
            f"the map, work there and return in {wind.speed_m_s:g} m/s of wind. Choose a home nearer to the map, "
            "a lighter --payload or a larger battery."
        )
    return Survey(missions, banded, area, wind, prior, fleet.grounds.zones)


def _bands(settings: UavSettings, wind: SteadyWind) -> dict[str, SwarmSettings]:
    """A layer of air for each UAV. Real aircraft do not keep to a timetable, so only height can keep them apart."""
    limit_m_s, gap_m = settings.airframe.wind_limit_m_s, settings.separation_m
    heights_m = np.append(np.arange(settings.floor_m, settings.ceiling_m), settings.ceiling_m)
    speeds_m_s = np.hypot(*wind.wind(0, heights_m).T)
    if speeds_m_s[0] > limit_m_s:
        raise InputError(
            f"{wind.speed_m_s:g} m/s at 10 m is about {speeds_m_s[0]:.1f} m/s at the lowest flying height of "
            f"{settings.floor_m:g} m, over the {settings.airframe.title}'s wind limit of {limit_m_s:g} m/s. "
            "Wait for less wind, or choose a stronger --aircraft."
        )
    top_m = heights_m[speeds_m_s <= limit_m_s][-1]
    pitch_m = (top_m - settings.floor_m + gap_m) / settings.count
    if pitch_m < gap_m:
        top = "the ceiling" if top_m == settings.ceiling_m else "where the wind reaches their limit"
        raise InputError(
            f"only {int((top_m - settings.floor_m) // gap_m) + 1} aircraft fit {gap_m:g} m apart in height between "
            f"{settings.floor_m:g} m and {top_m:g} m, {top}. Lower --uavs and raise --batteries, or lower --floor."
        )
    floors_m = settings.floor_m + pitch_m * np.arange(settings.count)
    return {
        f"uav{number}": SwarmSettings(
            count=1, floor_m=floor_m, ceiling_m=min(max(floor_m + pitch_m - gap_m, floor_m, 5), top_m)
        )
        for number, floor_m in enumerate(floors_m.tolist(), 1)
    }


def _mission(uav: Uav, number: int, bookings: list[Flight], wind: Wind, projection: Projection) -> Mission:
    """Join the work of a sortie's bookings into one flight, shortened until a real aircraft can load and fly it."""
    ends_s = [booking.times_s[0] for booking in bookings[1:]] + [np.inf]
    work = np.vstack(
        [
            booking.waypoints[1 : booking.turn + 1][booking.times_s[1 : booking.turn + 1] <= end_s]
            for booking, end_s in zip(bookings, ends_s, strict=True)
        ]
    )
    pilot, stop_wh = uav.pilot, _STOP_S * (uav.performance.curve.power_w(0.0) + ELECTRONICS_W) / 3600
    above_reserve_wh, stops = (1 - uav.settings.reserve) * uav.settings.capacity_wh, 0
    while True:
        flight = pilot.fly(0, pilot.pad, work, Allowance(above_reserve_wh - stops * stop_wh), wind)
        points, speed_m_s = _loadable(flight, uav, wind)
        seconds = np.diff(flight.times_s)
        duration_s = seconds.sum() + _STOP_S * len(points)
        energy_wh = uav.performance.energy_wh(flight.points[:-1], flight.points[1:], seconds, wind).sum()
        energy_wh += ELECTRONICS_W * seconds.sum() / 3600 + stop_wh * len(points)
        lat, lon = projection.to_lat_lon(*points[:, :2].T)
        mission = Mission(
            uav=uav.row + 1,
            sortie=number,
            lat=lat.round(7),
            lon=lon.round(7),
            height_m=(points[:, 2] - pilot.pad[2]).round(1),
            speed_m_s=speed_m_s,
            xy=points[:, :2],
            duration_s=float(duration_s),
            energy_wh=float(energy_wh),
            landing_charge=float(1 - energy_wh / uav.settings.capacity_wh),
        )
        if len(points) > MAX_WAYPOINTS or mission.length_m > MAX_LENGTH_M:
            work = work[:-1]
        elif len(points) > stops:
            stops = len(points)
        else:
            return mission


def _loadable(flight: Flight, uav: Uav, wind: Wind) -> tuple[np.ndarray, np.ndarray]:
    """The flight's positions (k, 3) in the air, with no leg too long or short for DJI, and the speeds between."""
    aloft = flight.waypoints[1:-1]
    aloft = aloft[np.append(np.linalg.norm(np.diff(aloft[:, :3], axis=0), axis=1) > 2 * SHORTEST_LEG_M, True)]
    starts, ends = aloft[:-1, :3], aloft[1:, :3]
    level_m = np.linalg.norm((ends - starts)[:, :2], axis=1)
    speed_m_s = np.clip(np.minimum(level_m / uav.performance.seconds(starts, ends, wind), aloft[1:, 3]), 1, None)
    pieces = np.ceil(np.linalg.norm(ends - starts, axis=1) / LONGEST_LEG_M).astype(int)
    legs = [np.linspace(*leg, endpoint=False) for leg in zip(starts, ends, pieces, strict=True)]
    return np.vstack([*legs, aloft[-1:, :3]]), np.append(np.repeat(speed_m_s, pieces), 1.0).round(1)
