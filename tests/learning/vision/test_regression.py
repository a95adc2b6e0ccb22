import numpy as np
import pytest
from sklearn.kernel_ridge import KernelRidge

from airswarm.learning.vision.owners import Owners
from airswarm.learning.vision.regression import RIDGE, fit_regression

X = np.random.default_rng(0).normal(0, [1, 10, 100], (260, 3))
Y = 100 + 30 * np.sin(X[:, 0]) + X[:, 1]
SHARES = np.full(3, 1 / 3)


def fitted(owners):
    return fit_regression(X[:200], SHARES, Y[:200], (X[:200, 0] > 0).astype(int), owners)


def test_it_matches_scikit_learns_exact_laplace_kernel():
    model = fitted(Owners(np.zeros(200)))
    exact = KernelRidge(alpha=RIDGE, kernel="laplacian", gamma=1).fit(X[:200] * model.rates, Y[:200] - Y[:200].mean())
    gap = model.predict(X[200:])[0] - exact.predict(X[200:] * model.rates) - Y[:200].mean()
    assert np.sqrt(np.mean(gap**2)) < 0.03 * Y.std()


def test_owners_with_disjoint_ranges_of_labels_reach_the_pooled_model():
    owners = Owners(np.argsort(np.argsort(Y[:200])) // 50)
    federated, pooled = fitted(owners).predict(X[200:]), fitted(Owners(np.zeros(200))).predict(X[200:])
    assert federated[0] == pytest.approx(pooled[0], abs=0.2)
    assert federated[1] == pytest.approx(pooled[1], abs=0.03)
    assert owners.bytes > 0
