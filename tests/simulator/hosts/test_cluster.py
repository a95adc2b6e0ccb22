"""Hosts on a two-node cluster. The last test kills the second node."""

import importlib
import os
import signal
import sys
from contextlib import suppress

import numpy as np
import pytest

from airswarm.errors import InputError
from airswarm.learning.federation.mlp import Mlp
from airswarm.learning.federation.rounds import Federation
from airswarm.learning.federation.settings import TaskSettings
from airswarm.learning.federation.supervised import Supervised
from airswarm.learning.privacy.settings import PrivacySettings
from airswarm.simulator.hosts import AgentError, Hosts, hosts
from airswarm.simulator.hosts.cluster import ray_session
from airswarm.simulator.run import simulate

DEVICES = np.arange(12)
BLOCKS = np.split(DEVICES, [1, 2, 7])


def train(crowd, disturb=lambda round, job: job):
    """Five private rounds, with new records before each and a different few devices left out."""
    settings = TaskSettings(rounds=5, batch=4)
    task = Supervised(Mlp((3, 4, 1)), settings, 0)
    federation = Federation(task, DEVICES, settings, PrivacySettings(key_bits=1024, min_cohort=0.4), 0)
    rng = np.random.default_rng(0)
    for round in range(5):
        x = rng.normal(size=(60, 3)).astype("f4")
        crowd.feed("air", {"device": rng.integers(0, 12, 60), "x": x, "y": x[:, :1]}, keep=12)
        invited = federation.invite(round, DEVICES > 6 if round == 1 else None)  # one actor sits round 1 out
        job = disturb(round, federation.job(round))
        assert federation.close(round, crowd.map("air", job, invited, f"round {round}")).applied
    return federation.weights.tolist()


@pytest.fixture(scope="module")
def in_one_process():
    with Hosts(BLOCKS) as crowd:
        return train(crowd)


def test_a_wrong_token_is_named(cluster, monkeypatch):
    monkeypatch.setenv("RAY_AUTH_TOKEN", "0" * 64)
    with pytest.raises(InputError, match="RAY_AUTH_TOKEN"), ray_session(cluster.address):
        pass


def test_a_node_with_another_version_is_named(cluster, monkeypatch):
    monkeypatch.setattr("airswarm.simulator.hosts.actors.__version__", "0.0.0")
    with Hosts(BLOCKS, 1, cluster.address) as crowd, pytest.raises(InputError, match="one version on all nodes"):
        train(crowd)


def test_a_users_module_is_shipped_and_its_failures_name_the_agent(cluster, tmp_path, monkeypatch):
    (tmp_path / "own_job.py").write_text(
        "import os\n"
        "class Odd(Exception):\n"
        "    def __init__(self, *, device): super().__init__(f'device {device}')\n"
        "def where(records, devices): return __file__\n"
        "def fail(records, devices):\n"
        "    if 9 in devices: raise Odd(device=9)\n"
        "def crash(records, devices): os._exit(1)\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    with Hosts(BLOCKS, 1, cluster.address, names="phone-{}".format) as crowd:
        own_job = importlib.import_module("own_job")
        crowd.feed("air", {"device": DEVICES})
        assert not any(file.startswith(str(tmp_path)) for file in crowd.map("air", own_job.where, DEVICES, "round 1"))
        with pytest.raises(AgentError, match="phone-9 failed in round 2: Odd: device 9"):
            crowd.map("air", own_job.fail, DEVICES, "round 2")
        with pytest.raises(AgentError, match="phone-1 failed in round 3: its process ended 3 times"):
            crowd.map("air", own_job.crash, DEVICES[1:2], "round 3")
    del sys.modules["own_job"]


def test_a_whole_run_on_two_nodes_equals_one_process(cluster, small):
    spread, alone = simulate(small(), "auto", cluster.address).summary, simulate(small(), 0).summary
    assert (spread["timing"]["actors"], spread["timing"]["nodes"]) == (2, 2)
    assert {**spread, "timing": None} == {**alone, "timing": None}


def test_two_nodes_equal_one_process_though_an_actor_and_then_a_node_are_killed(cluster, in_one_process, monkeypatch):
    (raylet,) = [child.pid for child in cluster.second.children() if child.name() == "raylet"]
    usage = []

    def disturb(round, job):
        usage.append(crowd.usage())
        monkeypatch.setattr(hosts, "PENDING_BYTES", 0 if round == 3 else 1e9)  # round 4's records go the other way
        on_head, on_second = ([child.pid for child in node.children(True)] for node in (cluster.head, cluster.second))

        def deadly(records, devices):
            result = job(records, devices)
            if round == 2 and os.getpid() in on_head:
                os.kill(os.getpid(), signal.SIGKILL)
            if round == 3 and os.getpid() in on_second:
                with suppress(ProcessLookupError):
                    os.kill(raylet, signal.SIGKILL)
                os.kill(os.getpid(), signal.SIGKILL)
            return result

        return deadly

    with Hosts(BLOCKS, 2, cluster.address) as crowd:
        assert train(crowd, disturb) == in_one_process
    assert usage[1] == {"actors": 2, "nodes": 2, "rebuilt": 0}
    assert [seen["rebuilt"] for seen in usage[2:]] == [0, 1, 3]  # the first went to the second node, and died with it
