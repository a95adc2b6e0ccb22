"""A model, a loss and a local optimiser of your own. docs/federated-learning.md runs them."""

import torch
from torch import nn


class Gated(nn.Module):
    """Any torch module from (n, inputs) to (n, outputs)."""

    def __init__(self, inputs, outputs, width=8):
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(inputs, 2 * width), nn.GLU(), nn.Linear(width, outputs))

    def forward(self, x):
        return self.layers(x)


def pinball(predicted, target):
    """The quantile loss at 0.6, for a forecast that would rather be too high than too low."""
    return torch.maximum(0.6 * (target - predicted), 0.4 * (predicted - target)).mean()


class NormalisedSGD(torch.optim.SGD):
    """Each device has an optimiser of its own, so this norm is of one device's gradient."""

    def step(self, closure):
        closure()
        nn.utils.clip_grad_norm_(self.param_groups[0]["params"], 1.0)
        super().step()
