"""`uavs.share: federated`, from the server's inbox to the report."""

import numpy as np
import pytest

from airswarm.environment.truth.world import build_world
from airswarm.errors import InputError
from airswarm.learning.privacy.aggregator import Aggregator
from airswarm.simulator.model import Simulation
from airswarm.viz.report import report_html

SWARMS = {"learning": {}, "phones.count": 0, "duration_min": 15, "map.method": "plume", "map.effort": "low"}
SWARMS |= {"uavs": {"count": 4, "planner": "lawnmower", "share": "federated", "swarms": {"a": {}, "b": {}}}}


def played(scenario):
    simulation = Simulation(scenario, build_world(scenario, scenario.seed))
    simulation.play()
    return simulation


@pytest.fixture(scope="module")
def run(small):
    """A run with real encryption, and everything that reached the server's aggregator."""
    inbox, add = [], Aggregator.add
    real = {"privacy.simulate_crypto": False, "privacy.key_bits": 1024, "scoring.baselines": ["stations"]}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Aggregator, "add", lambda self, sealed: inbox.append((self, sealed)) or add(self, sealed))
        simulation = played(small(SWARMS | real))
    return simulation, inbox


def test_the_server_gets_nothing_from_a_drone_but_ciphertexts(run):
    simulation, inbox = run
    drones = simulation.devices.uav_ids
    assert simulation.logbook.written(drones).all()
    assert not simulation.logbook.queue.sent[drones].any()
    assert set(simulation.readings()["kind"]) == {"station"}
    assert len(inbox) == 2 * simulation.learning["map"]["rounds"]
    for aggregator, sealed in inbox:
        assert (sealed.weights == 1).all()
        assert {len(row) for row in sealed.payload} == {aggregator.channel.packing.plaintexts}
        assert min(part.bit_length() for row in sealed.payload for part in row) > 2000


def test_a_drone_hears_its_own_swarm_and_no_other(run):
    heard = [set(run[0].knowledge.readings(row).query("kind == 'uav'")["device"]) for row in range(4)]
    assert heard == [{"uav-0", "uav-1"}] * 2 + [{"uav-2", "uav-3"}] * 2


def test_the_results_hold_the_map_its_rounds_and_what_they_reveal(run):
    results = run[0].finish()
    scores, rounds = results.summary.map, results.rounds
    assert scores.rmse < 0.8 * scores.baselines["stations"]
    assert rounds["rmse"].count() > 2
    assert rounds["rmse"].iloc[-1] == scores.rmse < rounds["rmse"].iloc[0]
    assert (rounds[["bytes", "joules"]] > 0).all(axis=None)
    assert results.readings.query("kind == 'uav'")["delivered_s"].isna().all()
    assert results.summary.coverage.volume > 0.05
    assert any("only two swarms" in sentence for sentence in results.summary.privacy.not_protected)
    assert "Error against joules" in report_html(results)


def test_a_lost_drone_is_replaced_by_its_mate_and_a_silent_swarm_stops_the_rounds(small):
    lost = played(small(SWARMS | {"faults": [{"kind": "drone", "target": "uav-0", "at_min": 13}]}))
    assert lost.learning["map"]["applied"] >= lost.learning["map"]["rounds"] - 1
    assert "pm25" in lost.tasks["map"].maps[900].sums
    faults = [{"kind": "drone", "target": f"uav-{row}", "at_min": 5} for row in (0, 1)]
    alone = played(small(SWARMS | {"faults": faults}))
    assert alone.learning["map"]["rounds"] == 0
    assert np.isfinite((results := alone.finish()).summary.map.rmse)
    assert "No round could be held" in report_html(results)


def test_masks_carry_the_sums_too_and_a_slow_link_leaves_only_a_draft(small):
    masked = played(small(SWARMS | {"privacy.encryption": "masks", "privacy.simulate_crypto": False}))
    assert masked.learning["map"]["finished_s"] <= 900
    assert masked.tasks["map"].maps[900].sums["pm25"].cells is not None
    slow = played(small(SWARMS | {"radio": {"uplink": "lora"}})).learning["map"]
    assert slow["finished_s"] is None
    assert slow["applied"] < masked.learning["map"]["applied"] / 2


@pytest.mark.parametrize(("change", "words"), [({"uavs.count": 1}, "hides nothing"), ({"map.method": "idw"}, "plume")])
def test_what_cannot_be_federated_is_refused(small, change, words):
    with pytest.raises(InputError, match=words):
        small(SWARMS | change)
