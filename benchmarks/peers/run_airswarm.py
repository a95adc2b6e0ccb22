"""The job on the round code that `airswarm run` uses.

SETTING is `--actors`, and trains the built-in MLP. With `,module` after it, the model is the peers' own torch module.
"""

import time

import job
import numpy as np

from airswarm.learning.federation.mlp import Mlp, split
from airswarm.learning.federation.rounds import Federation
from airswarm.learning.federation.settings import TaskSettings
from airswarm.learning.federation.supervised import Supervised
from airswarm.learning.privacy.accounting import gaussian_epsilon
from airswarm.learning.privacy.settings import NO_PRIVACY, PrivacySettings
from airswarm.simulator.hosts import Hosts


def torch_model(variant):
    from airswarm.learning.federation.module import TorchModel  # the built-in path's server never loads torch

    return TorchModel(job.make_network(variant), np.zeros(job.SIZES[0]))


def main(variant, clients, rounds, setting):
    actors, _, own_module = setting.partition(",")
    devices = np.arange(clients)
    with Hosts(np.array_split(devices, -(-clients // 250)), actors) as hosts:
        x, y, starts = job.make_data(variant, clients)
        hosts.feed("job", {"device": np.repeat(devices, np.diff(starts)), "x": x, "y": y})
        privacy, clip = NO_PRIVACY, 4.0  # more than any update's length
        if variant == "private":  # every client draws its own part of the noise, where the peers draw once
            epsilon = gaussian_epsilon(job.NOISE_MULTIPLIER / rounds**0.5, 1e-5)
            privacy, clip = PrivacySettings(epsilon=epsilon, encryption="none", min_cohort=1), job.CLIP
        settings = TaskSettings(rounds=rounds, batch=job.BATCH, learning_rate=job.LEARNING_RATE, clip=clip)
        model = torch_model(variant) if own_module else Mlp(job.SIZES)
        federation = Federation(Supervised(model, settings, 0), devices, settings, privacy, 0, max_weight=512)
        if not own_module:  # a module brings its weights
            federation.server.weights = np.concatenate([part.ravel() for part in job.initial_layers()])
        ends, weights = [], []
        for round in range(rounds):
            federation.close(round, hosts.map("job", federation.job(round), federation.invite(round), f"round {round}"))
            ends.append(time.time())
            weights.append(federation.weights)
    layers = [part.T if own_module else part for part in split(weights[1], model.shapes)]
    job.report(ends, job.loss_of(layers, variant, clients))


if __name__ == "__main__":
    main(*job.arguments())
