"""Accuracy of the default mapper: `python benchmarks/mapping_accuracy.py PART [KEY=VALUE]...`

PART is `particles` (particle_cases.py), `plumes` (read from AIRSWARM_DATA) or a scenario, to which the changes apply.
`seeds=N` takes only the first N.
"""

import os
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from particle_cases import particle_case
from threadpoolctl import threadpool_limits

import airswarm
from airswarm.environment.projection import Projection
from airswarm.learning.accuracy import root_mean_square
from airswarm.learning.mapping.fit import fit_map
from airswarm.learning.mapping.samples import positions_of
from airswarm.learning.mapping.scores import match_sources
from airswarm.learning.mapping.settings import MapSettings

FIRST_SEED = 1000  # the mapper was developed on seeds below 10


def show(rows):
    table = pd.DataFrame(rows).T
    print(pd.concat([table, table.agg(["mean", "min", "max"])]).round(2).to_string())
    return table


def shared_cases():
    folder = Path(os.environ["AIRSWARM_DATA"], "plumes")
    for case, kriging_rmse in pd.read_csv(folder / "baselines.csv").to_numpy():
        tables = [pd.read_csv(folder / case / f"{name}.csv") for name in ("readings", "truth", "sources")]
        origin = Projection(*tables[0][["lat", "lon"]].mean())
        for table in tables:
            table["x_m"], table["y_m"] = origin.to_xy(table["lat"], table["lon"])
        tables[0]["time"] = pd.to_datetime(tables[0]["time"])
        yield case, *tables, {"given kriging": kriging_rmse}


def against_particles(cases):
    rows, errors_m = {}, []
    for case, readings, truth, sources, rivals in cases:
        window, points, true = (readings["time"].min(), readings["time"].max()), positions_of(truth), truth["pm25_true"]
        estimate = fit_map(readings, "pm25", window)
        for method in "kriging", "log-kriging", "idw":
            rival = fit_map(estimate.calibrated(readings), "pm25", window, MapSettings(method=method))
            rivals[method] = root_mean_square(rival.mean(points) - true)
        (mean, _, lo, hi), match = estimate.predict(points), match_sources(estimate.sources, sources)
        errors_m += list(match.errors_m)
        rows[case] = {"plume": root_mean_square(mean - true), **rivals, "best rival": min(rivals.values())}
        rows[case] |= {"90% interval": true.between(lo, hi).mean(), "false sources": match.false_alarms}
    table = show(rows)
    for name in *rivals, "best rival":
        ratio, worst = table["plume"].mean() / table[name].mean(), (table["plume"] / table[name]).max()
        print(f"Against {name}: ratio of means {ratio:.2f}, worst {worst:.2f}")
    print(f"Median source error {np.median(errors_m):.0f} m; {np.isinf(errors_m).sum()} of {len(errors_m)} missed")


def scenario(name, seeds, changes):
    rows, quick = {}, ["learning={}", "privacy.simulate_crypto=true", "map.pollutants=[pm25]", "scoring.checkpoints=0"]
    for seed in seeds:
        summary = airswarm.run(name, [f"seed={seed}", *quick, *changes], actors=0).summary
        scores, sources = summary.map, summary.sources
        rows[seed] = {"rmse": scores.rmse, "mae": scores.mae, "street": scores.street_rmse, **scores.baselines}
        rows[seed] |= {f"{score} ratio": ratio for score, ratio in scores.ratio_to_best.items()}
        rows[seed] |= {"90% interval": scores.interval_90, "true": sources.true, "found": sources.found}
        rows[seed] |= {"false": sources.false_alarms, "error, m": sources.location_error_m}
    show(rows)


if __name__ == "__main__":
    threadpool_limits(1)  # as the commands do
    part, *changes = sys.argv[1:] or ["particles"]
    counts = [int(change.removeprefix("seeds=")) for change in changes if change.startswith("seeds=")]
    seeds = range(FIRST_SEED, FIRST_SEED + (counts or [20])[0])
    if part == "particles":
        against_particles((seed, *particle_case(seed), {}) for seed in seeds)
    elif part == "plumes":
        against_particles(shared_cases())
    else:
        scenario(part, seeds, [change for change in changes if not change.startswith("seeds=")])
