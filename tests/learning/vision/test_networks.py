import numpy as np
import pytest
import torch
from torch.utils.flop_counter import FlopCounterMode

from airswarm.learning.federation.rounds import federate
from airswarm.learning.privacy.settings import NO_PRIVACY
from airswarm.learning.vision.networks import cnn_2d, cnn_3d, dense_mobilenet, multiply_adds
from airswarm.learning.vision.settings import VisionSettings
from airswarm.learning.vision.task import HazeTask
from airswarm.learning.vision.training import apply, read_outputs
from airswarm.learning.vision.weights import get_weights, pretrained
from airswarm.simulator.photo_sets import render_photo_set


@pytest.fixture(scope="module")
def photos():
    return render_photo_set(range(9000, 9008))


def log_errors(network, photos, truth):
    return np.log(read_outputs(apply(network, photos.maps)).pm25 / truth)


def test_dense_mobilenet_needs_under_a_quarter_of_the_2d_cnns_multiply_adds():
    by_hand = 9 * (64**2 * 6 * 32 + 32**2 * 32 * 64 + 16**2 * 64 * 128 + 8**2 * 128 * 128) + 512 * 2
    assert multiply_adds(cnn_2d()) == by_hand
    assert multiply_adds(dense_mobilenet()) < by_hand / 4
    assert len(get_weights(cnn_3d())) == pytest.approx(len(get_weights(cnn_2d())), rel=0.1)


@pytest.mark.parametrize("make", [dense_mobilenet, cnn_3d])
def test_multiply_adds_agree_with_torchs_counter(make):
    with FlopCounterMode(display=False) as counter:
        make()(torch.zeros(1, 128, 128, 6, dtype=torch.uint8))
    assert multiply_adds(make()) == counter.get_total_flops() // 2


def test_the_shipped_weights_read_new_cities_and_know_their_error(photos):
    """Fails when the renderer or the features change without `airswarm vision pretrain`."""
    errors = log_errors(pretrained(), photos, photos.apparent_pm25)
    assert np.sqrt(np.mean(errors**2)) < 0.25
    inside = np.abs(errors) < 1.645 * read_outputs(apply(pretrained(), photos.maps)).log_sd
    assert 0.78 < inside.mean() < 0.98


@pytest.mark.parametrize("train", ["head", "all"])
def test_four_bit_rounds_learn_that_this_aerosol_is_twice_as_heavy(photos, train):
    settings, network = VisionSettings(train=train, bits=4, rounds=10), pretrained()
    task = HazeTask(settings, get_weights(network), seed=0)
    inputs = apply(network.embed, photos.maps) if train == "head" else photos.maps
    truth, seen = 2 * photos.apparent_pm25, photos.city < 9006
    records = {"device": photos.city[seen] % 3, "inputs": inputs[seen], "pm25": truth[seen]}
    tuned = task.network(federate(task, records, settings, NO_PRIVACY, 0).weights)
    assert abs(log_errors(tuned, photos, truth)[~seen].mean()) < np.log(2) / 2
    assert (task.size <= 1000) == (train == "head")


def test_a_drone_trains_on_its_own_photos_alone_and_on_none_sends_nothing(photos):
    task = HazeTask(VisionSettings(train="all"), get_weights(pretrained()), seed=0)
    records = {"device": np.arange(20) % 2, "inputs": photos.maps[:20], "pm25": photos.label[:20]}
    together = task.train(task.initial(), records, np.array([0, 1, 2]), 1)
    alone = task.train(task.initial(), {name: column[1::2] for name, column in records.items()}, np.array([1]), 1)
    np.testing.assert_array_equal(together.deltas[1], alone.deltas[0])
    assert not together.deltas[2].any()
    assert together.macs.tolist() == [30 * multiply_adds(dense_mobilenet())] * 2 + [0]
