"""The server's side of buffered asynchronous rounds (FedBuff; Nguyen et al. 2022): stale updates count less."""

import math
from collections.abc import Sequence

import numpy as np

from airswarm.learning.privacy.channel import Channel, Sealed


class Buffer:
    """Holds each device's latest sealed update until a later round takes it."""

    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._sent: dict[int, tuple[Sealed, int]] = {}

    def put(self, batches: Sequence[Sealed], version: int) -> None:
        """Updates of the model as it was after `version` steps."""
        for sealed in batches:
            for row, device in enumerate(sealed.devices.tolist()):
                own = sealed._replace(devices=sealed.devices[[row]], payload=sealed.payload[row : row + 1])
                self._sent[device] = own, version

    def take(self, devices: np.ndarray, version: int, round: int) -> list[Sealed]:
        """Their updates as part of `round`, each weighted by 1 / √(1 + staleness) in steps of 1 / `channel.levels`."""
        key, taken = self._channel.key, []
        for sealed, then in map(self._sent.pop, devices.tolist()):
            weight = max(1, math.floor(self._channel.levels / math.sqrt(1 + version - then) + 0.5))
            payload = sealed.payload if key is None else [key.multiply(sealed.payload[0], weight)]
            taken.append(sealed._replace(round=round, weights=np.array([weight]), payload=payload))
        return taken
