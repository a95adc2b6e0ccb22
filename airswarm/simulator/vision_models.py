"""The UAV paper's five models, trained alike on rendered cities and tested on others (its Fig. 5 and Fig. 6)."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from airswarm.environment.aqi import aqi_index, category_of
from airswarm.learning.accuracy import root_mean_square
from airswarm.learning.federation.rounds import Federation, federate
from airswarm.learning.federation.supervised import TRAINING_PASSES
from airswarm.learning.privacy.settings import PrivacySettings
from airswarm.learning.vision.features import FEATURE_MACS, FEATURES, SIDE
from airswarm.learning.vision.networks import HazeNet, cnn_2d, cnn_3d, dense_mobilenet, multiply_adds
from airswarm.learning.vision.settings import VisionSettings
from airswarm.learning.vision.task import HazeTask
from airswarm.learning.vision.training import FIELD_LABEL_LOG_SD, apply, fit, fresh, read_outputs
from airswarm.learning.vision.weights import get_weights
from airswarm.progress import Progress, silent
from airswarm.scenarios.schema import EquippedUavs
from airswarm.simulator.photo_sets import PhotoSet, render_photo_set
from airswarm.streams import stream

DRONES = 8
STANDARD = "china"
FIRST_CITY, CITIES_A_SEED = 100_000, 10_000  # clear of those behind the shipped weights
NETWORKS: dict[str, tuple[Callable[[], HazeNet], float]] = {
    "Dense-MobileNet": (dense_mobilenet, 0.005),
    "2D CNN": (cnn_2d, 0.001),
    "3D CNN": (cnn_3d, 0.001),
}
"""Each with its learning rate, from trials on other cities; the 3D CNN takes the 2D one's."""
FEDERATION = VisionSettings(train="all", batch=8, learning_rate=0.004, server_learning_rate=1.5, clip=4)
FEDERATED = "Dense-MobileNet, federated"
ORACLE = "Oracle that knows the extinction"


class Size(NamedTuple):
    train_cities: int
    test_cities: int
    epochs: int


QUICK, FULL = Size(24, 12, 3), Size(80, 48, 10)


class Trial:
    """One seed's photos. Every model learns from sensors on board, and is scored against the truth."""

    def __init__(self, size: Size, seed: int = 0, progress: Progress = silent) -> None:
        self.size, self.seed = size, seed
        self._federations: dict[int, tuple[HazeNet, Federation]] = {}
        first = FIRST_CITY + CITIES_A_SEED * seed
        self.train: PhotoSet = render_photo_set(range(first, first + size.train_cities), progress)
        self.test: PhotoSet = render_photo_set(range(first - size.test_cities, first), progress)

    def score(self, pm25: np.ndarray) -> dict[str, float]:
        """RMSE in µg/m³, in China's AQI and in the logarithm, and the share in the right one of its six classes."""
        both = np.array([pm25, self.test.pm25])
        index = aqi_index({"pm25": both}, STANDARD)
        pairs = {"rmse": both, "aqi_rmse": index, "log_rmse": np.log(both)}
        errors = {name: root_mean_square(np.diff(pair, axis=0)) for name, pair in pairs.items()}
        return {"accuracy": float(np.mean(np.equal(*category_of(index, STANDARD)))), **errors}

    def score_network(self, network: HazeNet) -> dict[str, float]:
        return self.score(read_outputs(apply(network, self.test.maps)).pm25)

    def central(self, name: str) -> dict[str, Any]:
        make, rate = NETWORKS[name]
        network, train, epochs = fresh(make, self.seed), self.train, self.size.epochs
        rng = stream(self.seed, "batches")
        fit(network, train.maps, train.label, rng, epochs=epochs, learning_rate=rate, label_log_sd=FIELD_LABEL_LOG_SD)
        return self._network_row(network)

    def federation(self, bits: int) -> tuple[HazeNet, Federation]:
        """From the same start, with each drone holding whole cities and making the same passes over them."""
        if bits not in self._federations:
            self._federations[bits] = self._federate(bits)
        return self._federations[bits]

    def _federate(self, bits: int) -> tuple[HazeNet, Federation]:
        settings = FEDERATION.model_copy(update={"rounds": self.size.epochs, "bits": bits})
        task = HazeTask(settings, get_weights(fresh(dense_mobilenet, self.seed)), self.seed)
        records = {"device": self.train.city % DRONES, "inputs": self.train.maps, "pm25": self.train.label}
        privacy = PrivacySettings(epsilon=None, simulate_crypto=True)
        federation = federate(task, records, settings, privacy, self.seed, share=None, max_weight=1)
        return task.network(federation.weights), federation

    def svm(self) -> dict[str, Any]:
        """An RBF support vector regressor on band statistics of the same maps, tuned on held-out cities."""
        from sklearn.model_selection import GridSearchCV, GroupKFold
        from sklearn.preprocessing import StandardScaler
        from sklearn.svm import SVR

        def statistics(photos: PhotoSet) -> np.ndarray:
            bands = photos.maps.reshape(len(photos.maps), 8, -1, len(FEATURES))
            return np.array([np.append(one.mean(axis=1), one.std(axis=1)) for one in bands])

        scale = StandardScaler()
        x, y = scale.fit_transform(statistics(self.train)), np.log(np.maximum(self.train.label, 1))
        search = GridSearchCV(SVR(epsilon=0.2), {"C": [1, 4, 16], "gamma": [0.001, 0.004]}, cv=GroupKFold(3))
        machine = search.fit(x, y, groups=self.train.city).best_estimator_
        weights = machine.support_vectors_.size
        macs = 2 * SIDE**2 * len(FEATURES) + weights
        scores = self.score(np.exp(machine.predict(scale.transform(statistics(self.test)))))
        return {**scores, **_costs(weights, macs, len(y) * macs)}

    def oracle(self) -> dict[str, Any]:
        """The best guess from the true extinction, which leaves humidity and aerosol unknown."""
        curve = np.polynomial.Polynomial.fit(np.log(self.train.apparent_pm25), np.log(self.train.pm25), 3)
        return self.score(np.exp(curve(np.log(self.test.apparent_pm25))))

    def federated(self) -> dict[str, Any]:
        network, federation = self.federation(FEDERATION.bits)
        row = self._network_row(network)
        rounds = len(federation.history)
        sealing = rounds * federation.channel.seal_macs
        return row | _costs(row["weights"], row["macs"], self._training_macs(row["macs"]) / DRONES + sealing)

    def _training_macs(self, macs: int) -> int:
        return TRAINING_PASSES * macs * self.size.epochs * len(self.train.label)

    def _network_row(self, network: HazeNet) -> dict[str, Any]:
        macs = multiply_adds(network)
        return {**self.score_network(network), **_costs(len(get_weights(network)), macs, self._training_macs(macs))}


def _costs(weights: int, macs: int, training_macs: float) -> dict[str, float]:
    joules = 3600 * EquippedUavs().computer.energy_wh([FEATURE_MACS + macs, training_macs])
    return {"weights": weights, "macs": macs, "photo_j": joules[0], "training_j": joules[1]}


def compare_models(size: Size = QUICK, seed: int = 0, progress: Progress = silent) -> pd.DataFrame:
    """A row a model, and one for the oracle: accuracy, rmse, aqi_rmse, log_rmse, weights, macs, photo_j, training_j.

    Joules are one drone's, on its default computer: to read a photo, and to do its part of the training.
    """
    trial, rows = Trial(size, seed, progress), []
    jobs: dict[str, Callable[[], dict[str, Any]]] = {
        FEDERATED: trial.federated,
        **{name: partial(trial.central, name) for name in NETWORKS},
        "SVM": trial.svm,
        ORACLE: trial.oracle,
    }
    for done, (name, job) in enumerate(jobs.items()):
        progress(f"Training: {name}", done / len(jobs))
        rows.append({"model": name, **job()})
    return pd.DataFrame(rows)
