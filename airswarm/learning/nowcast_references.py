"""What the federated `pollutants` model is compared with: the same network trained alone, and on pooled data.

These are jobs for the hosts, which import this module and so are spared the simulator's libraries.
"""

from dataclasses import dataclass

import numpy as np

from airswarm.learning.federation.supervised import Supervised
from airswarm.learning.federation.task import Records
from airswarm.learning.nowcast import Examples, Nowcast

ALONE_EPOCHS, POOLED_EPOCHS = 20, 10


@dataclass(frozen=True)
class Examine:
    """A block's earlier and later examples, and the later errors of the models that its devices trained alone."""

    task: Nowcast
    test_from_step: float

    def __call__(self, records: Records, devices: np.ndarray) -> tuple[Examples, Examples, np.ndarray]:
        task, examples = self.task, self.task.examples(records, devices)
        train = examples.where(examples.step + task.horizon_steps <= self.test_from_step)
        test = examples.where(examples.step >= self.test_from_step)
        errors = np.zeros_like(test.change)
        if task.settings.references:
            alone = _train(task, train, devices, epochs=ALONE_EPOCHS, learning_rate=0.05)
            for device, weights in zip(devices, alone, strict=True):
                errors[test.device == device] = task.errors(weights, test.where(test.device == device))
        return train, test, errors


@dataclass(frozen=True)
class TrainPooled:
    """Everyone's examples on one device. A job only so that torch stays out of the simulator's process."""

    task: Nowcast
    examples: Examples

    def __call__(self, records: Records, devices: np.ndarray) -> np.ndarray:
        pooled = self.examples._replace(device=np.zeros_like(self.examples.device))
        return _train(self.task, pooled, np.zeros(1, int), epochs=POOLED_EPOCHS, batch=128, learning_rate=0.1)[0]


def _train(task: Nowcast, examples: Examples, devices: np.ndarray, **changes: float) -> np.ndarray:
    """(devices, size) weights after training from the start by plain SGD, which the given learning rates are for."""
    plain = {"algorithm": "fedavg", "optimiser": "sgd", "optimiser_options": {}}
    settings = task.settings.model_copy(update=plain | changes)
    return (
        task.initial()
        + Supervised(task.model, settings, task.seed).train(task.initial(), examples.records(), devices, 0).deltas
    )
