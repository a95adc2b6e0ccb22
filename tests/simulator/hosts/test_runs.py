"""Whole runs on a local Ray: where agents are hosted, and whether encryption is real, changes no result."""

import os
import signal

import numpy as np
import psutil
import pytest

from airswarm.environment.truth.world import build_world
from airswarm.simulator.model import Simulation
from airswarm.simulator.run import simulate

REAL = {"privacy.simulate_crypto": False, "privacy.key_bits": 1024}


def without(summary, *keys):
    return {key: value for key, value in summary.items() if key not in keys}


@pytest.fixture(scope="module")
def in_one_process(small):
    results = simulate(small(REAL), actors=0)
    assert all(task["applied"] for task in results.summary["learning"].values())
    return results


def test_actors_change_nothing_and_leave_nothing(small, in_one_process):
    def state():
        return dict(os.environ), signal.getsignal(signal.SIGTERM), set(psutil.Process().children(recursive=True))

    before = state()
    results = simulate(small(REAL), actors=2)
    assert state() == before
    assert results.summary["timing"]["actors"] == 2
    assert without(results.summary, "timing") == without(in_one_process.summary, "timing")
    assert results.field.equals(in_one_process.field)


def test_simulated_encryption_gives_the_same_results_and_says_so(small, in_one_process):
    real, simulated = in_one_process.summary, simulate(small({**REAL, "privacy.simulate_crypto": True})).summary
    assert without(simulated, "timing", "privacy") == without(real, "timing", "privacy")
    assert (real["privacy"]["simulated_crypto"], simulated["privacy"]["simulated_crypto"]) == (False, True)


def test_nine_agents_get_nine_actors_and_the_same_weights(small):
    scenario = small({"phones.count": 5, "stations.count": 2, "uavs.count": 2})
    world, workers, weights = build_world(scenario, scenario.seed), set(), []

    def count_workers(stage, share):
        if share == 1:
            workers.update(child for child in psutil.Process().children(True) if child.name().startswith("ray::Worker"))

    for actors in (0, "per-agent"):
        simulation = Simulation(scenario, world, actors)
        simulation.play(count_workers)
        federation = simulation.tasks["pollutants"].rounds.federation
        assert any(outcome.applied for outcome in federation.history)
        weights.append(federation.weights)
    assert len(workers) == simulation.hosts.usage()["actors"] == 9
    np.testing.assert_allclose(*weights, atol=1e-5, rtol=0)
