import json
import runpy
from contextlib import ExitStack
from pathlib import Path

import pandas as pd
import pytest

import airswarm
from airswarm.experiments import runner
from airswarm.experiments.table import whole_run
from airswarm.experiments.trials import Trial, scenario_trials
from airswarm.scenarios.loader import load_scenario

Cluster = runpy.run_path(Path(__file__).parents[1] / "simulator/hosts/conftest.py")["Cluster"]
NOTING_PLANNER = """
import ray

from airswarm.agents.planners.lawnmower import Lawnmower


class Noting(Lawnmower):
    def route(self, view):
        if ray.is_initialized():
            with open({log!r}, "a") as log:
                print(ray.get_runtime_context().get_node_id(), file=log)
        return super().route(view)
"""


def test_two_nodes_give_what_one_process_gives_and_a_crash_stops_no_other_run(workplace, monkeypatch):
    (workplace / "noting_planner.py").write_text(NOTING_PLANNER.format(log=str(workplace / "nodes.txt")))
    vary = {"uavs.planner": ["noting_planner:Noting", "random"]}
    here = airswarm.sweep("tiny.yaml", vary, 2, actors=0).runs

    monkeypatch.setattr(runner, "RETRIES", 0)
    with ExitStack() as cleanup:
        (workplace / "elsewhere").mkdir()
        with monkeypatch.context() as patch:
            patch.chdir("elsewhere")
            cluster = Cluster(cleanup)
        monkeypatch.setenv("RAY_AUTH_TOKEN", cluster.token)
        there = airswarm.sweep("tiny.yaml", vary, 2, address=cluster.address).runs
        crashed = airswarm.sweep("tiny.yaml", ["uavs.planner=my_planners:Crashing,random"], 1, address=cluster.address)

    pd.testing.assert_frame_equal(there, here, check_exact=True)
    assert len(set((workplace / "nodes.txt").read_text().split())) == 2
    assert "its process was lost" in crashed.runs["error"][0]
    assert crashed.runs["map.rmse"][1] == here["map.rmse"][2]


def test_a_job_needs_no_file_of_the_machine_that_made_it(workplace, tiny):
    lon, lat = tiny.area.lon + 0.001, tiny.area.lat
    ring = [[lon, lat - 0.01], [lon + 0.01, lat - 0.01], [lon + 0.01, lat + 0.01], [lon, lat + 0.01], [lon, lat - 0.01]]
    (workplace / "zone.geojson").write_text(json.dumps({"type": "Polygon", "coordinates": [ring]}))
    fenced = load_scenario(tiny, ["uavs.no_fly=zone.geojson"])
    expected = airswarm.run(fenced, actors=0).summary["coverage"]["volume"]
    [trial] = scenario_trials(whole_run, fenced, [0])
    world = trial.build()

    (workplace / "zone.geojson").unlink()

    assert trial.job(world)[0]["coverage.volume"] == pytest.approx(expected)
    assert expected < airswarm.run(tiny, actors=0).summary["coverage"]["volume"]


def test_each_world_is_begun_before_any_is_used_again():
    trials = [Trial(f"{setting}{world}", list, world, list) for setting in "ab" for world in "123"]

    assert [trial.key for trial in runner.in_waves(trials, 2)] == ["a1", "a2", "b1", "b2", "a3", "b3"]
