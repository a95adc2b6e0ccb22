"""Named random streams: what one purpose or agent draws never shifts what another gets."""

from hashlib import blake2b

import numpy as np


def stream(seed: int, *names: str | int) -> np.random.Generator:
    """The generator for `names` under `seed`, such as `stream(1, "sensor", "uav-3")`; equal in every process."""
    label = "\x1f".join(map(str, (seed, *names)))
    return np.random.default_rng(int.from_bytes(blake2b(label.encode(), digest_size=16).digest()))
