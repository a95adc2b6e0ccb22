"""Accuracy of the default mapper: `python benchmarks/mapping_accuracy.py plumes|networks|leak|city [KEY=VALUE]...`

`plumes` and `networks` read the folder named by AIRSWARM_DATA. The changes apply to a scenario.
"""

import os
import sys
import warnings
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
from airswarm.simulator.run import delivered_readings

SEEDS = {"leak": range(1000, 1020), "city": range(1000, 1020)}
HOURS_ASKED = 150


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
        readings, grid = delivered_readings(simulation), world.area.grid()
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


def hour_by_hour(given, asked):
    """Inverse distance squared, and PyKrige with a variogram fitted to each hour."""
    from pykrige import OrdinaryKriging

    answers, hours = pd.DataFrame(index=asked.index, columns=["idw", "PyKrige"], dtype=float), given.groupby("time")
    for time, rows in asked.groupby("time"):
        known = hours.get_group(time).groupby(["x_m", "y_m"], as_index=False)["pm25"].mean()
        weights = 1 / sum((rows[[axis]].to_numpy() - known[axis].to_numpy()) ** 2 for axis in ("x_m", "y_m"))
        answers.loc[rows.index, ["idw", "PyKrige"]] = (weights @ known["pm25"] / weights.sum(axis=1))[:, None].repeat(
            2, 1
        )
        if len(known) > 3 and known["pm25"].std():
            with warnings.catch_warnings(action="ignore"):
                model = OrdinaryKriging(*known.to_numpy().T, variogram_model="exponential")
                answers.loc[rows.index, "PyKrige"] = model.execute("points", rows["x_m"], rows["y_m"])[0].data
    return answers


def network(table, start, end):
    """Six folds of whole positions, each asked at some hours in which the others have readings."""
    table = table[table["time"].between(start, end)].dropna(subset="pm25")
    table = placed(table, Projection(table["lat"].mean(), table["lon"].mean()))
    fold, window, parts = table.groupby(["lat", "lon"]).ngroup() % 6, (table["time"].min(), table["time"].max()), []
    for number in range(6):
        given, held = table[fold != number], table[fold == number]
        hours = np.random.default_rng(number).permutation(np.intersect1d(given["time"], held["time"]))
        asked = held[held["time"].isin(hours[:HOURS_ASKED])]
        where = positions_of(asked), asked["time"]
        mean, _, lo, hi = fit_map(given, "pm25", window).predict(*where)
        kriged = fit_map(given, "pm25", window, MapSettings(method="kriging")).mean(*where)
        truth, others = asked["pm25"], hour_by_hour(given, asked)
        parts.append(others.assign(plume=mean, kriging=kriged, truth=truth, inside=truth.between(lo, hi)))
    all_ = pd.concat(parts)
    errors = {name: rmse(all_[name], all_["truth"]) for name in ("plume", "idw", "kriging", "PyKrige")}
    return errors | {"90% interval": all_["inside"].mean()}


def networks():
    data = Path(os.environ["AIRSWARM_DATA"])
    beijing = airswarm.read(str(data / "beijing/PRSA*.csv"), stations=data / "beijing/stations.csv")
    rows = {"Beijing": network(beijing, "2016-03-01", "2017-03-01")}
    for city in ("Guangzhou", "Hangzhou", "Harbin", "Shenzhen"):
        table = airswarm.read(data / f"china_2019/{city}.csv", stations=data / "china_2019/stations.csv")
        rows[city] = network(table, "2019-03-01", "2019-07-01")
    rows["Kolkata"] = network(airswarm.read(data / "kolkata", day_first=False), "2024-01-01", "2024-02-02")
    show(rows)


if __name__ == "__main__":
    threadpool_limits(1)  # as the commands do
    part, *changes = sys.argv[1:] or ["plumes"]
    scenario(part, changes) if part in SEEDS else {"plumes": plumes, "networks": networks}[part]()
