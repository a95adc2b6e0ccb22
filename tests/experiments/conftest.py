import sys

import pytest

from airswarm.scenarios.loader import dump_scenario
from airswarm.viz.paper import Paper

PLANNERS = """
import os, pathlib, signal

from airswarm.agents.planners.simple import RandomWalk


class Broken:
    def route(self, view):
        raise RuntimeError("<b>no</b> route")


class Crashing:
    def route(self, view):
        os._exit(1)


class Fused(RandomWalk):
    def route(self, view):
        if pathlib.Path("fuse").exists():
            os.kill(os.getpid(), signal.SIGKILL)
        return super().route(view)
"""


@pytest.fixture(scope="session")
def tiny(small):
    """A run of a tenth of a second."""
    return small(
        {
            "duration_min": 4,
            "tick_s": 10,
            "area": {"width_m": 600, "length_m": 600, "height_m": 100},
            "city": {"vehicles_h": 0, "built_share": 0},
            "uavs.planner": "random",
            "phones.count": 0,
            "learning.pollutants": None,
        }
    )


@pytest.fixture
def workplace(tmp_path, monkeypatch, tiny):
    """The working folder, with tiny.yaml and the user's module `my_planners`."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "tiny.yaml").write_text(dump_scenario(tiny), encoding="utf-8")
    (tmp_path / "my_planners.py").write_text(PLANNERS)
    yield tmp_path
    sys.modules.pop("my_planners", None)


@pytest.fixture
def no_figures(monkeypatch):
    """Saving figures takes most of a tiny sweep's time."""
    monkeypatch.setattr(Paper, "figure", lambda *_: None)
