"""What a federated task is, and the form in which devices keep their data."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple, Protocol

import numpy as np

Records = dict[str, np.ndarray]
"""Columns of equal length, one row per record. The column `device` holds the owner's integer id."""


class Updates(NamedTuple):
    """The outcome of local training on k devices."""

    deltas: np.ndarray
    """(k, size): each device's new weights minus the server's."""
    samples: np.ndarray
    """(k,): how many samples each trained on."""
    macs: np.ndarray
    """(k,): the multiply-accumulates that took, from which simulated time and energy follow."""


class Task(Protocol):
    """A model and the way to train it. It is sent to the hosts, so it must pickle, and it keeps no state."""

    @property
    def size(self) -> int:
        """The number of federated weights."""

    def initial(self) -> np.ndarray:
        """The starting weights, (size,)."""

    def train(self, weights: np.ndarray, records: Records, devices: np.ndarray, round: int) -> Updates:
        """Train each of `devices` (k,) from `weights` on its own rows of `records`, which may hold others' too."""


@dataclass(frozen=True)
class Relabelled:
    """A task that knows its devices by other numbers, such as agencies whose work is each done at one station."""

    task: Task
    labels: Mapping[int, int]
    """By the id of each device."""

    @property
    def size(self) -> int:
        return self.task.size

    def initial(self) -> np.ndarray:
        return self.task.initial()

    def train(self, weights: np.ndarray, records: Records, devices: np.ndarray, round: int) -> Updates:
        owners, labels = (np.array([self.labels[one] for one in ids], int) for ids in (records["device"], devices))
        return self.task.train(weights, records | {"device": owners}, labels, round)


def rows_by_device(owner: np.ndarray, devices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where each of `devices` (k,) occurs in `owner` (n,): row numbers (k, m) in their order, and counts (k,).

    `column[rows]` stacks a column for training. Entries past a device's count repeat row 0 and mean nothing.
    """
    order = np.argsort(owner, kind="stable")
    ranked = owner[order]
    first = np.searchsorted(ranked, devices)
    counts = np.searchsorted(ranked, devices, side="right") - first
    place = np.arange(counts.max(initial=0))
    real = place < counts[:, None]
    return np.where(real, order[np.where(real, first[:, None] + place, 0)], 0), counts


def split_by_block(records: Records, block: np.ndarray, blocks: int) -> list[Records]:
    """The rows of each of `blocks` in their order, given each row's `block` (n,)."""
    order = np.argsort(block, kind="stable")
    edges = np.searchsorted(block[order], np.arange(blocks + 1))
    return [{name: column[order[a:b]] for name, column in records.items()} for a, b in pairwise(edges)]
