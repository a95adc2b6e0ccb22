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


def test_every_scheme_gives_the_same_model_at_its_own_cost():
    schemes = ["none", "paillier", "masks", "examples.own_secure_sum:TwoServers"]
    steady = {"phones.offline": 0, "phones.min_charge": 0, "phones.count": 10, "privacy.key_bits": 1024}
    runs = [played(steady | {"privacy.encryption": scheme}, rounds=2) for scheme in schemes]
    figures = [run.learning["sensor"] for run in runs]
    assert len({one["rmse"] for one in figures}) == 1
    phases = runs[2].tasks["sensor"].rounds.federation.scheme.phases(10)
    model_bytes = 256 + 4 * 113
    assert figures[2]["bytes"] == 2 * 10 * (model_bytes + sum(phase.down_bytes + phase.up_bytes for phase in phases))
    for run, one in zip(runs, figures, strict=True):
        assert one["joules"] >= figures[0]["joules"] > 0
        assert one["joules"] / 3600 == pytest.approx(
            sum(p.spent_wh["radio"] + p.spent_wh["compute"] for p in run.phones)
        )


def test_masks_survive_devices_that_leave_in_the_middle_of_a_slow_round():
    slow = {"radio.uplink": {"max_rate_mbit_s": 0.005}, "phones.offline_min": 1, "privacy.min_cohort": 0.4}
    slow |= {"privacy.encryption": "masks", "tick_s": 5, "phones.instrument.interval_s": 30}
    real, simulated = (
        played(slow | {"privacy.simulate_crypto": flag}, rounds=2, deadline_s=280) for flag in (False, True)
    )
    assert real.learning == simulated.learning
    assert real.learning["sensor"]["applied"] == 2
    assert all(outcome.updates < outcome.sent for outcome in real.tasks["sensor"].rounds.federation.history)
    assert real.learning["sensor"]["seconds"] > 200
