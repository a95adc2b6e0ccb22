"""Local training of many devices at once, on stacked weights with batched matrix products."""

import numpy as np
import torch
from torch import Tensor

from airswarm.learning.federation.autograd import Trainer
from airswarm.learning.federation.losses import squared_error
from airswarm.learning.federation.mlp import Mlp, split
from airswarm.learning.federation.models import Model
from airswarm.learning.federation.settings import TaskSettings
from airswarm.learning.privacy.draws import device_streams

STACKED_WEIGHTS = 1 << 20  # trained together: enough to spread torch's cost per call, few enough to stay in cache


def train_stacked(
    model: Model,
    weights: np.ndarray,
    x: np.ndarray,
    y: np.ndarray,
    counts: np.ndarray,
    settings: TaskSettings,
    seed: int,
    devices: np.ndarray,
    round: int,
) -> np.ndarray:
    """New weights (k, size) after each device's own minibatch training from `weights` (size,) or (k, size).

    Device i has the first `counts[i]` samples of `x` (k, m, ...) and `y` (k, m, ...), and shuffles them by its own
    stream, so its result does not depend on the others. The built-in losses leave out a NaN in `y`.
    """
    trained = np.array(np.broadcast_to(weights, (len(devices), model.size)), np.float32, order="C")
    by_count = np.argsort(-counts, kind="stable")  # so those with samples left are always the first rows of a stack
    height, groups = max(1, STACKED_WEIGHTS // model.size), [by_count]
    trainer = None if _by_hand(model, y, settings) else Trainer(model, settings)
    if trainer:  # an optimiser steps a whole stack, so its devices must all have as many batches
        batches = -(-counts[by_count] // settings.batch)
        groups = [by_count[batches == number] for number in np.unique(batches[batches > 0])]
    for rows in (group[start : start + height] for group in groups for start in range(0, len(group), height)):
        orders = np.zeros((settings.epochs, len(rows), counts[rows[0]]), np.intp)
        for row, generator in enumerate(device_streams(devices[rows], seed, "shuffle", round)):
            count = counts[rows[row]]
            for order in orders:
                order[row, :count] = generator.permutation(count)
        parts = [torch.from_numpy(part[rows]) for part in split(trained, model.shapes)]
        epochs = ([_tensor(data[rows[:, None], order]) for data in (x, y)] for order in orders)
        if trainer:
            parts = trainer.train(parts, list(epochs), counts[rows])
        else:
            # torch keeps a layer's matrix as (out, in), and its bias flat.
            layers = (
                parts if isinstance(model, Mlp) else [part.mT if part.ndim == 3 else part[:, None] for part in parts]
            )
            anchors = [part.clone() for part in layers] if settings.proximal else []
            for inputs, targets in epochs:
                _epoch(layers, anchors, inputs.float(), targets.float(), counts[rows], settings)
        for target, part in zip(split(trained, model.shapes), parts, strict=True):
            target[rows] = part.numpy()
    return trained


def _by_hand(model: Model, y: np.ndarray, settings: TaskSettings) -> bool:
    """Whether this is a dense network's plain SGD on squared errors, which `_descend_mlp` does without autograd."""
    plain = (settings.loss, settings.optimiser, settings.optimiser_options) == ("mse", "sgd", {})
    if isinstance(model, Mlp):
        return plain
    fitting = model.loss is squared_error and y.shape[2:] == model.shapes[-1]
    return plain and fitting and not torch.cuda.is_available() and model.dense


def _tensor(data: np.ndarray) -> Tensor:
    return torch.from_numpy(data.astype(np.float32, copy=False) if data.dtype.kind == "f" else data)


def _epoch(
    parts: list[Tensor], anchors: list[Tensor], x: Tensor, y: Tensor, counts: np.ndarray, settings: TaskSettings
) -> None:
    """One pass, in place, over shuffled samples whose `counts` (k,) fall. FedProx pulls `parts` towards `anchors`."""
    gaps, pull = bool(y.isnan().any()), settings.learning_rate * settings.proximal
    for start in range(0, counts[0], settings.batch):
        in_batch = np.minimum(counts[counts > start] - start, settings.batch)[:, None]
        rates = (np.arange(in_batch[0, 0]) < in_batch) * (settings.learning_rate / in_batch)
        active, batch = len(in_batch), slice(start, start + settings.batch)
        training = parts if active == len(counts) else [part[:active] for part in parts]
        _descend_mlp(training, x[:active, batch], y[:active, batch], torch.from_numpy(rates).float(), 1 - pull, gaps)
        for part, anchor in zip(training, anchors, strict=False):
            part.add_(anchor[:active], alpha=pull)


def _descend_mlp(parts: list[Tensor], x: Tensor, y: Tensor, rates: Tensor, decay: float, gaps: bool) -> None:
    """Set each of k models to `decay` times itself, less the gradient of its squared errors times `rates` (k, m).

    Backpropagation by hand lets one product both form a layer's gradient and apply it.
    """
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
