"""From a scenario to its results."""

import platform
import time
from importlib.metadata import version
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from airswarm import __version__
from airswarm.environment.truth.world import World, build_world
from airswarm.progress import Progress, silent
from airswarm.results.run import FORMAT, RunResults
from airswarm.results.summaries.run import RunSummary
from airswarm.scenarios.schema import Scenario
from airswarm.simulator.coverage import Coverage
from airswarm.simulator.disclosure import privacy_summary
from airswarm.simulator.hosts import Actors
from airswarm.simulator.logbook import KINDS
from airswarm.simulator.model import Simulation
from airswarm.simulator.scoring.maps import MapScorer, ScoredMap
from airswarm.simulator.scoring.sources import source_scores

_LIBRARIES = ("numpy", "scipy", "torch", "ray", "mesa", "simpy")
_ROUND_COLUMNS = [
    "task",
    "round",
    "t_s",
    "invited",
    "updates",
    "dropped",
    "diverged",
    "bytes",
    "epsilon",
    "applied",
    "rmse",
    "persistence",
]


@threadpool_limits.wrap(1)  # the matrices are small, and sums that are split over threads round differently
def simulate(
    scenario: Scenario,
    actors: Actors = 0,
    address: str | None = None,
    world: World | None = None,
    progress: Progress = silent,
) -> RunResults:
    """Play the scenario, map what was delivered and score it. A given `world` must be this scenario's and seed's."""
    started = time.perf_counter()
    world = world or build_world(scenario, scenario.seed)
    simulation = Simulation(scenario, world, actors, address)
    simulation.play(progress)
    played = time.perf_counter()

    readings, end_s = delivered_readings(simulation), simulation.clock.end_s
    scorer = MapScorer(scenario, world)
    maps = scorer.checkpoints(readings, end_s, progress)
    delivered, outlook = len(readings), None
    if scenario.learning.forecast is not None:
        from airswarm.simulator.outlook import Outlook  # torch-geometric is slow to import

        outlook = Outlook(simulation, scenario.learning.forecast, readings, progress)
        readings = pd.concat([readings, outlook.ground], ignore_index=True)
    # The last map starts afresh, so that the number of checkpoints does not change it.
    maps.append(final := scorer.map_at(end_s, readings, progress=progress))
    progress("Scoring", 0)
    forecast, ahead = outlook.look_ahead(final, scorer) if outlook else (None, None)
    timeline = _timeline(simulation, maps)
    last, devices = timeline.iloc[-1], simulation.devices
    summary = {
        "format": FORMAT,
        "kind": "run",
        "name": scenario.name,
        "versions": {
            "airswarm": __version__,
            "python": platform.python_version(),
            **{name: version(name) for name in _LIBRARIES},
        },
        "seed": scenario.seed,
        "start": world.start.isoformat(),
        "duration_min": end_s / 60,
        "counts": {
            "uavs": len(devices.uav_ids),
            "phones": len(devices.phone_ids),
            "stations": len(devices.station_ids),
        },
        "coverage": {
            "volume": float(last["coverage_volume"]),
            "ground": float(last["coverage_ground"]),
            "age_min": None if pd.isna(last["age_min"]) else float(last["age_min"]),
        },
        "energy_wh": devices.energy_wh(),
        "fleet": simulation.fleet.summary(),
        "readings": {"taken": simulation.sensing.taken, "shared": simulation.logbook.count, "delivered": delivered},
        "map": scorer.scores(final, readings),
        "sources": source_scores([(m.t_s, m.sources) for m in maps], world.emitters, simulation.window_s[0]),
        "learning": simulation.learning,
        **({"forecast": forecast} if forecast else {}),
        "privacy": privacy_summary(simulation),
        "timing": {
            "simulation_s": played - started,
            "planning_s": simulation.fleet.dispatch.planning_s,
            "mapping_s": time.perf_counter() - played,
            **simulation.hosts.usage(),
        },
    }
    rounds = [row for task in simulation.tasks for row in task.rounds.rows]
    return RunResults(
        summary=RunSummary.of(summary),
        field=final.field,
        frames=scorer.frames(maps) if len(maps) > 1 else None,
        outlook=ahead,
        scene=_scene(simulation),
        readings=readings,
        tracks=simulation.tracks.table(world),
        rounds=pd.DataFrame(rounds, columns=_ROUND_COLUMNS).astype(
            {"epsilon": float, "rmse": float, "persistence": float}
        ),
        timeline=timeline,
        sources=final.sources,
        photos=simulation.photos,
    )


def delivered_readings(simulation: Simulation) -> pd.DataFrame:
    """The mapper's table of all that reached the server, with latitudes and longitudes."""
    readings = simulation.logbook.table(simulation.logbook.delivered)
    lat, lon = simulation.world.area.projection.to_lat_lon(readings["x_m"], readings["y_m"])
    readings.insert(2, "lat", lat)
    readings.insert(3, "lon", lon)
    return readings


def _timeline(simulation: Simulation, maps: list[ScoredMap]) -> pd.DataFrame:
    """Coverage and energy each minute, and each map's error at the minute nearest to it."""
    scenario, book = simulation.settings, simulation.logbook
    coverage = Coverage(scenario.area, scenario.scoring.coverage_radius_m, scenario.scoring.coverage_height_m)
    placed = np.flatnonzero(book.delivered & (book["kind"] != KINDS.index("cell")))  # a cell's sum has no position
    placed = placed[np.argsort(book["delivered_s"][placed], kind="stable")]
    times = np.array(list(simulation.tracks.energy_wh))
    rows = []
    for t_s, new in zip(
        times, np.split(placed, np.searchsorted(book["delivered_s"][placed], times[:-1], "right")), strict=True
    ):
        coverage.add(book["t_s"][new], np.column_stack([book[axis][new] for axis in ("x_m", "y_m", "height_m")]))
        rows.append(
            (t_s, *coverage.during(t_s - 60 * scenario.map.window_min, t_s), simulation.tracks.energy_wh[t_s], None)
        )
    timeline = pd.DataFrame(
        rows, columns=["t_s", "coverage_volume", "coverage_ground", "age_min", "energy_wh", "rmse"], dtype=float
    )
    for scored in maps:
        timeline.loc[int(np.abs(times - scored.t_s).argmin()), "rmse"] = scored.rmse()
    return timeline


def _scene(simulation: Simulation) -> dict[str, Any]:
    world, fleet, router = simulation.world, simulation.fleet, simulation.network.router
    return {
        "buildings": world.city.buildings.round(1).tolist(),
        "roads": world.city.nodes[world.city.roads].reshape(-1, 4).round(1).tolist(),
        "docks": fleet.docks.tolist() if fleet.uavs else [],
        "no_fly": [ring.tolist() for ring in fleet.no_fly],
        "sources": world.sources[["name", "x_m", "y_m", "height_m", "rate_g_s"]].to_dict("records"),
        "masts": router.masts.tolist() if router.carrier is None else [],
        "server": router.masts[0].tolist() if router.carrier is None else None,
    }
