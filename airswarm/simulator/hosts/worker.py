"""What runs inside a Ray actor."""

import pickle
from typing import Any

import numpy as np

from airswarm import __version__
from airswarm.errors import InputError
from airswarm.simulator.hosts.host import Entry, Failure, Host


class Worker:
    def __init__(self, version: str) -> None:
        if version != __version__:
            raise InputError(f"a node has airswarm {__version__}, not {version}. Install one version on all nodes.")
        self.host = Host()

    def work(
        self, topic: str, entries: list[Entry], whole: bool, job: bytes, shares: list[tuple[int, np.ndarray]]
    ) -> tuple[list[Any] | Failure, str]:
        """Store `entries`, `whole` logs or their newest records. Returns the pickled `job`'s outcome and the node."""
        import ray

        self.host.store(topic, entries, replace=whole)
        return self.host.work(topic, pickle.loads(job), shares), ray.get_runtime_context().get_node_id()
