"""Time the reader against bare pandas.read_csv: on the Beijing files, on ten times as many rows, and on other shapes.

Needs AIRSWARM_DATA. Times are CPU seconds, the best of a few turns taken alternately.
"""

import os
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

import airswarm
from airswarm.results.tables import write_csv


def compare(label: str, ours: Callable[[], object], theirs: Callable[[], object], turns: int = 3) -> None:
    best = [np.inf, np.inf]
    for _ in range(turns):
        for index, call in enumerate((ours, theirs)):
            start = time.process_time()
            call()
            best[index] = min(best[index], time.process_time() - start)
    print(f"| {label} | {best[0]:.3f} | {best[1]:.3f} | {best[0] / best[1]:.2f} |", flush=True)


def compare_reading(label: str, files: list[Path], turns: int = 3) -> None:
    compare(label, lambda: airswarm.read(files), lambda: [pd.read_csv(file) for file in files], turns)


def flight_log(rows: int) -> pd.DataFrame:
    """Every time and nearly every number is distinct, which is the reader's worst case."""
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "time": pd.date_range("2025-01-13", periods=rows, freq="s"),
            "lat": rng.uniform(30, 31, rows).round(7),
            "lon": rng.uniform(120, 121, rows).round(7),
            "height_m": rng.uniform(0, 120, rows).round(2),
            "pm25": rng.lognormal(3, 1, rows).round(3),
        }
    )


def compare_joining(folder: Path, rows: int = 1_000_000) -> None:
    """A log at 10 Hz and its track at 5 Hz, against reading both with pandas and taking the nearest fix."""
    rng, start = np.random.default_rng(0), pd.Timestamp("2025-01-13")
    sensor, track = folder / "sensor.csv", folder / "track.csv"
    times = pd.date_range(start, periods=rows, freq="100ms")
    write_csv(pd.DataFrame({"time": times, "ch4 (ppm)": rng.lognormal(0.7, 0.1, rows).round(4)}), sensor)
    lat, lon = (rng.normal(0, 1e-5, (2, rows // 2)).cumsum(axis=1) + np.array([[30], [120]])).round(7)
    write_csv(pd.DataFrame({"time": times[::2] + pd.Timedelta("30ms"), "lat": lat, "lon": lon, "rel_alt": 30}), track)

    def nearest() -> pd.DataFrame:
        tables = (pd.read_csv(file, parse_dates=["time"]) for file in (sensor, track))
        return pd.merge_asof(*tables, on="time", direction="nearest")

    compare(f"Join {rows:,} readings to their track", lambda: airswarm.read([sensor, track]), nearest)


def main() -> None:
    beijing = sorted((Path(os.environ["AIRSWARM_DATA"]) / "beijing").glob("PRSA*.csv"))
    print("| Job | airswarm, s | pandas, s | Ratio |\n|---|---|---|---|")
    compare_reading("Read Beijing, 420,768 rows", beijing)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for copy in range(10):
            for file in beijing:
                station = file.stem.split("_")[2]
                (folder / f"{copy}-{file.name}").write_text(file.read_text().replace(station, f"{station}{copy}"))
        compare_reading("Read ten times those rows", sorted(folder.iterdir()), turns=1)

        log, path = flight_log(400_000), folder / "other.csv"
        write_csv(log, path)
        compare_reading("Read a flight log, 400,000 rows", [path])
        write_csv(log.assign(time=log["time"].dt.tz_localize("Asia/Kolkata")), path)
        compare_reading("The same with UTC offsets", [path])
        write_csv(log.assign(time=log["time"].dt.strftime("%d/%m/%Y %H:%M:%S")), path)
        compare_reading("The same with day-first dates", [path])

        compare_joining(folder)

        table = airswarm.read(beijing)
        long = table[:100_000].melt(["time", "device"], ["pm25", "pm10", "no2", "o3"], "parameter").assign(unit="ug/m3")
        write_csv(long, path)
        compare_reading("Read a long layout, 400,000 rows", [path])
        compare("Write the Beijing table", lambda: write_csv(table, path), lambda: table.to_csv(path), turns=1)


if __name__ == "__main__":
    main()
