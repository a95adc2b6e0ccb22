import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import Matern

from airswarm.learning.mapping.covariance import ENDLESS, Covariance, cross_covariance
from airswarm.learning.mapping.likelihood import Neighbourhoods, fit_covariance
from airswarm.learning.mapping.process import Process

RANGES = np.array([300.0, 150, 40])


def scattered(count, seed=0):
    return np.random.default_rng(seed).uniform(0, [1000, 1000, 100, 1800], (count, 4))


def covariance(count, memory_s=ENDLESS):
    return Covariance(np.array([[*RANGES, memory_s]]), np.full((1, count), 2.0), np.full(count, 0.25))


def test_mean_and_variance_are_those_of_scikit_learn():
    where, points, values = scattered(120), scattered(50, 1), np.random.default_rng(2).normal(size=120)
    process = Process(where, np.zeros((120, 3)), covariance(120), values)
    peer = GaussianProcessRegressor(4 * Matern(RANGES, nu=1.5), alpha=0.25, optimizer=None).fit(where[:, :3], values)
    mean, sd = peer.predict(points[:, :3], return_std=True)
    assert process.mean(points, np.full((1, 50), 2.0)) == pytest.approx(mean, abs=1e-4)
    assert process.variance(points, np.full((1, 50), 2.0)) == pytest.approx(sd**2, abs=1e-4)


def test_a_window_mean_is_the_mean_over_its_moments():
    process = Process(scattered(80), np.zeros((80, 3)), covariance(80, 300), np.random.default_rng(2).normal(size=80))
    moments = np.column_stack(np.broadcast_arrays(400, 500, 50, np.arange(0.5, 1000)))
    over_window = process.mean(moments[:1], np.full((1, 1), 2.0), span_s=1000)
    assert over_window[0] == pytest.approx(process.mean(moments, np.full((1, 1000), 2.0)).mean(), abs=1e-4)


def test_a_variance_does_not_depend_on_what_else_is_asked():
    process, points = Process(scattered(600), np.zeros((600, 3)), covariance(600), np.zeros(600)), scattered(40, 1)
    together = process.variance(points, np.full((1, 40), 2.0))
    assert process.variance(points[7:8], np.full((1, 1), 2.0)) == pytest.approx(together[7])


@given(st.integers(0, 1000))
def test_blurred_and_stretched_samples_keep_the_matrix_positive_definite(seed):
    where, sizes = scattered(60, seed), np.ones((1, 60))
    blur = np.random.default_rng(seed).choice([0, 30, 400], (60, 3)) ** 2.0
    stretch = np.random.default_rng(seed).uniform(0.1, 5, (1, 60))
    matrix = cross_covariance(where, blur, sizes, stretch, where, blur, covariance(60).ranges, sizes, stretch, False)
    assert np.linalg.eigvalsh(matrix).min() > -1e-6


def test_with_every_neighbour_the_likelihood_is_exact():
    where, values = scattered(25), np.random.default_rng(2).normal(size=25)
    near = Neighbourhoods.chained(where, np.zeros((25, 3)), np.append(RANGES, ENDLESS), 24)
    whitener, log_det = near.whitener(covariance(25))
    exact = stats.multivariate_normal(cov=4 * Matern(RANGES, nu=1.5)(where[:, :3]) + 0.25 * np.eye(25)).logpdf(values)
    assert -(((whitener @ values) ** 2).sum() + log_det + 25 * np.log(2 * np.pi)) / 2 == pytest.approx(exact, abs=1e-4)


def test_ranges_and_noise_are_recovered_from_a_draw():
    where = scattered(900)
    matrix = 4 * Matern(RANGES, nu=1.5)(where[:, :3]) + 0.25 * np.eye(900)
    values = np.linalg.cholesky(matrix) @ np.random.default_rng(3).normal(size=900)
    near = Neighbourhoods.chained(where, np.zeros((900, 3)), np.array([200, 200, 50, ENDLESS]), 16)

    def build(p):
        return Covariance(np.array([[*p[:3], ENDLESS]]), np.full((1, 900), p[3]), np.full(900, p[4] ** 2))

    found, _ = fit_covariance(build, np.array([[100, 2], [100, 2], [100, 2], [1, 2], [1, 2.0]]), near, values)
    assert found == pytest.approx([*RANGES, 2, 0.5], rel=0.3)
