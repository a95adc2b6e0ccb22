"""Any torch module as a model that many devices train at once."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
import torch
from torch import Tensor, nn
from torch.func import functional_call, grad, vmap
from torch.utils.flop_counter import FlopCounterMode

from airswarm.errors import InputError
from airswarm.learning.federation.mlp import split

Loss = Callable[[Tensor, Tensor], Tensor]
"""From predictions and targets, both (m, ...), to a loss for each sample (m,)."""


def squared_error(predicted: Tensor, target: Tensor) -> Tensor:
    """The mean over outputs, in which a missing (NaN) target counts as met."""
    error = torch.where(target.isnan(), 0.0, predicted - target.nan_to_num())
    return error.square().reshape(len(error), -1).mean(1)


class TorchModel:
    """Federates the parameters of `module` that require a gradient. `example` is one sample's input.

    The module runs in evaluation mode: batch statistics would leave a device outside the privacy pipeline, and
    dropout would draw on a generator that all devices share.
    """

    def __init__(self, module: nn.Module, example: np.ndarray, loss: Loss = squared_error) -> None:
        self.module = module.eval()
        self.example = example
        self.loss = loss
        trained = {name: part for name, part in module.named_parameters() if part.requires_grad}
        if not trained:
            raise InputError(f"{type(module).__name__} has nothing to train: no parameter requires a gradient.")
        self.names = list(trained)
        self.shapes = [tuple(part.shape) for part in trained.values()]
        self.size = sum(part.numel() for part in trained.values())

    @cached_property
    def macs(self) -> int:
        """Multiply-accumulates to predict one sample."""
        with FlopCounterMode(display=False) as counter:
            self.module(torch.tensor(self.example[None], dtype=torch.float32))
        return counter.get_total_flops() // 2

    def initial(self, rng: np.random.Generator | None = None) -> np.ndarray:
        """The module's own weights."""
        return np.concatenate([self.module.get_parameter(name).detach().numpy().ravel() for name in self.names])

    def predict(self, weights: np.ndarray, x: np.ndarray) -> np.ndarray:
        """Outputs for `x` (m, ...) by one model (size,), or for `x` (k, m, ...) by one for each device (k, size)."""
        parts = [torch.tensor(part, dtype=torch.float32) for part in split(weights, self.shapes)]
        forward = self._forward if weights.ndim == 1 else vmap(self._forward)
        with torch.no_grad():
            return forward(parts, torch.tensor(x, dtype=torch.float32)).numpy()

    def descend(self, parts: list[Tensor], x: Tensor, y: Tensor, rates: Tensor, decay: float) -> None:
        """Set each of k models to `decay` times itself, less the gradient of its losses weighted by `rates` (k, m)."""

        def objective(parts: list[Tensor], x: Tensor, y: Tensor, rates: Tensor) -> Tensor:
            return (self.loss(self._forward(parts, x), y) * rates).sum()

        with torch.no_grad():
            for part, gradient in zip(parts, vmap(grad(objective))(parts, x, y, rates), strict=True):
                (part if decay == 1 else part.mul_(decay)).sub_(gradient)

    def _forward(self, parts: list[Tensor], x: Tensor) -> Tensor:
        return functional_call(self.module, dict(zip(self.names, parts, strict=True)), x)
