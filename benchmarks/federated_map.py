"""The federated map against the pooled map of the same flights, and against each swarm's own.

python benchmarks/federated_map.py runs city 101 102 103    # paired seeds of a built-in scenario
python benchmarks/federated_map.py faults 101               # a small run under a slow link, and with a drone lost
python benchmarks/federated_map.py metec                    # real leaks, dealt to three owners; needs AIRSWARM_DATA
"""

import os
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

import airswarm
from airswarm.environment.projection import Projection
from airswarm.environment.voxels import voxel_means
from airswarm.learning.mapping.fit import fit_map
from airswarm.learning.mapping.volume import grid_bounds
from airswarm.scenarios.loader import load_scenario
from airswarm.simulator.run import started
from airswarm.simulator.scoring.maps import Errors, MapScorer

FEDERATED = {"uavs.share": "federated", "privacy.simulate_crypto": True, "scoring.checkpoints": 0}
FEDERATED |= {"map.pollutants": ["pm25"]}


def errors_of_one_run(name: str, seed: int) -> dict[tuple[str, str], float]:
    """A swarm alone has the public readings too. Swarms take turns at it from seed to seed."""
    scenario = load_scenario(name, FEDERATED | {"seed": seed})
    simulation = started(scenario)
    simulation.play()
    scorer, readings = MapScorer(scenario, simulation.world), simulation.logbook.recorded()
    grid, window = scorer.grid, tuple(map(scorer.time, simulation.window_s))
    truth = scorer.truth.during(*simulation.window_s)[simulation.world.species.index("pm25")]
    public = readings["delivered_s"].notna()
    swarm = readings["device"].map({uav.name: uav.swarm for uav in simulation.uavs})
    swarms = sorted(swarm[~public].unique())
    estimates = {"federated": simulation.tasks["map"].maps[simulation.t_s].estimate("pm25", readings[public])}
    for label, rows in {"pooled": readings, "alone": readings[public | (swarm == swarms[seed % len(swarms)])]}.items():
        estimates[label] = fit_map(rows, "pm25", window, scenario.map, seed, grid_bounds(grid))
    errors = {}
    for label, fit in estimates.items():
        scores = Errors.of(voxel_means(fit.mean(grid.points()).reshape(grid.shape), grid, fit.mean), truth)
        errors |= {(label, "rmse"): scores.rmse, (label, "mae"): scores.mae}
    return errors


def runs(name: str, *seeds: str) -> None:
    rows = []
    for seed in seeds:
        rows.append(errors_of_one_run(name, int(seed)))
        print(name, seed, *(f"{label} {score} {value:.3f}" for (label, score), value in rows[-1].items()), flush=True)
    table = pd.DataFrame(rows)
    print(table.mean().round(2).to_string())
    for rival in ("pooled", "alone"):
        for score in ("rmse", "mae"):
            logs = np.log(table["federated", score] / table[rival, score])
            low, high = np.exp(stats.ttest_1samp(logs, 0).confidence_interval())
            print(f"{score} over {rival}: {np.exp(logs.mean()):.2f} (95%: {low:.2f} to {high:.2f}), {len(logs)} seeds")


def faults(seed: str) -> None:
    small = {
        "seed": int(seed),
        "duration_min": 20,
        "area": {"width_m": 1500, "length_m": 1500, "height_m": 150, "cell_m": 100, "layer_m": 50},
        "sources": [{"count": 2}],
        "uavs": {"count": 4, "planner": "lawnmower", "swarms": {"a": {}, "b": {}}},
        "phones": {"count": 0},
        "stations": {"count": 3},
        "learning": {},
    }
    cases = {"lte": {}, "lora": {"radio.uplink": "lora"}, "drone lost": {"faults": [{"kind": "drone", "at_min": 3}]}}
    for label, changes in cases.items():
        results = started(load_scenario(small, FEDERATED | {"scoring.baselines": []} | changes)).finish()
        task = results.summary.learning["map"]
        print(f"{label}: RMSE {results.summary.map.rmse:.1f} after {task.applied} rounds, {task.bytes / 1e6:.2f} MB")


def metec() -> None:
    folder = Path(os.environ["AIRSWARM_DATA"]) / "releases" / "metec"
    for true in pd.read_csv(folder / "truth.csv").itertuples():
        whole, options = pd.read_csv(folder / f"{true.case}.csv"), {"wind_height_m": true.wind_height_m, "cell_m": 30}
        with tempfile.TemporaryDirectory() as parts:
            for owner, part in whole.groupby(pd.factorize(whole["device"])[0] % 3):
                part.to_csv(Path(parts) / f"{owner}.csv", index=False)
            found = [airswarm.map(parts, federated=one, actors=0, **options).sources for one in (False, True)]
        if any(sources.empty for sources in found):
            print(true.case, f"sources: pooled {len(found[0])}, federated {len(found[1])}", flush=True)
            continue
        pooled, own = (sources.iloc[0] for sources in found)
        print(
            f"{true.case} apart {apart_m(own, pooled):.1f} m of {pooled.within_m:.1f};",
            f"rate {own.rate_g_s:.2f} g/s in {pooled.rate_lo:.2f} to {pooled.rate_hi:.2f} (truly {true.rate_g_s:.2f});",
            f"from the leak: pooled {apart_m(pooled, true):.1f} m, federated {apart_m(own, true):.1f} m;",
            f"sources: {len(found[0])} and {len(found[1])}",
            flush=True,
        )


def apart_m(one, other) -> float:
    return float(np.hypot(*Projection(one.lat, one.lon).to_xy(other.lat, other.lon)))


if __name__ == "__main__":
    {"runs": runs, "faults": faults, "metec": metec}[sys.argv[1]](*sys.argv[2:])
