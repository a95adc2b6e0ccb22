"""The job that every tool is given: FedAvg of an MLP 16-64-64-4, every client in every round, batch 16, one epoch.

Each run_*.py beside this file takes VARIANT CLIENTS ROUNDS SETTING and prints when each of its rounds ended.
"""

import json
import os
import sys
from functools import cache
from itertools import pairwise

import numpy as np

SIZES, SAMPLES, BATCH, LEARNING_RATE = (16, 64, 64, 4), 64, 16, 0.05
CLIP, NOISE_MULTIPLIER = 0.2, 1.0
VARIANTS = {"equal": "64 samples each", "unequal": "8 to 512 samples", "private": "clipping and noise"}
OTHER_MODELS = {"cnn": "a small CNN", "gru": "a small GRU"}  # in place of the MLP, on 64 samples each
VARIANTS |= OTHER_MODELS
CPUS = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()


def arguments():
    variant, clients, rounds, setting = sys.argv[1:]
    return variant, int(clients), int(rounds), setting


@cache
def make_data(variant, clients):
    """Inputs (n, 16), targets (n, 4), and the row at which each client's samples begin, then n."""
    rng = np.random.default_rng(0)
    counts = np.full(clients, SAMPLES)
    if variant == "unequal":  # log-normal with the same mean
        counts = np.clip(rng.lognormal(np.log(SAMPLES) - 0.8**2 / 2, 0.8, clients), 8, 512).astype(int)
    x = rng.standard_normal((counts.sum(), SIZES[0]), np.float32)
    y = np.tanh(x @ rng.standard_normal((SIZES[0], SIZES[-1]), np.float32) / 4)
    return x, y, np.concatenate([[0], np.cumsum(counts)])


def initial_layers():
    """Matrix (in, out) and bias of each layer in turn, so that all tools start from one model."""
    rng = np.random.default_rng(1)
    layers = [(rng.normal(0, n_in**-0.5, (n_in, n_out)), np.zeros(n_out)) for n_in, n_out in pairwise(SIZES)]
    return [part.astype(np.float32) for layer in layers for part in layer]


def make_network(variant="equal"):
    import torch
    from torch import nn

    torch.set_num_threads(1)
    if variant in OTHER_MODELS:
        import networks

        torch.manual_seed(1)
        return {"cnn": networks.cnn, "gru": networks.Gru}[variant]()
    network = nn.Sequential(*[part for sizes in pairwise(SIZES) for part in (nn.Linear(*sizes), nn.ReLU())][:-1])
    set_weights(network, [part.T for part in initial_layers()])
    return network


def set_weights(network, arrays):
    for parameter, array in zip(network.parameters(), arrays, strict=True):
        parameter.detach().numpy()[:] = array


def train_client(network, optimiser, variant, clients, client):
    """One epoch of plain torch. Returns the number of samples."""
    import torch

    x, y, starts = make_data(variant, clients)
    inputs, targets = (torch.from_numpy(data[starts[client] : starts[client + 1]]) for data in (x, y))
    for start in range(0, len(inputs), BATCH):
        optimiser.zero_grad()
        torch.nn.functional.mse_loss(network(inputs[start : start + BATCH]), targets[start : start + BATCH]).backward()
        optimiser.step()
    return len(inputs)


def loss_of(layers, variant, clients):
    """The mean squared error of `layers`, laid out as `initial_layers`. It shows that the tools did the same work."""
    x, y, _ = make_data(variant, clients)
    if variant in OTHER_MODELS:
        import torch

        set_weights(network := make_network(variant), [part.T for part in layers])
        return float(np.mean((network(torch.from_numpy(x)).detach().numpy() - y) ** 2))
    for index, (matrix, bias) in enumerate(zip(layers[::2], layers[1::2], strict=True)):
        x = (np.maximum(x, 0) if index else x) @ matrix + bias
    return float(np.mean((x - y) ** 2))


def report(round_ends, loss):
    print("RESULT", json.dumps({"round_ends": round_ends, "loss": loss}), flush=True)
