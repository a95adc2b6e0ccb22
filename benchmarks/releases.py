"""Real gas releases with a known source, through `airswarm.map` with its defaults.

    python benchmarks/releases.py [SET]... [--part all|held|tuned] [--pyelq PYTHON]

It reads `releases` under AIRSWARM_DATA. Every third case of a set, from the second, was held back from tuning. With
`--pyelq`, the Python of an environment that has pyELQ, METEC's cases are also given to that, one after the other.
"""

import argparse
import json
import os
import subprocess
import time
from pathlib import Path

import numpy as np
import pandas as pd
from pyproj import Geod
from scipy.optimize import linear_sum_assignment

import airswarm

SETS = "prairie_grass", "metec", "ginninderra", "chilbolton", "duebendorf"


def cases_of(folder):
    """Each case's name, true sources, and whether it was held back. Those with the source off have no rows."""
    truth = pd.read_csv(folder / "truth.csv", dtype={"case": str})
    for _, same in truth.groupby(truth["rate_g_s"] == 0):
        for number, (name, true) in enumerate(same.groupby("case", sort=False)):
            yield name, true[true["rate_g_s"] != 0], number % 3 == 1 and folder.name != "duebendorf", true


def apart_m(true, found):
    """(true, found)"""
    if "lat" not in true:
        return np.hypot(*(true[[axis]].to_numpy() - found[axis].to_numpy() for axis in ("x_m", "y_m")))
    ends = np.broadcast_arrays(*true[["lon", "lat"]].to_numpy().T[:, :, None], *found[["lon", "lat"]].to_numpy().T)
    return Geod(ellps="WGS84").inv(*ends)[2]


def scored(true, found):
    """A row for each true source, against the first sources listed: as many as there are true ones."""
    rows, found = [{"miss_m": np.inf}] * len(true), found.head(len(true))
    if len(found):
        apart = apart_m(true, found)
        for ours, theirs in zip(*linear_sum_assignment(apart), strict=True):
            rate, source = true["rate_g_s"].iloc[ours], found.iloc[theirs]
            rows[ours] = {"miss_m": apart[ours, theirs], "ratio": source["rate_g_s"] / rate}
            if "within_m" in source:
                rows[ours]["place_held"] = float(apart[ours, theirs] <= source["within_m"])
                rows[ours]["rate_held"] = float(source["rate_lo"] <= rate <= source["rate_hi"]) if rate > 0 else np.nan
    return rows


def pyelq(python, path):
    command = [python, Path(__file__).parent / "peers/run_pyelq.py", path]
    answer = json.loads(subprocess.run(command, capture_output=True, text=True, check=True).stdout)
    return pd.DataFrame(answer["sources"]), answer["cpu_s"]


def summary(rows):
    on, off = rows[rows["on"]], rows[~rows["on"]]
    cases = on.groupby("case")["miss_m"].min()
    return pd.Series(
        {
            "cases found": f"{np.isfinite(cases).sum()} of {len(cases)}",
            "sources found": f"{np.isfinite(on['miss_m']).sum()} of {len(on)}",
            "median error, m": round(on["miss_m"].median(), 1),
            "rates within 2": int(on["ratio"].between(0.5, 2).sum()),
            "false alarms": f"{(off['extra'] > 0).sum()} of {len(off)}",
            "extra sources": int(on.groupby("case")["extra"].first().sum()),
            "place held": f"{on['place_held'].sum():.0f} of {on['place_held'].count()}",
            "rate held": f"{on['rate_held'].sum():.0f} of {on['rate_held'].count()}",
            "CPU s a case": round(rows.groupby("case")["cpu_s"].first().mean(), 1),
        }
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=SETS)
    parser.add_argument("--part", choices=["all", "held", "tuned"], default="all")
    parser.add_argument("--pyelq")
    asked, root, rows = parser.parse_args(), Path(os.environ["AIRSWARM_DATA"], "releases"), []
    airswarm.map(root / "duebendorf/aircore.csv", effort="low")  # imports and compiles
    for name in asked.sets:
        for case, true, held, listed in cases_of(root / name):
            if asked.part == ("tuned" if held else "held"):
                continue
            path, started = root / name / f"{case}.csv", time.process_time()
            mast_m = listed["wind_height_m"].iloc[0] if "wind_height_m" in listed else None
            answers = {"airswarm": (airswarm.map(path, wind_height_m=mast_m).sources, time.process_time() - started)}
            if asked.pyelq and name == "metec":
                answers["pyELQ"] = pyelq(asked.pyelq, path)
            for tool, (found, cpu_s) in answers.items():
                common = {"tool": tool, "set": name, "case": case, "held": held, "on": len(true) > 0, "cpu_s": cpu_s}
                common["extra"] = max(len(found) - len(true), 0)
                rows += [common | row for row in scored(true, found) or [{}]]
                print({key: round(v, 2) if isinstance(v, float) else v for key, v in rows[-1].items()}, flush=True)
    table = pd.DataFrame(rows)
    for keys in ["tool", "set"], ["tool", "set", "held"], ["tool"]:
        print("\n", table.groupby(keys, sort=False).apply(summary).to_string())
