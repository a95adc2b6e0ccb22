"""Local training of many devices at once, on stacked weights with batched matrix products."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor

from airswarm.learning.federation.mlp import Mlp, split
from airswarm.learning.federation.settings import TaskSettings
from airswarm.learning.privacy.draws import device_streams

if TYPE_CHECKING:
    from airswarm.learning.federation.module import TorchModel

STACKED_WEIGHTS = 1 << 20  # trained together: enough to spread torch's cost per call, few enough to stay in cache


def train_stacked(
    model: "Mlp | TorchModel",
    weights: np.ndarray,
    x: np.ndarray,
    y: np.ndarray,
    counts: np.ndarray,
    settings: TaskSettings,
    seed: int,
    devices: np.ndarray,
    round: int,
) -> np.ndarray:
    """New weights (k, size) after each device's own minibatch SGD from `weights` (size,) or (k, size).

    Device i has the first `counts[i]` samples of `x` (k, m, ...) and `y` (k, m, ...), and shuffles them by its own
    stream, so its result does not depend on the others. An `Mlp` minimises the mean squared error; a NaN in `y` is
    left out of it.
    """
    trained = np.empty((len(devices), model.size), np.float32)
    weights = np.broadcast_to(np.asarray(weights, np.float32), trained.shape)
    by_count = np.argsort(-counts, kind="stable")  # so those with samples left are always the first rows of a stack
    height = max(1, STACKED_WEIGHTS // model.size)
    for rows in (by_count[start : start + height] for start in range(0, len(devices), height)):
        orders = np.zeros((settings.epochs, len(rows), counts[rows[0]]), np.intp)
        for row, generator in enumerate(device_streams(devices[rows], seed, "shuffle", round)):
            count = counts[rows[row]]
            for order in orders:
                order[row, :count] = generator.permutation(count)
        parts = [torch.from_numpy(part[rows]) for part in split(weights, model.shapes)]
        anchors = [part.clone() for part in parts] if settings.proximal else []
        for order in orders:
            inputs, targets = (torch.from_numpy(data[rows[:, None], order]).float() for data in (x, y))
            _epoch(model, parts, anchors, inputs, targets, counts[rows], settings)
        for target, part in zip(split(trained, model.shapes), parts, strict=True):
            target[rows] = part.numpy()
    return trained


def _epoch(
    model: "Mlp | TorchModel",
    parts: list[Tensor],
    anchors: list[Tensor],
    x: Tensor,
    y: Tensor,
    counts: np.ndarray,
    settings: TaskSettings,
) -> None:
    """One pass, in place, over shuffled samples whose `counts` (k,) fall. FedProx pulls `parts` towards `anchors`."""
    descend = partial(_descend_mlp, gaps=bool(y.isnan().any())) if isinstance(model, Mlp) else model.descend
    pull = settings.learning_rate * settings.proximal
    for start in range(0, counts[0], settings.batch):
        in_batch = np.minimum(counts[counts > start] - start, settings.batch)[:, None]
        rates = (np.arange(in_batch[0, 0]) < in_batch) * (settings.learning_rate / in_batch)
        active, batch = len(in_batch), slice(start, start + settings.batch)
        training = parts if active == len(counts) else [part[:active] for part in parts]
        descend(training, x[:active, batch], y[:active, batch], torch.from_numpy(rates).float(), 1 - pull)
        for part, anchor in zip(training, anchors, strict=False):
            part.add_(anchor[:active], alpha=pull)


def _descend_mlp(parts: list[Tensor], x: Tensor, y: Tensor, rates: Tensor, decay: float, gaps: bool) -> None:
    """`TorchModel.descend` by hand, which lets one product both form a layer's gradient and apply it."""
    matrices, biases = parts[::2], parts[1::2]
    inputs = [x]
    for matrix, bias in zip(matrices[:-1], biases[:-1], strict=True):
        inputs.append(torch.baddbmm(bias, inputs[-1], matrix).relu_())
    error = torch.baddbmm(biases[-1], inputs[-1], matrices[-1]).sub_(y)
    if gaps:
        error.masked_fill_(y.isnan(), 0.0)
    error *= rates[:, :, None] * (2 / y.shape[2])
    for layer in reversed(range(len(matrices))):
        here = error
        if layer:
            error = torch.ops.aten.threshold_backward(torch.bmm(here, matrices[layer].mT), inputs[layer], 0.0)
        matrices[layer].baddbmm_(inputs[layer].mT, here, beta=decay, alpha=-1)
        (biases[layer] if decay == 1 else biases[layer].mul_(decay)).sub_(here.sum(1, keepdim=True))
