"""Secure aggregation behind one interface: what each phase of a scheme costs a device, and how the sum is formed."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from airswarm.errors import InputError
from airswarm.learning.privacy.aggregator import Aggregator
from airswarm.learning.privacy.channel import Channel, Sealed, Total
from airswarm.learning.privacy.settings import SCHEMES
from airswarm.plugins import load_plugin


class Phase(NamedTuple):
    """For one device: a message from the server, some work, and an answer."""

    name: str
    """The phase named `update` also carries the model and the training, whose costs are added to it."""
    down_bytes: int = 0
    macs: int = 0
    up_bytes: int = 0


class SecureAggregation:
    """A way to add the devices' updates. Subclass it, and name the class as `privacy.encryption`."""

    def __init__(self, channel: Channel) -> None:
        self.channel = channel

    def phases(self, devices: int) -> list[Phase]:
        """Of a round that invites so many `devices`. Only those who answered one phase are asked to the next."""
        return [Phase("update", up_bytes=self.channel.bytes_up)]

    def add(self, inputs: Mapping[int, np.ndarray], answered: Sequence[np.ndarray], round: int) -> np.ndarray | None:
        """The sum of `inputs`, or None if it cannot be had. It plays both the devices and the server.

        `inputs` are whole numbers (size,) by the id of each device whose update arrived, and their sum is under
        2 ** channel.packing.slot_bits. `answered` holds the ids that completed each phase.
        """
        raise NotImplementedError

    def total(self, batches: Sequence[Sealed], answered: Sequence[np.ndarray], round: int) -> Total | None:
        """The sum of the updates that arrived, for the key holder."""
        inputs = {
            int(device): np.asarray(codes, np.int64) * weight
            for sealed in batches
            for device, codes, weight in zip(sealed.devices, sealed.payload, sealed.weights, strict=True)
        }
        if (codes := self.add(inputs, answered, round)) is None:
            return None
        weight = sum(int(sealed.weights.sum()) for sealed in batches)
        return Total(self.channel.name, round, len(inputs), weight, np.asarray(codes).astype(np.int64))


class RunningSum(SecureAggregation):
    """One message from each device, added as it comes: Paillier ciphertexts, or plain codes."""

    def total(self, batches: Sequence[Sealed], answered: Sequence[np.ndarray], round: int) -> Total:
        aggregator = Aggregator(self.channel)
        for sealed in batches:
            aggregator.add(sealed)
        return aggregator.total()


def scheme_of(channel: Channel) -> SecureAggregation:
    name = channel.privacy.encryption
    kind = load_plugin(name, SCHEMES)
    if not (isinstance(kind, type) and issubclass(kind, SecureAggregation)):
        raise InputError(f"privacy.encryption: '{name}' must be a subclass of airswarm.SecureAggregation.")
    scheme = kind(channel)
    if [phase.name for phase in scheme.phases(channel.cohort)].count("update") != 1:
        raise InputError(f"privacy.encryption: exactly one of the phases of '{name}' must be named 'update'.")
    return scheme
