"""Dense-MobileNet as a federated task, on records with the columns `inputs` and `pm25`."""

from dataclasses import dataclass

import numpy as np
from torch import nn

from airswarm.learning.federation.supervised import TRAINING_PASSES
from airswarm.learning.federation.task import Records, Updates
from airswarm.learning.vision.networks import HazeNet, multiply_adds
from airswarm.learning.vision.settings import VisionSettings
from airswarm.learning.vision.training import FIELD_LABEL_LOG_SD, fit, one_cycle
from airswarm.learning.vision.weights import get_weights, pretrained, set_weights
from airswarm.streams import stream

HEAD_PACE = 8
"""A step of the head alone moves the answer about this many times less than one of every layer."""


@dataclass(frozen=True, eq=False)
class HazeTask:
    """`inputs` are haze maps or, where only the head is trained, their embeddings."""

    settings: VisionSettings
    start: np.ndarray
    """The whole network's weights before the first round."""
    seed: int

    @property
    def size(self) -> int:
        return len(self.initial())

    def initial(self) -> np.ndarray:
        return get_weights(self.part(pretrained(self.start)))

    def part(self, network: HazeNet) -> nn.Module:
        """What is federated."""
        return network.head if self.settings.train == "head" else network

    def network(self, weights: np.ndarray) -> HazeNet:
        """The whole network, with these federated weights."""
        network = pretrained(self.start)
        set_weights(self.part(network), weights)
        return network

    def train(self, weights: np.ndarray, records: Records, devices: np.ndarray, round: int) -> Updates:
        settings, network = self.settings, self.network(weights)
        part = self.part(network)
        rate = settings.learning_rate * one_cycle((round - 0.5) / settings.rounds)
        rate *= 1 if part is network else HEAD_PACE
        deltas, samples = np.zeros((len(devices), len(weights)), np.float32), np.zeros(len(devices), int)
        for row, device in enumerate(devices):
            own = records["device"] == device
            if not own.any():
                continue
            set_weights(part, weights)
            fit(
                part,
                records["inputs"][own],
                records["pm25"][own],
                stream(self.seed, "vision", int(device), round),
                epochs=settings.epochs,
                learning_rate=rate,
                batch=settings.batch,
                schedule=lambda done: 1.0,
                label_log_sd=FIELD_LABEL_LOG_SD,
                proximal=settings.proximal,
            )
            deltas[row], samples[row] = get_weights(part) - weights, own.sum()
        macs = multiply_adds(network) if part is network else len(weights)
        return Updates(deltas, samples, samples * (settings.epochs * TRAINING_PASSES * macs))
