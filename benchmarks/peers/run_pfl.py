"""The job on pfl, with tensors made beforehand and no evaluation.

SETTING is `single`, or `distributed` for a process on each CPU.
"""

import itertools
import os
import socket
import subprocess
import sys
import time

import job


def launch_workers():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    shared = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(port), "WORLD_SIZE": str(job.CPUS)}
    shared |= {"TORCHELASTIC_RUN_ID": "job", "GLOO_SOCKET_IFNAME": "lo"}
    workers = [
        subprocess.Popen([sys.executable, *sys.argv], env={**os.environ, **shared, "RANK": str(rank)})
        for rank in range(job.CPUS)
    ]
    sys.exit(max(worker.wait() for worker in workers))


def main(variant, clients, rounds, setting):
    if setting == "distributed" and "RANK" not in os.environ:
        launch_workers()
    import torch
    from pfl.aggregate.simulate import SimulatedBackend
    from pfl.aggregate.weighting import WeightByDatapoints
    from pfl.algorithm import FederatedAveraging, NNAlgorithmParams
    from pfl.callback.base import TrainingProcessCallback
    from pfl.data.dataset import Dataset
    from pfl.data.federated_dataset import FederatedDataset
    from pfl.hyperparam import NNTrainHyperParams
    from pfl.metrics import Metrics
    from pfl.model.pytorch import PyTorchModel
    from pfl.privacy import CentrallyAppliedPrivacyMechanism, GaussianMechanism

    network = job.make_network(variant)
    network.loss = lambda x, y: torch.nn.functional.mse_loss(network(x), y)
    network.metrics = lambda x, y: {}
    model = PyTorchModel(network, torch.optim.SGD, torch.optim.SGD(network.parameters(), 1.0))
    model.evaluate = lambda *_: Metrics()  # pfl would evaluate every client in its first round
    x, y, starts = job.make_data(variant, clients)
    users = [Dataset((torch.from_numpy(x[a:b]), torch.from_numpy(y[a:b]))) for a, b in itertools.pairwise(starts)]
    sizes = dict(enumerate(map(len, users))) if variant == "unequal" else None  # pfl balances its workers by these
    data = FederatedDataset(users.__getitem__, itertools.cycle(range(clients)).__next__, sizes)
    steps = {
        "unequal": [WeightByDatapoints()],
        "private": [CentrallyAppliedPrivacyMechanism(GaussianMechanism(job.CLIP, job.NOISE_MULTIPLIER))],
    }
    ends, layers = [], []

    class Clock(TrainingProcessCallback):
        def after_central_iteration(self, aggregate_metrics, model, *, central_iteration):
            ends.append(time.time())
            layers.append([parameter.detach().numpy().T.copy() for parameter in network.parameters()])
            return False, Metrics()

    FederatedAveraging().run(
        NNAlgorithmParams(rounds, evaluation_frequency=rounds + 1, train_cohort_size=clients, val_cohort_size=0),
        SimulatedBackend(data, data, steps.get(variant, [])),
        model,
        NNTrainHyperParams(local_num_epochs=1, local_learning_rate=job.LEARNING_RATE, local_batch_size=job.BATCH),
        callbacks=[Clock()],
        send_metrics_to_platform=False,
    )
    if os.environ.get("RANK", "0") == "0":
        job.report(ends, job.loss_of(layers[1], variant, clients))


if __name__ == "__main__":
    main(*job.arguments())
