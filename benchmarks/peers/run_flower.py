"""The job on Flower, with an actor on each CPU, no evaluation and no logging.

SETTING is `apps` for `run_simulation`, or `direct` for the older `start_simulation`.
"""

import logging
import time

import job
from flower_client import make_client
from flwr.client import ClientApp
from flwr.common import ndarrays_to_parameters
from flwr.server import Server, ServerApp, ServerAppComponents, ServerConfig, SimpleClientManager
from flwr.server.strategy import DifferentialPrivacyServerSideFixedClipping, FedAvg
from flwr.simulation import run_simulation, start_simulation


def main(variant, clients, rounds, setting):
    logging.getLogger("flwr").setLevel(logging.ERROR)
    ends, layers = [], []

    def clock(round, parameters, config):
        if round:
            ends.append(time.time())
            layers.append([part.T for part in parameters])

    strategy = FedAvg(
        fraction_evaluate=0,
        min_fit_clients=clients,
        min_available_clients=clients,
        initial_parameters=ndarrays_to_parameters([part.T.copy() for part in job.initial_layers()]),
        on_fit_config_fn=lambda round: {"variant": variant, "clients": clients},
        evaluate_fn=clock,
        accept_failures=False,
    )
    if variant == "private":
        strategy = DifferentialPrivacyServerSideFixedClipping(strategy, job.NOISE_MULTIPLIER, job.CLIP, clients)
    config, resources = ServerConfig(rounds), {"num_cpus": 1, "num_gpus": 0}
    ray_options = {"num_cpus": job.CPUS, "include_dashboard": False, "log_to_driver": False}
    if setting == "apps":
        server = ServerApp(server_fn=lambda context: ServerAppComponents(strategy=strategy, config=config))
        backend = {"client_resources": resources, "init_args": ray_options}
        run_simulation(server, ClientApp(make_client), clients, backend_config=backend)
    else:
        start_simulation(
            client_fn=make_client,
            num_clients=clients,
            client_resources=resources,
            server=Server(client_manager=SimpleClientManager(), strategy=strategy),
            config=config,
            ray_init_args=ray_options,
        )
    job.report(ends, job.loss_of(layers[1], variant, clients))


if __name__ == "__main__":
    main(*job.arguments())
