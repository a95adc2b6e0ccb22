import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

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
