"""A random stream for each device of a crowd."""

from collections.abc import Iterator
from hashlib import blake2b

import numpy as np

from airswarm.streams import stream


def device_streams(devices: np.ndarray, seed: int, *names: str | int) -> Iterator[np.random.Generator]:
    """Each device's own generator in turn, whichever others are beside it. Each lasts until the next is asked for.

    One generator is moved from state to state, at a tenth of the cost of making a new one.
    """
    generator = stream(seed, *names)
    key = generator.bytes(16)
    state = dict(generator.bit_generator.state)
    for device in devices.tolist():
        state["state"]["state"] = int.from_bytes(blake2b(key + device.to_bytes(8, signed=True)).digest()[:16])
        generator.bit_generator.state = state
        yield generator
