"""Model poisoning: simulated devices that send something else than the update that they trained."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from airswarm.learning.privacy.draws import device_streams

ATTACKS = {
    "flip": "airswarm.learning.federation.poisoning:flip",
    "noise": "airswarm.learning.federation.poisoning:noise",
}


def flip(update: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return -update


def noise(update: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Gaussian, and on average as long as the true update."""
    return rng.normal(0, np.sqrt(np.mean(np.square(update))), len(update))


@dataclass(frozen=True, eq=False)
class Poisoning:
    """The `devices` send `scale` times `attack(update, rng)`. It is clipped, noised and sealed like any other."""

    devices: np.ndarray
    attack: Callable[[np.ndarray, np.random.Generator], np.ndarray]
    scale: float
    seed: int

    def __call__(self, deltas: np.ndarray, devices: np.ndarray, round: int) -> np.ndarray:
        """What `devices` (k,) send in place of their `deltas` (k, size)."""
        rows, deltas = np.flatnonzero(np.isin(devices, self.devices)), np.array(deltas)
        with np.errstate(over="ignore", invalid="ignore"):
            for row, rng in zip(rows, device_streams(devices[rows], self.seed, "poison", round), strict=True):
                deltas[row] = self.scale * np.asarray(self.attack(deltas[row], rng))
        return deltas
