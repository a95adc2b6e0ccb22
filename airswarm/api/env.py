"""A scenario as an environment for reinforcement learning."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from airswarm.scenarios.loader import load_scenario
from airswarm.scenarios.schema import Scenario
from airswarm.simulator.parallel_env import STEERED, Score, SwarmEnv


def env(
    scenario: str | Path | Mapping[str, Any] | Scenario,
    changes: Mapping[str, Any] | Sequence[str] = (),
    *,
    step_s: float = 30,
    reward: str | Score = "coverage",
) -> SwarmEnv:
    """A PettingZoo `ParallelEnv` in which a policy sets each drone's course every `step_s`, in place of `uavs.planner`.

    The reward is the rise in `coverage`, in the accuracy of the `map`, or in your own function of the simulation.
    """
    return SwarmEnv(load_scenario(load_scenario(scenario, changes), {"uavs.planner": STEERED}), step_s, reward)
