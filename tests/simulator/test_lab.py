"""Models, policies, schemes, rules, faults and protocols in whole runs of examples/lab.yaml."""

from pathlib import Path

import pytest

import airswarm

ROOT = Path(__file__).parents[2]
QUICK = {"duration_min": 20, "phones.count": 20, "tick_s": 15, "learning.sensor.rounds": 8}


@pytest.fixture(autouse=True)
def beside_the_examples(monkeypatch):
    monkeypatch.chdir(ROOT)


def played(changes=(), **task):
    changes = QUICK | dict(changes) | {f"learning.sensor.{key}": value for key, value in task.items()}
    simulation = airswarm.start("examples/lab.yaml", changes)
    simulation.play()
    return simulation


def scores(changes=(), **task):
    return played(changes, **task).learning["sensor"]


def test_the_example_model_loss_and_optimiser_learn():
    own = {"model": "Gated", "loss": "pinball", "optimiser": "NormalisedSGD"}
    own = {key: f"examples.own_model:{name}" for key, name in own.items()}
    figures = scores(**own, model_options={"width": 4}, learning_rate=0.1)
    assert figures["rmse"] < figures["spread"]


def test_the_example_policy_spares_low_batteries_and_the_statement_says_what_it_saw():
    simulation = played({"privacy.epsilon": 4}, selection="examples.own_selection:Dependable", cohort=5)
    asked = [phone for phone in simulation.phones if phone.spent_wh["compute"]]
    assert asked and min(phone.charge for phone in asked) > 0.39 > min(simulation.phones.get("charge"))
    assert "battery, link rate" in " ".join(simulation.finish().summary.privacy.not_protected)
