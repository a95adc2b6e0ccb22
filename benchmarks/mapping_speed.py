"""Speed of mapping, on one core: `python benchmarks/mapping_speed.py kriging|large`

`kriging` sets ours beside PyKrige, for 5,000 readings onto 100,000 points. `large` maps 100,000 readings onto a
million voxels by the default method.
"""

import resource
import sys
import time
from unittest import mock

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from airswarm.environment.area import Area
from airswarm.environment.truth.world import build_world
from airswarm.learning.mapping.fit import fit_map
from airswarm.learning.mapping.scores import match_sources
from airswarm.learning.mapping.settings import MapSettings
from airswarm.learning.mapping.volume import map_volume
from airswarm.scenarios.loader import load_scenario

START = pd.Timestamp("2025-01-01")
WINDOW = START, START + pd.Timedelta(minutes=30)
PYKRIGE_POINTS = 2000  # its time is proportional to the points; all of them at once would take 12 GB


def rmse(estimate, truth):
    return float(np.sqrt(np.mean((estimate - truth) ** 2)))


def kriging():
    from pykrige import OrdinaryKriging3D

    rng = np.random.default_rng(0)
    waves, phases = rng.normal(0, 1, (3, 60)) / [[350], [350], [70]], rng.uniform(0, 7, 60)
    where, points = (rng.uniform([-1500, -1500, 0], [1500, 1500, 300], (count, 3)) for count in (5000, 100_000))
    clean, truth = (60 + 2.5 * np.cos(places @ waves + phases).sum(axis=1) for places in (where, points))
    values = clean + rng.normal(0, 3, len(where))
    readings = pd.DataFrame(where, columns=["x_m", "y_m", "height_m"]).assign(time=START, device="a", pm25=values)
    readings["device"] = np.arange(len(where)).astype(str)
    settings = MapSettings(method="kriging")
    fit_map(readings[:50], "pm25", WINDOW, settings).predict(points[:9])  # load the compiled code

    started = time.process_time()
    ours = fit_map(readings, "pm25", WINDOW, settings).predict(points).mean
    our_s, asked = time.process_time() - started, slice(PYKRIGE_POINTS)
    print("| Mean and variance | CPU s | RMSE | Our speed-up |\n|---|---|---|---|")
    print(f"| airswarm | {our_s:.1f} | {rmse(ours[asked], truth[asked]):.3f} | |")

    # PyKrige cannot fit anisotropy, so it is given the true one. It is also spared the statistics that it always works
    # out and kriging does not need, which solve one system for each reading and take many minutes.
    started, model = time.process_time(), {"variogram_model": "exponential", "anisotropy_scaling_z": 5}
    with mock.patch("pykrige.ok3d._find_statistics", return_value=(np.ones(9),) * 3):
        peer = OrdinaryKriging3D(*where.T, values, exact_values=False, **model)
    fit_s = time.process_time() - started
    for name, options in {"all readings": {}, "32 nearest": {"backend": "loop", "n_closest_points": 32}}.items():
        marks = [time.process_time()]
        for some in (points[:1], points[asked]):
            theirs = peer.execute("points", *some.T, **options)[0]
            marks.append(time.process_time())
        once_s, both_s = np.diff(marks)
        their_s = fit_s + once_s + (both_s - once_s) * len(points) / PYKRIGE_POINTS
        print(f"| PyKrige, {name} | {their_s:.1f} | {rmse(theirs, truth[asked]):.3f} | {their_s / our_s:.1f} |")


def large():
    world, rng = build_world(load_scenario("leak"), 1000), np.random.default_rng(0)
    drones, parts = 100, []
    position = rng.uniform([-1500, -1500, 10], [1500, 1500, 200], (drones, 3))
    heading = rng.uniform(0, 2 * np.pi, drones)
    for t_s in np.arange(1000) * 1.8:
        heading += rng.normal(0, 0.1, drones) + np.pi * (np.abs(position[:, :2]).max(axis=1) > 1500)
        position[:, :2] += 18 * np.column_stack([np.cos(heading), np.sin(heading)])
        value = world.air.sample(t_s, position)[:, 0] * rng.normal(1, 0.1, drones) + rng.normal(0, 2, drones)
        now = world.weather.at(t_s)
        parts.append(np.column_stack([position, value, np.tile([t_s, now.wind_speed, now.wind_dir], (drones, 1))]))
    readings = pd.DataFrame(
        np.vstack(parts), columns=["x_m", "y_m", "height_m", "pm25", "t_s", "wind_speed", "wind_dir"]
    )
    readings = readings.assign(time=START + pd.to_timedelta(readings["t_s"], unit="s"), device=readings.index % drones)
    area = Area(cell_m=15, layer_m=12)

    started = time.process_time()
    volume = map_volume(readings, area.grid(), area.projection, WINDOW)
    seconds, peak_gb = time.process_time() - started, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    match = match_sources(volume.sources, world.sources)
    print("| Readings | Voxels | CPU s | Peak GB | Sources | False | Error, m |\n|---|---|---|---|---|---|---|")
    found = f"{match.found} of {len(world.sources)} | {match.false_alarms} | {np.median(match.errors_m):.0f}"
    print(f"| {len(readings):,} | {volume.field['pm25'].size:,} | {seconds:.0f} | {peak_gb:.2f} | {found} |")


if __name__ == "__main__":
    with threadpool_limits(1):
        {"kriging": kriging, "large": large}[sys.argv[1] if sys.argv[1:] else "kriging"]()
