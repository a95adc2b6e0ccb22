"""The stations' GC-LSTM inside `examples/forecast.yaml`: mean RMSE over seeds, in µg/m³ and AQI points.

python benchmarks/forecast_outlook.py [SEEDS] [KEY=VALUE...]
"""

import sys
from pathlib import Path

import pandas as pd

from airswarm.scenarios.loader import load_scenario
from airswarm.simulator.run import simulate

EXAMPLE = Path(__file__).parents[1] / "examples" / "forecast.yaml"

if __name__ == "__main__":
    seeds, changes = int(sys.argv[1]) if sys.argv[1:] else 6, ["scoring.baselines=[]", *sys.argv[2:]]
    runs = pd.json_normalize(
        [simulate(load_scenario(EXAMPLE, [*changes, f"seed={seed}"])).summary["forecast"] for seed in range(seeds)]
    )
    pairs = {
        "PM2.5 now, volume": ("corrected.rmse", "aerial.rmse"),
        "PM2.5 now, lowest layer": ("corrected.ground_rmse", "aerial.ground_rmse"),
        **{f"PM2.5 +{h} h": (f"plus_{h}h.rmse", f"plus_{h}h.persistence") for h in (2, 4, 6)},
        **{f"AQI +{h} h": (f"plus_{h}h.aqi_rmse", f"plus_{h}h.aqi_persistence") for h in (2, 4, 6)},
    }
    print("| Map | With the GC-LSTM | Drones alone (now), unchanged map (ahead) | Seeds won |\n|---|---|---|---|")
    for label, (ours, theirs) in pairs.items():
        won = (runs[ours] < runs[theirs]).sum()
        print(f"| {label} | {runs[ours].mean():.1f} | {runs[theirs].mean():.1f} | {won} of {seeds} |")
