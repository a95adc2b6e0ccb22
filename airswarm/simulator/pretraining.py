"""The recipe of the shipped weights."""

import numpy as np

from airswarm.learning.vision.networks import dense_mobilenet
from airswarm.learning.vision.training import fit, fresh
from airswarm.learning.vision.weights import get_weights
from airswarm.progress import Progress
from airswarm.simulator.photo_sets import render_photo_set
from airswarm.streams import stream


def pretrain(cities: int, epochs: int, progress: Progress) -> np.ndarray:
    """Dense-MobileNet's weights after training on the first `cities`.

    It learns apparent PM2.5, which is all that a photo shows; labels from the field then settle humidity and aerosol.
    """
    photos = render_photo_set(range(cities), progress)
    network, rng = fresh(dense_mobilenet, 0), stream(0, "pretraining")
    fit(
        network, photos.maps, photos.apparent_pm25, rng, epochs=epochs, learning_rate=0.005, batch=32, progress=progress
    )
    return get_weights(network)
