"""How the server turns a round's mean update into the next model."""

from typing import Protocol

import numpy as np

from airswarm.learning.federation.settings import ALGORITHMS, TaskSettings
from airswarm.plugins import load_plugin


class Server(Protocol):
    """Made as `Class(weights, settings)`. It sees the mean update alone, since single ones are encrypted."""

    weights: np.ndarray

    def apply(self, mean_update: np.ndarray) -> None:
        """Replace `weights` (size,) after a round."""


class FedAvg:
    """Add the mean update (McMahan et al. 2017)."""

    def __init__(self, weights: np.ndarray, settings: TaskSettings) -> None:
        self.weights = weights
        self.rate = settings.server_learning_rate or 1.0

    def apply(self, mean_update: np.ndarray) -> None:
        self.weights = (self.weights + self.rate * mean_update).astype(np.float32)


class FedAdam:
    """Adam on the mean update, without bias correction (Reddi et al. 2021, algorithm 2)."""

    BETA_1, BETA_2, TAU = 0.9, 0.99, 1e-3

    def __init__(self, weights: np.ndarray, settings: TaskSettings) -> None:
        self.weights = weights
        self.rate = settings.server_learning_rate or 0.01
        self.first = np.zeros(len(weights))
        self.second = np.full(len(weights), self.TAU**2)

    def apply(self, mean_update: np.ndarray) -> None:
        self.first += (1 - self.BETA_1) * (mean_update - self.first)
        self.second += (1 - self.BETA_2) * (mean_update**2 - self.second)
        self.weights = (self.weights + self.rate * self.first / (np.sqrt(self.second) + self.TAU)).astype(np.float32)


def make_server(settings: TaskSettings, weights: np.ndarray) -> Server:
    return load_plugin(settings.algorithm, ALGORITHMS)(np.array(weights, np.float32), settings)
