import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from airswarm.environment.area import Area
from airswarm.environment.species import BUILT_IN
from airswarm.learning.cells import CellSettings, CellSums


def updates(task, device, xy, values):
    records = {"device": device, "t_s": np.ones(len(device)), "xy": xy, "values": values}
    return task.train(task.initial(), records, np.unique(device), 1).deltas


@given(st.integers(0, 1000), st.sampled_from([1, 2]))
def test_no_phone_can_pass_the_norm_that_the_noise_is_made_for(seed, norm):
    rng = np.random.default_rng(seed)
    task = CellSums(
        CellSettings(pollutants=("pm25", "co")),
        Area(),
        norm,
        (0, 2),
        (30, 700),
        tuple(BUILT_IN.only(["pm25", "co"]).values()),
    )
    vectors = updates(task, rng.integers(0, 9, 80), rng.uniform(-1600, 1600, (80, 2)), rng.lognormal(5, 3, (80, 2)))
    assert np.linalg.norm(vectors, norm, axis=1).max() <= task.clip + 1e-5


def test_the_sum_gives_each_cell_its_mean_with_outliers_cut_off():
    task = CellSums(CellSettings(), Area(), 2, (0, 2), (30,))
    xy = np.array([[-1200, 900], [-900, 1400], [100, -100]])
    centres, means, _ = task.means(updates(task, np.arange(3), xy, np.array([[20], [26], [500]])).sum(axis=0), 0)
    assert centres.tolist() == [[-1000, 1000], [0, 0]]
    assert means[:, 0] == pytest.approx([23, 60])
