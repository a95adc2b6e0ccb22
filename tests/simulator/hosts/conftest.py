import os
import secrets
import subprocess
import sys
from contextlib import ExitStack

import psutil
import pytest

from airswarm.simulator.hosts.cluster import node_environment


class Cluster:
    """Two Ray nodes on loopback, each with its own folder and one CPU. `head` and `second` own their processes."""

    def __init__(self, cleanup):
        self.cleanup = cleanup
        self.token = secrets.token_hex(32)
        self.address = None
        self.head = self.add_node()
        self.second = self.add_node()

    def add_node(self):
        code = f"from airswarm.simulator.hosts.node import serve; serve(1, [], join={self.address!r})"
        environment = {**node_environment(self.token), "PYTHONPATH": os.environ.get("PYTHONPATH", "")}
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        node = self.cleanup.enter_context(
            subprocess.Popen([sys.executable, "-P", "-c", code], env=environment, **pipes)
        )
        self.address = node.stdout.readline().strip()
        assert self.address
        return psutil.Process(node.pid)


@pytest.fixture(scope="module")
def cluster():
    with ExitStack() as cleanup, pytest.MonkeyPatch.context() as patch:
        cluster = Cluster(cleanup)
        patch.setenv("RAY_AUTH_TOKEN", cluster.token)
        yield cluster
