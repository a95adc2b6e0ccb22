"""Time and memory of a whole default forecast as the network grows: simulated hourly PM2.5 over 60 days.

python benchmarks/forecast_speed.py [STATIONS...]       by default 10 and 100; 1000 takes a minute or two
"""

import resource
import sys
import time

import numpy as np
import pandas as pd

import airswarm
import airswarm.learning.forecast.pipeline  # so that importing torch is not timed


def network(stations: int, hours: int = 1440) -> pd.DataFrame:
    """Waves of haze drifting east over stations about 10 km apart, with a daily rhythm, noise and 3% gaps."""
    rng = np.random.default_rng(0)
    x_km, y_km = rng.uniform(0, 10 * np.sqrt(stations), (2, stations))
    hour = np.arange(hours)[:, None]
    log = 0.2 * np.sin(2 * np.pi * hour / 24) + 0.05 * rng.standard_normal((hours, stations))
    for along, across, phase in rng.normal(0, [1 / 60, 1 / 60, 10], (40, 3)):
        log += 0.1 * np.sin(along * (x_km - 12 * hour) + across * y_km + phase)
    index = pd.MultiIndex.from_product(
        [pd.date_range("2024-01-01", periods=hours, freq="h"), map(str, range(stations))], names=["time", "device"]
    )
    places = {"lat": np.tile(35 + y_km / 111, hours), "lon": np.tile(110 + x_km / 91, hours)}
    table = pd.DataFrame({"pm25": 40 * np.exp(log).ravel(), **places}, index).reset_index()
    return table[rng.random(len(table)) > 0.03]


if __name__ == "__main__":
    print("| Stations | Wall s | CPU s | Peak MB | RMSE over persistence's |\n|---|---|---|---|---|")
    for stations in map(int, sys.argv[1:] or (10, 100)):
        table = network(stations)
        wall, cpu = time.perf_counter(), time.process_time()
        rmse = airswarm.forecast(table).rmse().mean(axis=1)
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
        peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        print(f"| {stations} | {wall:.0f} | {cpu:.0f} | {peak_mb:.0f} | {rmse['gclstm'] / rmse['persistence']:.2f} |")
