"""The job as a plain torch loop over the clients, with one model and one optimiser reused."""

import time

import job
import numpy as np
import torch


def main(variant, clients, rounds, _):
    network = job.make_network()
    optimiser = torch.optim.SGD(network.parameters(), job.LEARNING_RATE)
    flat = torch.nn.utils.parameters_to_vector(network.parameters()).detach()
    torch.nn.utils.vector_to_parameters(flat, network.parameters())  # the layers are now views of `flat`
    ends, layers = [], []
    for _ in range(rounds):
        start, total, total_weight = flat.clone(), torch.zeros_like(flat), 0
        for client in range(clients):
            flat.copy_(start)
            weight = job.train_client(network, optimiser, variant, clients, client)
            update = flat - start
            if variant == "private":
                update, weight = update * min(1, job.CLIP / update.norm().item()), 1
            total.add_(update, alpha=weight)
            total_weight += weight
        if variant == "private":
            total += torch.randn_like(total) * job.NOISE_MULTIPLIER * job.CLIP
        flat.copy_(start + total / total_weight)
        ends.append(time.time())
        layers.append([np.array(parameter.detach().numpy().T) for parameter in network.parameters()])
    job.report(ends, job.loss_of(layers[1], variant, clients))


if __name__ == "__main__":
    main(*job.arguments())
