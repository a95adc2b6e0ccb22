"""Flower's client. In a module of its own, so that each actor builds the model and the data only once."""

from functools import cache

import job
from flwr.client import NumPyClient


@cache
def network_and_optimiser():
    import torch

    network = job.make_network()
    return network, torch.optim.SGD(network.parameters(), job.LEARNING_RATE)


class Client(NumPyClient):
    def __init__(self, client):
        self.client = client

    def fit(self, parameters, config):
        network, optimiser = network_and_optimiser()
        job.set_weights(network, parameters)
        samples = job.train_client(network, optimiser, config["variant"], config["clients"], self.client)
        return [parameter.detach().numpy() for parameter in network.parameters()], samples, {}


def make_client(context):
    return Client(int(context.node_config["partition-id"])).to_client()
