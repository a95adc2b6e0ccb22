"""Federated analytics: a sum of what each device works out from its own records, with no model to train."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from airswarm.learning.federation.task import Records, Updates, rows_by_device


@dataclass(frozen=True)
class Statistic:
    """`function` turns one device's records into `size` values, whose norm is cut to `clip`.

    A device with no records sends zeros. The function goes to the hosts, so it must pickle.
    """

    function: Callable[[Records], ArrayLike]
    size: int
    clip: float

    def initial(self) -> np.ndarray:
        return np.zeros(self.size, np.float32)

    def train(self, weights: np.ndarray, records: Records, devices: np.ndarray, round: int) -> Updates:
        rows, counts = rows_by_device(records["device"], devices)
        vectors = np.zeros((len(devices), self.size), np.float32)
        for device in np.flatnonzero(counts):
            own = rows[device, : counts[device]]
            vectors[device] = self.function({name: column[own] for name, column in records.items()})
        return Updates(vectors, counts, counts * self.size)
