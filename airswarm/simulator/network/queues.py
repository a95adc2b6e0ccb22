"""Bytes that wait for airtime, and how it is shared out."""

import numpy as np


class Queue:
    """Bytes that wait at each device, or for it if `inbound`. They wait for as long as it has no route.

    With `via` (devices,), each talks to that device over a direct link, and not to the server.
    """

    def __init__(self, devices: int, inbound: bool = False, via: np.ndarray | None = None) -> None:
        self.inbound, self.via = inbound, via
        self.waiting = np.zeros(devices)
        self.sent = np.zeros(devices)
        self.joules = 0.0
        """Spent on it by all radios."""

    def drain(self, ids: np.ndarray, allowed: np.ndarray) -> np.ndarray:
        """Send up to `allowed` bytes for each of `ids`, and return how many went."""
        # The slack keeps rounding from leaving a sliver of a message behind.
        moved = np.where(allowed + 1e-6 >= self.waiting[ids], self.waiting[ids], allowed)
        self.waiting[ids] -= moved
        self.sent[ids] += moved
        return moved


def fair_shares(wanted: np.ndarray, available: float) -> np.ndarray:
    """Max-min fairness: nobody gets more than they want, and the rest get equal shares."""
    if wanted.sum() <= available:
        return wanted
    ranked = np.sort(wanted)
    served = np.cumsum(ranked) - ranked
    return np.minimum(wanted, ((available - served) / np.arange(len(ranked), 0, -1)).max())
