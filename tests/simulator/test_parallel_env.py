import runpy
from pathlib import Path

import numpy as np
import pytest
from pettingzoo.test import parallel_api_test

import airswarm

ROOT = Path(__file__).parents[2]


def make(changes=(), **options):
    return airswarm.env(ROOT / "examples/learn_to_fly.yaml", {"duration_min": 3, **dict(changes)}, **options)


def fly(env, action, seed=0):
    """Each step's observation of uav-0, and its rewards."""
    seen, rewards = [env.reset(seed=seed)[0]["uav-0"]], []
    while env.agents:
        observations, reward, *_ = env.step(dict.fromkeys(env.agents, action))
        assert all(env.observation_space(name).contains(one) for name, one in observations.items())
        seen.append(observations["uav-0"])
        rewards.append(reward["uav-0"])
    return np.array(seen), np.array(rewards)


def test_it_passes_pettingzoos_own_test_though_a_drone_is_lost():
    parallel_api_test(make({"faults": [{"kind": "drone", "target": "uav-1", "at_min": 1}]}))


def test_a_seed_repeats_and_the_rewards_add_up_to_the_reported_coverage():
    env = make()
    first, again, other = (fly(env, [0.3, -0.5, 0], seed) for seed in (1, 1, 2))
    assert (first[0] == again[0]).all() and (first[0] != other[0]).any()
    assert 0 < other[1].sum() == pytest.approx(env.simulation.finish().summary.coverage.volume)


def test_a_drone_turns_within_the_step():
    env = make({"uavs.count": 1}, step_s=20)
    env.reset()
    for action in ([0, 0, 0], [0, 0, 0], [1, 0, 0], [0, -0.5, 0]):
        before = env.simulation.uavs[0].position
        view = env.step({"uav-0": action})[4]["uav-0"]["view"]
    np.testing.assert_allclose(view.position - before, [0, -10 * view.performance.cruise_m_s, 0], atol=15)


@pytest.mark.parametrize("action", [[9, 9, 9], [0, 0, -1]])
def test_no_action_breaks_the_rules_of_flight(action):
    env = make({"duration_min": 6, "uavs.energy_budget_wh": 60, "uavs.ceiling_m": 80, "tick_s": 10})
    fly(env, action)
    results = env.simulation.finish()
    tracks = results.tracks.query("kind == 'uav'")
    assert tracks["height_m"].max() <= 80 and tracks[["x_m", "y_m"]].abs().max().max() <= 500
    assert results.summary.fleet.lost == 0 and 20 < results.summary.energy_wh.flight <= 60


def test_a_drone_that_is_cut_off_sees_only_its_own_readings():
    env = make({"faults": [{"kind": "radio", "target": "uav-0"}], "uavs.docks": 2})
    env.reset()
    for _ in range(3):
        infos = env.step(dict.fromkeys(env.agents, (1, 0, 0)))[4]
    assert set(infos["uav-0"]["view"].readings["device"]) == {"uav-0"}
    assert set(infos["uav-1"]["view"].readings["device"]) == {"uav-1", "station-0"}


def test_other_rewards():
    assert fly(make(reward=lambda simulation: simulation.t_s), [1, 0, 0])[1].tolist() == [30] * 6
    assert fly(make(reward="map", step_s=60), [1, 0, 0])[1].any()


def test_mistakes_are_named():
    with pytest.raises(airswarm.InputError, match="no UAV to fly"):
        make({"uavs.count": 0})
    env = make()
    with pytest.raises(airswarm.InputError, match="Call reset"):
        env.step({})
    env.reset()
    with pytest.raises(airswarm.InputError, match="three numbers"):
        env.step({"uav-0": [np.nan, 0, 0]})


def test_the_example_runs(monkeypatch, capsys):
    monkeypatch.chdir(ROOT)
    runpy.run_path("examples/learn_to_fly.py")["main"](generations=1, population=4, tests=1)
    assert "of 1 seeds" in capsys.readouterr().out
