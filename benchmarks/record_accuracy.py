"""Accuracy on real long records: `python benchmarks/record_accuracy.py networks|streets [development]`

The data are in the folder named by AIRSWARM_DATA. `development` scores what the defaults were chosen on instead:
other months of the networks, and three splits of the streets' training files.
"""

import os
import sys
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import airswarm
from airswarm.environment.projection import Projection
from airswarm.learning.accuracy import root_mean_square
from airswarm.learning.mapping.fit import fit_map
from airswarm.learning.mapping.samples import positions_of
from airswarm.learning.mapping.settings import MapSettings

DATA = Path(os.environ["AIRSWARM_DATA"])
DEFAULT = MapSettings().method
HOURS_ASKED = 150
NO2_UG_M3_PER_PPB = 1.8816


def show(name, scores):
    print(f"{name}:", ", ".join(f"{key} {value:.4g}" for key, value in scores.items()), flush=True)


def placed(table):
    x_m, y_m = Projection(table["lat"].mean(), table["lon"].mean()).to_xy(table["lat"], table["lon"])
    return table.assign(x_m=x_m, y_m=y_m)


def predictions(given, asked, pollutant):
    """Each method's error at the rows `asked`, and whether they are in its 90% interval."""
    window, truth, columns = (given["time"].min(), given["time"].max()), asked[pollutant], {}
    for method in DEFAULT, "idw", "kriging":
        estimate = fit_map(given, pollutant, window, MapSettings(method=method))
        mean, _, lo, hi = estimate.predict(positions_of(asked), asked["time"])
        columns |= {method: mean - truth, f"inside {method}": truth.between(lo, hi)}
    return pd.DataFrame(columns)


def scored(parts, unit=1):
    table = pd.concat(parts)
    return {name: c.mean() if c.dtype == bool else root_mean_square(c.to_numpy()) / unit for name, c in table.items()}


def pykrige_errors(given, asked):
    """With an exponential variogram fitted to each hour, or the hour's mean where there are too few stations."""
    from pykrige import OrdinaryKriging

    answers, hours = pd.Series(np.nan, asked.index), given.groupby("time")
    for hour, rows in asked.groupby("time"):
        known = hours.get_group(hour).groupby(["x_m", "y_m"], as_index=False)["pm25"].mean()
        answers[rows.index] = known["pm25"].mean()
        if len(known) > 3 and known["pm25"].std():
            with warnings.catch_warnings(action="ignore"):
                model = OrdinaryKriging(*known.to_numpy().T, variogram_model="exponential")
                answers[rows.index] = model.execute("points", rows["x_m"], rows["y_m"])[0].data
    return answers - asked["pm25"]


def network(table, start, end, with_peer):
    """Six folds of whole positions, each asked at some hours in which the others have readings."""
    table = placed(table[table["time"].between(start, end)].dropna(subset="pm25"))
    fold, parts = table.groupby(["lat", "lon"]).ngroup() % 6, []
    for number in range(6):
        given, held = table[fold != number], table[fold == number]
        hours = np.random.default_rng(number).permutation(np.intersect1d(given["time"], held["time"]))
        asked = held[held["time"].isin(hours[:HOURS_ASKED])]
        part = predictions(given, asked, "pm25")
        parts.append(part.assign(PyKrige=pykrige_errors(given, asked)) if with_peer else part)
    return scored(parts)


def networks(development):
    beijing = airswarm.read(str(DATA / "beijing/PRSA*.csv"), stations=DATA / "beijing/stations.csv")
    cases = {"Beijing": (beijing, ("2016-03-01", "2017-03-01"), ("2015-03-01", "2016-02-29"))}
    for city in ("Guangzhou", "Hangzhou", "Harbin", "Shenzhen"):
        table = airswarm.read(DATA / f"china_2019/{city}.csv", stations=DATA / "china_2019/stations.csv")
        cases[city] = table, ("2019-03-01", "2019-07-01"), ("2019-01-01", "2019-02-28")
    kolkata = airswarm.read(DATA / "kolkata", day_first=False)
    cases["Kolkata"] = kolkata, ("2024-01-01", "2024-02-02"), ("2023-12-01", "2023-12-31")
    for name, (table, *periods) in cases.items():
        show(name, network(table, *periods[development], with_peer=not development))


def streets(development):
    """Antwerp's vans, in the published units: µg/m³ of PM2.5 and ppb of NO₂."""
    for name, unit in ("pm25", 1), ("no2", NO2_UG_M3_PER_PPB):
        train, test = (DATA / f"surveys/antwerp/{name}_{part}.csv" for part in ("train", "test"))
        if development:
            table = placed(airswarm.read(train))
            fold = np.random.default_rng(0).integers(10, size=len(table))
            show(name, scored([predictions(table[fold != k], table[fold == k], name) for k in range(3)], unit))
            continue
        truth = pd.read_csv(test).iloc[:, -1]
        for method in DEFAULT, "idw", "kriging":
            started = time.process_time()
            points = airswarm.map(train, at=test, method=method).points
            scores = {"RMSE": root_mean_square((points[name] - truth).to_numpy()) / unit}
            scores["inside"] = truth.between(points[f"{name}_lo"], points[f"{name}_hi"]).mean()
            show(f"{name}, {method}", scores | {"CPU s": time.process_time() - started})


if __name__ == "__main__":
    threadpool_limits(1)  # as the commands do
    {"networks": networks, "streets": streets}[sys.argv[1]]("development" in sys.argv)
