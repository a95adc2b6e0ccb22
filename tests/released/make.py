"""Writes the stored results of one release: `python make.py FOLDER`, with that release installed.

Run it once for each release that changes a format, and never change a folder afterwards. Pages are left out for size.
"""

import os
import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

import airswarm
from airswarm.scenarios.loader import dump_scenario, load_scenario

SCENARIO = """\
name: tiny
duration_min: 6
tick_s: 10
area: {width_m: 600, length_m: 600, height_m: 100, cell_m: 100, layer_m: 50}
city: {vehicles_h: 0}
sources: [{kind: leak, x_m: 0, y_m: 0}]
uavs: {count: 1, planner: lawnmower}
phones: {count: 12}
stations: {count: 2}
learning: {pollutants: {rounds: 2, horizon_min: 1, references: false}}
privacy: {simulate_crypto: true}
map: {method: idw, pollutants: [pm25, no2]}
scoring: {baselines: [mean], checkpoints: 1}
"""


def write_inputs(rng):
    Path("tiny.yaml").write_text(SCENARIO, encoding="utf-8")
    hours = pd.date_range("2024-03-01", periods=240, freq="h")
    stations = [
        pd.DataFrame({"time": hours, "device": name, "lat": 30 + 0.02 * row, "lon": 120 + 0.03 * (row % 2)}).assign(
            pm25=(40 + 15 * np.sin(np.arange(240) * np.pi / 12 + row) + rng.normal(0, 2, 240)).round(1)
        )
        for row, name in enumerate("abc")
    ]
    pd.concat(stations).to_csv("stations.csv", index=False)
    Path("photos").mkdir()
    levels = np.linspace(20, 200, 12).round()
    scene = np.kron(rng.uniform(0, 255, (8, 8, 3)), np.ones((8, 8, 1)))
    for number, level in enumerate(levels):
        clear = np.exp(-level / 120)
        Image.fromarray((clear * scene + (1 - clear) * 210).astype(np.uint8)).save(f"photos/{number:02}.png")
    pd.DataFrame({"file": [f"photos/{n:02}.png" for n in range(12)], "aqi": levels}).to_csv("labels.csv", index=False)


def main(folder, flight):
    folder.mkdir()
    os.chdir(folder)
    write_inputs(np.random.default_rng(0))
    for name in airswarm.init()["name"]:
        airswarm.init(name, f"scenarios/{name}.yaml")
    Path("scenarios/defaults.yaml").write_text(dump_scenario(load_scenario({})), encoding="utf-8")
    airswarm.run("tiny.yaml", actors=0, render=False, out="run")
    airswarm.map(flight, "map", cell_m=400, effort="low", render=False)
    airswarm.sweep("tiny.yaml", {"stations.count": [1, 3]}, 2, actors=0, out="sweep")
    airswarm.forecast("stations.csv", horizons=[1, 2], backtest=False, effort=0.05, members=1, out="forecast")
    airswarm.vision_train("labels.csv", out="vision")
    airswarm.vision_predict("vision", "photos", out="predicted.csv")
    for page in Path().glob("*/report.html"):
        page.unlink()
    shutil.rmtree("sweep/figures")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(__file__).resolve().parents[2] / "examples/flight.csv")
