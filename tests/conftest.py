import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
    os.environ.setdefault(variable, "1")  # the tests already run side by side

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of real measurements, which is not part of the project."""
    folder = os.environ.get("AIRSWARM_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("needs real data: set AIRSWARM_DATA to its folder")
    return Path(folder).resolve()


@pytest.fixture
def cli(tmp_path):
    """Run the command in a new process, in the test's own folder."""

    def call(*words):
        command = [sys.executable, "-m", "airswarm", *map(str, words)]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)

    return call


@pytest.fixture(scope="session")
def small():
    """A scenario that runs in a second, with any keys changed: `small({"phones.count": 0})`."""
    from airswarm.scenarios.loader import load_scenario

    base = {
        "duration_min": 12,
        "area": {"width_m": 1200, "length_m": 1200, "height_m": 150, "cell_m": 100, "layer_m": 50},
        "sources": [{"count": 2}],
        "uavs": {"count": 2, "planner": "lawnmower"},
        "phones": {"count": 30},
        "stations": {"count": 3},
        "learning": {"pollutants": {"rounds": 3, "horizon_min": 1, "references": False}},
        "privacy": {"simulate_crypto": True},
        "map": {"method": "idw", "pollutants": ["pm25"]},
        "scoring": {"baselines": [], "checkpoints": 0},
    }
    return lambda changes=(): load_scenario(base, changes)
