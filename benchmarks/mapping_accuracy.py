"""Accuracy of the default mapper: `python benchmarks/mapping_accuracy.py plumes|leak|city [KEY=VALUE]...`

`plumes` reads the folder named by AIRSWARM_DATA. The changes apply to a scenario.
"""

import os
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import airswarm
from airswarm.environment.projection import Projection
from airswarm.environment.truth.world import build_world
from airswarm.learning.accuracy import root_mean_square
from airswarm.learning.mapping.fit import fit_map
from airswarm.learning.mapping.samples import positions_of
from airswarm.learning.mapping.scores import match_sources
from airswarm.learning.mapping.settings import MapSettings
from airswarm.learning.mapping.volume import grid_bounds
from airswarm.scenarios.loader import load_scenario
from airswarm.simulator.model import Simulation

SEEDS = {"leak": range(1000, 1020), "city": range(1000, 1020)}


def rmse(estimate, truth):
    return root_mean_square(np.asarray(estimate) - np.asarray(truth))


def show(rows, errors_m=None):
    table = pd.DataFrame(rows).T
    table.loc["mean"] = table.mean()
    print("| |", " | ".join(table), "|\n|" + "---|" * (len(table.columns) + 1))
    for name, row in table.iterrows():
        print(f"| {name} |", " | ".join(f"{value:.3g}" for value in row), "|")
    ours = table["plume"].iloc[:-1]
    for other in (name for name in table if "kriging" in name.lower() or name == "idw"):
        theirs = table[other].iloc[:-1]
        print(f"\nAgainst {other}: ratio of means {ours.mean() / theirs.mean():.2f}, ", end="")
        print(f"mean ratio {(ours / theirs).mean():.2f}, worst {(ours / theirs).max():.2f}")
    if "log-kriging" in table:
        ratios = ours / table[["kriging", "log-kriging"]].min(axis=1).iloc[:-1]
        print(f"\nAgainst the better kriging of each seed: mean ratio {ratios.mean():.2f}, worst {ratios.max():.2f}")
    if errors_m:
        print(
            f"\nMedian source error {np.median(errors_m):.0f} m; {np.isinf(errors_m).sum()} of {len(errors_m)} missed"
        )


def placed(table, projection):
    return table.assign(**dict(zip(("x_m", "y_m"), projection.to_xy(table["lat"], table["lon"]), strict=True)))


def plumes():
    folder, rows, errors_m = Path(os.environ["AIRSWARM_DATA"], "plumes"), {}, []
    for case, given_rmse in pd.read_csv(folder / "baselines.csv").to_numpy():
        results = airswarm.map(folder / case / "readings.csv", at=folder / case / "truth.csv")
        points, origin = results.points, Projection(results.field.origin_lat, results.field.origin_lon)
        match = match_sources(results.sources, placed(pd.read_csv(folder / case / "sources.csv"), origin))
        errors_m += list(match.errors_m)
        job, truth = results.estimates["pm25"].job, points["pm25_true"]
        ours = fit_map(job.readings, "pm25", job.window, MapSettings(method="kriging"))
        rows[case] = {
            "plume": rmse(points["pm25"], truth),
            "given kriging": given_rmse,
            "our kriging": rmse(ours.mean(positions_of(placed(points, origin))), truth),
            "90% interval": truth.between(points["pm25_lo"], points["pm25_hi"]).mean(),
            "false sources": match.false_alarms,
        }
    show(rows, errors_m)


def scenario(name, changes):
    rows, errors_m = {}, []
    for seed in SEEDS[name]:
        settings = load_scenario(name, [f"seed={seed}", "learning={}", "privacy.simulate_crypto=true", *changes])
        world = build_world(settings, seed)
        simulation = Simulation(settings, world)
        simulation.play()
        span_s = simulation.clock.end_s - 60 * settings.map.window_min, simulation.clock.end_s
        window = tuple(pd.Timestamp(world.start) + pd.Timedelta(seconds=second) for second in span_s)
        readings, grid = simulation.readings(), world.area.grid()
        points, truth = grid.points(), world.air.mean(*span_s, grid)[0].ravel()
        fits = {
            method: fit_map(readings, "pm25", window, MapSettings(method=method), seed, grid_bounds(grid))
            for method in ("plume", "kriging", "log-kriging", "idw")
        }
        match = match_sources(fits["plume"].sources, world.sources, world.areas)
        errors_m += list(match.errors_m)
        _, _, lo, hi = fits["plume"].predict(points[::13])
        rows[seed] = {method: rmse(fit.mean(points), truth) for method, fit in fits.items()} | {
            "90% interval": np.mean((lo <= truth[::13]) & (truth[::13] <= hi)),
            "false sources": match.false_alarms,
        }
    show(rows, errors_m)


if __name__ == "__main__":
    threadpool_limits(1)  # as the commands do
    part, *changes = sys.argv[1:] or ["plumes"]
    scenario(part, changes) if part in SEEDS else plumes()
