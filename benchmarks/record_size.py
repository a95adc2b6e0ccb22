"""`airswarm map` on a year of a national network: `python benchmarks/record_size.py [STATIONS] [OPTION]...`

The command runs under an 8 GB cap on its address space. The options are passed to it.
"""

import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

CAP_BYTES = 8 * 10**9
HOURS = 8760


def write_network(path, stations):
    rng = np.random.default_rng(0)
    lat, lon = rng.uniform([48, 6], [54, 14], (stations, 2)).T.round(4)
    hour = np.arange(HOURS)[:, None]
    logs = 3 + 0.5 * np.sin(hour / 50 + lon / 2) + 0.2 * np.sin(lat) + rng.normal(0, 0.1, (HOURS, stations))
    pd.DataFrame(
        {
            "time": pd.date_range("2025-01-01", periods=HOURS, freq="h").repeat(stations),
            "device": pd.Categorical.from_codes(np.tile(np.arange(stations), HOURS), [*map(str, range(stations))]),
            "lat": np.tile(lat, HOURS),
            "lon": np.tile(lon, HOURS),
            "pm25": np.exp(logs).round(1).ravel(),
        }
    ).to_parquet(path)


if __name__ == "__main__":
    stations, *options = sys.argv[1:] or ["2000"]
    with tempfile.TemporaryDirectory() as folder:
        write_network(network := Path(folder, "network.parquet"), int(stations))
        subprocess.run(
            [sys.executable, "-m", "airswarm", "map", network, "--out", Path(folder, "map"), *options],
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (CAP_BYTES, CAP_BYTES)),
            check=True,
        )
        used = resource.getrusage(resource.RUSAGE_CHILDREN)
        print(f"{network.stat().st_size / 1e6:.0f} MB of Parquet: {used.ru_utime + used.ru_stime:.0f} CPU s, ", end="")
        print(f"{used.ru_maxrss / 1e6:.1f} GB resident at most")
