import numpy as np
import pytest
from scipy.special import ndtr

from airswarm.environment.area import Area
from airswarm.environment.voxels import voxel_means

GRID = Area(width_m=1500, length_m=1000, height_m=150).grid()


def means_of(field):
    centres = field(GRID.points()).reshape(GRID.shape)
    return centres, voxel_means(centres, GRID, field)


def test_a_linear_field_keeps_its_values():
    centres, means = means_of(lambda points: 500 + points @ [0.1, -0.2, 0.5])
    assert means == pytest.approx(centres)


@pytest.mark.parametrize("place", [(25, 25, 62.5), (-207, 141, 48), (300, 0, 75)])
def test_a_puff_narrower_than_a_voxel_has_its_exact_means(place):
    sd_m, half_m = 15, (25, 25, 12.5)
    centres, means = means_of(lambda points: 5 + 900 * np.exp(-0.5 * (((points - place) / sd_m) ** 2).sum(axis=1)))
    share = ndtr((GRID.points() - place + half_m) / sd_m) - ndtr((GRID.points() - place - half_m) / sd_m)
    exact = 5 + 900 * (2 * np.pi * sd_m**2) ** 1.5 * share.prod(axis=1).reshape(GRID.shape) / (50 * 50 * 25)
    assert np.linalg.norm(means - exact) < 0.1 * np.linalg.norm(exact - 5) < np.linalg.norm(centres - exact) / 2


def test_fumes_under_the_lowest_centre_count():
    centres, means = means_of(lambda points: 30 + 60 * np.exp(-points[:, 2] / 5))
    assert centres[0] == pytest.approx(34.9, abs=0.1)
    assert means[0] == pytest.approx(30 + 12 * (1 - np.exp(-5)), abs=0.8)
