"""Missions from random pads in Monaco, read back and sampled each 5 m against the elevation file.

    python benchmarks/missions.py DATA_FOLDER [PLANS]

The check shares no code with the product. It also scores the heights that are filled in for buildings.
"""

import json
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import rasterio
from pyproj import Geod
from scipy.interpolate import RegularGridInterpolator

import airswarm
from airswarm.environment.area import Area
from airswarm.environment.buildings import _like_neighbours, read_buildings
from airswarm.environment.fieldfile import field_dataset
from airswarm.environment.projection import Projection
from airswarm.results.run import Results


def above_ground_m(plan_file: Path, dem: Path) -> np.ndarray:
    """By the file's own cells, and by bilinear interpolation between them."""
    items = json.loads(plan_file.read_text())["mission"]["items"]
    rows = np.array([item["params"][4:] for item in items if item["frame"] == 3])
    counts = np.ceil(np.array(Geod(ellps="WGS84").line_lengths(rows[:, 1], rows[:, 0])) / 5).astype(int) + 2
    track = np.vstack([np.linspace(*leg) for leg in zip(rows[:-1], rows[1:], counts, strict=True)])
    with rasterio.open(dem) as file:
        cells, grid = file.read(1, masked=True).astype(float).filled(np.nan), file.transform
    axes = grid.f + (np.arange(cells.shape[0]) + 0.5) * grid.e, grid.c + (np.arange(cells.shape[1]) + 0.5) * grid.a
    grounds = [RegularGridInterpolator(axes, cells, method)(track[:, :2]) for method in ("nearest", "linear")]
    return np.concatenate([track[:, 2] + ground[0] - ground for ground in grounds])


def flights(places: Path, plans: int) -> None:
    rows, dem = [], places / "monaco_srtm3.tif"
    for seed in range(plans):
        rng = np.random.default_rng(seed)
        area = Area(lat=43.738, lon=7.42, width_m=rng.uniform(600, 3500), length_m=rng.uniform(600, 3500), cell_m=200)
        field = field_dataset({"pm25": np.ones(area.grid().shape)}, area.grid(), area.projection)
        x_m, y_m = rng.uniform(-area.half_m, area.half_m, (3, 2)).T
        sources = pd.DataFrame({"x_m": x_m, "y_m": y_m, "height_m": rng.uniform(0, 50, 3), "rate_g_s": 5.0})
        home = (43.735, 7.4215) if seed % 2 else (rng.uniform(43.728, 43.745), rng.uniform(7.412, 7.428))
        options = {
            "uavs": int(rng.integers(1, 4)),
            "planner": ["informative", "lawnmower", "profile", "curtain"][seed // 2 % 4],
            "aircraft": str(rng.choice(["mavic2", "matrice350"])),
            "osm": places / "monaco.osm.pbf" if seed % 3 else None,
        }
        with tempfile.TemporaryDirectory() as folder:
            mapped, wind, started = (
                Results({"kind": "map"}, field, sources=sources),
                (3, rng.uniform(0, 360)),
                time.process_time(),
            )
            try:
                plan = airswarm.plan(mapped, home, wind, terrain=dem, out=Path(folder, "plan"), **options)
            except airswarm.InputError as error:
                print(f"{seed}: refused: {error}")
                continue
            cpu_s = time.process_time() - started
            heights_m = np.concatenate([above_ground_m(path, dem) for path in Path(folder).glob("plan/*.plan")])
        rows.append(
            {"seed": seed, **options, "osm": bool(options["osm"]), "sorties": len(plan.sorties), "cpu_s": cpu_s}
            | {"lowest_m": np.nanmin(heights_m), "highest_m": np.nanmax(heights_m)}
            | {"landing": plan.sorties["landing_charge"].min(), "top_m": plan.sorties["highest_m"].max()}
        )
    print(pd.DataFrame(rows).round(2).to_string(index=False))


def filled_heights(places: Path) -> None:
    """Ten-fold cross-validation on the buildings that state their height."""
    for name, origin in {"monaco": (43.735, 7.42), "helsinki": (60.17, 24.94)}.items():
        found = read_buildings(places / f"{name}.osm.pbf", Projection(*origin))
        footprints, true_m = found.footprints[found.stated], found.height_m[found.stated]
        filled_m = np.zeros((len(true_m), 2))
        for held in np.arange(len(true_m)) % 10 == np.arange(10)[:, None]:
            filled_m[held] = _like_neighbours(footprints[held], footprints[~held], true_m[~held])
        print(
            f"{name}: {len(true_m)} buildings, mean error {np.abs(filled_m[:, 0] - true_m).mean():.1f} m; "
            f"{(true_m < filled_m[:, 1] + 10).mean():.0%} are under the cautious height plus the clearance"
        )


if __name__ == "__main__":
    flights(Path(sys.argv[1], "places"), int(sys.argv[2]) if len(sys.argv) > 2 else 24)
    filled_heights(Path(sys.argv[1], "places"))
