import numpy as np
import pytest
from scipy.signal import lfilter

from airswarm.environment.area import Area
from airswarm.learning.forecast.extrapolation import extrapolate, pattern_memory


def test_the_memory_of_a_pattern_is_its_autocorrelation():
    readings = 50 + lfilter([1], [1, -0.8], np.random.default_rng(0).standard_normal((8, 4000)))
    assert pattern_memory(readings, [1, 4]) == pytest.approx([0.8, 0.8**4], abs=0.03)


def test_layers_follow_the_stations_while_a_plume_fades():
    grid = Area(cell_m=300).grid()
    field = np.ones(grid.shape) * np.linspace(40, 20, grid.shape[0])[:, None, None]
    field[2, 5, 5] += 100
    sites, ground = np.array([[-500, 0], [900, 200]]), np.array([[30, 30, 60], [50, 50, 100]])
    unchanged, doubled = extrapolate(field, grid, sites, ground, memory=np.array([1, 0]))
    np.testing.assert_allclose(unchanged, field)
    np.testing.assert_allclose(doubled, np.broadcast_to(2 * field.mean(axis=(1, 2), keepdims=True), grid.shape))
