"""One host: the logs of some blocks of agents, and the running of a job on them."""

import traceback
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from airswarm.errors import InputError
from airswarm.learning.federation.task import Records
from airswarm.learning.threads import one_thread

Job = Callable[[Records, np.ndarray], Any]
"""Given a block's records and the ids that are to work. It may be run twice, so it must keep no state."""


class AgentError(RuntimeError):
    """An agent's own code raised an exception."""


class Entry(NamedTuple):
    """Records for one block's log."""

    block: int
    records: Records
    keep: int | None


@dataclass(frozen=True)
class Failure:
    """An exception as text, since a user's own class may not survive the way back from an actor."""

    devices: list[int]
    message: str
    trace: str
    bad_input: bool


class Host:
    def __init__(self) -> None:
        self.logs: dict[str, dict[int, Records]] = {}

    def store(self, topic: str, entries: list[Entry], replace: bool = False) -> None:
        logs = self.logs.setdefault(topic, {})
        for block, records, keep in entries:
            log = join([records] if replace or block not in logs else [logs[block], records])
            log = log if keep is None else _newest(log, keep)
            for column in log.values():
                column.flags.writeable = False  # a job that wrote here would be undone by a rebuild
            logs[block] = log

    def work(self, topic: str, job: Job, shares: list[tuple[int, np.ndarray]]) -> list[Any] | Failure:
        """The job's result for each (block, ids) of `shares`."""
        results = []
        with one_thread():
            for block, devices in shares:
                log = self.logs[topic][block]
                try:
                    results.append(job(dict(log), devices))
                except Exception as error:
                    return _blame(job, log, devices, error)
        return results


def join(parts: list[Records]) -> Records:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def _newest(log: Records, keep: int) -> Records:
    """The last `keep` rows of each device, in their order."""
    order = np.argsort(log["device"], kind="stable")
    ranked = log["device"][order]
    later = np.searchsorted(ranked, ranked, side="right") - np.arange(len(order))
    rows = np.sort(order[later <= keep])
    return log if len(rows) == len(order) else {name: column[rows] for name, column in log.items()}


def _blame(job: Job, log: Records, devices: np.ndarray, error: Exception) -> Failure:
    """Narrow a block's failure down to one agent, by running the job on halves."""
    for half in np.array_split(devices, 2) if len(devices) > 1 else ():
        try:
            job(dict(log), half)
        except Exception as again:
            return _blame(job, log, half, again)
    bad_input = isinstance(error, InputError)
    message = str(error) if bad_input else f"{type(error).__name__}: {error}"
    return Failure(devices.tolist(), message, "".join(traceback.format_exception(error, chain=False)), bad_input)
