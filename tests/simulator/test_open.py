"""Stepping a run, and agents and tasks of the user's own."""

import runpy
from pathlib import Path

import mesa
import numpy as np
import pandas as pd
import pytest

import airswarm
from airswarm.scenarios.loader import dump_scenario, load_scenario

ROOT = Path(__file__).parents[2]
BUSES = {"agent": "examples.own_agent:Bus", "count": 2, "options": {"stops": [[-400, 0], [400, 0]]}}


@pytest.fixture(autouse=True)
def beside_the_examples(monkeypatch):
    monkeypatch.chdir(ROOT)


def level(records):
    return [records["pm25"].mean() / 200]


class Publisher(airswarm.FederatedTask):
    """Puts its members' mean at the centre of the map."""

    heard = frozenset()

    def hear(self, readings):
        super().hear(readings)
        self.heard |= set(readings["device"].tolist())

    def run(self):
        context = self.context
        rounds = context.rounds(airswarm.Statistic(level, size=1, clip=1))
        yield from context.until(120)
        if opened := (yield from rounds.hold()):
            context.publish([0, 0, 2], pm25=200 * opened.total / opened.contributors, pm25_error=1, cell_m=500)

    def summary(self):
        return {"humidity": np.float32(self.context.weather.humidity_pct), "undefined": np.nan}


class Spendthrift(airswarm.FederatedTask):
    def run(self):
        for _ in range(2):
            yield from self.context.rounds(airswarm.Statistic(level, size=1, clip=1)).hold()


class Astray(airswarm.MobileAgent):
    def step(self):
        self.position = [np.nan, 0]


def own(task=Publisher, **keys):
    return {"task": f"{__name__}:{task.__name__}", "rounds": 1, **keys}


def test_a_stepped_run_equals_a_plain_one(small):
    scenario = small({"agents.bus": BUSES, "learning.mean": own(), "tick_s": 3.3, "scoring.checkpoints": 1})
    plain, simulation = airswarm.run(scenario, actors=0), airswarm.start(scenario)
    collector = mesa.DataCollector(agent_reporters={"charge": "charge", "reading": "reading"})
    while simulation.t_s < 500:
        simulation.step()
        collector.collect(simulation)
        simulation.readings()
    assert simulation.t_s == pytest.approx(3.3 * simulation.steps)
    stepped = simulation.finish()
    assert {**stepped.summary, "timing": 0} == {**plain.summary, "timing": 0}
    assert stepped.field.equals(plain.field)
    for table in ("readings", "tracks", "rounds", "timeline"):
        pd.testing.assert_frame_equal(getattr(stepped, table), getattr(plain, table))
    assert simulation.coverage().volume == plain.summary.coverage.volume
    with pytest.raises(airswarm.InputError, match="is over"):
        simulation.step()


def test_agents_show_their_state_and_do_as_they_are_told(small):
    simulation = airswarm.start(small({"learning": {}, "phones.share": "exact", "uavs.launch_min": 0}))
    assert [len(group) for group in (simulation.uavs, simulation.phones, simulation.stations)] == [2, 30, 3]
    for _ in range(24):
        simulation.step()
    (recalled, lost), station = simulation.uavs, simulation.stations[0]
    assert station.reading["pm25"] == simulation.readings().query("device == 'station-0'")["pm25"].iloc[-1]
    assert recalled.state == "flying"
    assert sum(recalled.spent_wh.values()) == pytest.approx(recalled.stored_wh * (1 / recalled.charge - 1))
    places = simulation.phones.get("position")
    simulation.phones.set("speed_m_s", 0)
    recalled.recall()
    lost.fail()
    station.switch_off()
    results = simulation.finish()
    assert (recalled.state, lost.state, results.summary.fleet.lost) == ("charging", "lost", 1)
    assert np.array_equal(simulation.phones.get("position"), places)
    last_s = results.readings.groupby("device")["delivered_s"].max()
    assert (last_s["station-0"], last_s["station-1"], last_s["uav-1"]) == (120, 720, 120)


def test_the_stepping_example_reads_batteries(capsys):
    runpy.run_path("examples/stepping.py")
    lines = capsys.readouterr().out.splitlines()
    assert "uav-0 flying at" in lines[0]
    assert "flying" not in lines[3]


def test_the_example_buses_keep_to_their_route_and_reach_the_map(tmp_path):
    results = airswarm.run("examples/own_agent.yaml", actors=0, out=tmp_path / "out", render=False)
    buses = results.readings.query("kind == 'bus'")
    assert (results.summary.counts["bus"], len(buses)) == (3, 3 * 90)
    assert np.isclose(buses[["x_m", "y_m"]] % 500, 0).any(axis=1).all()
    assert set(results.tracks.query("kind == 'bus'")["device"]) == {"bus-0", "bus-1", "bus-2"}
    assert results.summary.energy_wh.radio > 0
    assert load_scenario(tmp_path / "out") == load_scenario("examples/own_agent.yaml")


def test_the_example_task_counts_privately():
    summary = airswarm.run("examples/own_task.yaml", actors=0).summary
    exposure = summary.learning["exposure"]
    assert 0.1 < exposure["exact_share"] < 0.9
    assert exposure["share"] == pytest.approx(exposure["exact_share"], abs=0.1)
    assert (exposure.applied, summary.privacy.epsilon) == (1, pytest.approx(2))


def test_a_task_hears_its_own_devices_and_the_reported_weather_and_publishes(small):
    changes = {"agents.bus": BUSES | {"share": "none"}, "learning.mean": own(devices=["bus"]), "privacy.epsilon": None}
    simulation = airswarm.start(small(changes | {"phones.share": "none", "duration_min": 3}))
    results = simulation.finish()
    assert set(simulation.devices.names[list(simulation.tasks["mean"].heard)]) == {"bus-0", "bus-1"}
    assert 0 < abs(results.summary.learning["mean"]["humidity"] - simulation.world.weather.at(180).humidity_pct) < 6
    assert results.summary.learning["mean"]["undefined"] is None
    [published] = results.readings.query("kind == 'cell'")["pm25"]
    assert 20 < published < 200
    assert "bus" not in set(results.readings["kind"])


def test_all_tasks_share_one_budget(small):
    scenario = small({"learning.first": own(budget_share=0.3), "learning.second": own()})
    assert load_scenario(scenario).learning == scenario.learning
    assert "first:" in dump_scenario(scenario)
    simulation = airswarm.start(scenario)
    shares = {name: task.context.budget_share for name, task in simulation.tasks.items()}
    assert shares == pytest.approx({"cells": 0.5, "first": 0.3, "second": 0.1, "pollutants": 0.1})
    assert simulation.finish().summary.privacy.epsilon == pytest.approx(4)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"learning.polutants.rounds": 2}, "Did you mean 'pollutants'"),
        ({"learning": {"polutants": {"rounds": 2}}}, "Did you mean 'pollutants'"),
        ({"learning.mine.rounds": 2}, "the key task is missing"),
        ({"learning.mine.task": "Exposure"}, "not of the form module:Name"),
        ({"learning.mine.task": "examples.own_agent:Bus"}, "subclass of airswarm.FederatedTask"),
        ({"learning.mine": own(devices=["phones"])}, "no kind 'phones'. Did you mean 'phone'"),
        ({"learning.mine": own(budget_share=0.5)}, "leave too little"),
        ({"learning.mine": own(Spendthrift)}, "has 0 of its privacy budget left"),
        ({"agents.phones": BUSES}, "one lower-case word"),
        ({"agents.bus": BUSES, "agents.bus.options.sped": 3}, "do not fit Bus.setup.*'sped'"),
        ({"agents.bus.agent": f"{__name__}:Astray"}, "bus-0 was placed at"),
        ({"map.pollutants": ["ch4"]}, "'ch4' is not in the air"),
    ],
)
def test_a_mistake_in_a_plug_in_is_named(small, changes, message):
    with pytest.raises(airswarm.InputError, match=message):
        airswarm.start(small(changes)).play()
