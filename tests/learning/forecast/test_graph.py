import numpy as np
import pytest
import torch
from pyproj import Geod
from torch_geometric.nn import GCNConv
from torch_geometric.utils import from_scipy_sparse_matrix

from airswarm.learning.forecast.graph import build_graph, offsets_km
from airswarm.learning.forecast.network import GraphConvolution, adjacency_of


def scattered(count, groups=1):
    rng = np.random.default_rng(0)
    return build_graph(rng.uniform(40, 41, (count, 2)), rng.random((count, 50)), np.arange(count) % groups)


@pytest.mark.parametrize(("a", "b"), [((39.9, 116.4), (40.3, 116.2)), ((-17, 179.9), (-17.1, -179.8))])
def test_distances_agree_with_the_geodesic(a, b):
    true_km = Geod(ellps="WGS84").inv(a[1], a[0], b[1], b[0])[2] / 1000
    assert np.linalg.norm(offsets_km(np.array(a), np.array(b))) == pytest.approx(true_km, rel=0.005)


def test_the_adjacency_is_the_papers_normalised_inverse_distance():
    graph = build_graph(np.array([[0, 0], [0, 0.1], [0, 0.3]]), np.ones((3, 9)), np.zeros(3))
    looped = np.array([[1, 1, 1 / 3], [1, 1, 1 / 2], [1 / 3, 1 / 2, 1]])
    root = looped.sum(axis=1) ** -0.5
    np.testing.assert_allclose(adjacency_of(graph), root[:, None] * looped * root, rtol=1e-5)


@pytest.mark.parametrize("dense", [True, False])
def test_convolving_all_steps_at_once_equals_the_stock_layer_step_by_step(dense):
    graph, ours, stock = scattered(60), GraphConvolution(3, 2), GCNConv(3, 2)
    stock.load_state_dict(ours.state_dict())
    signal = torch.linspace(0, 900, 60 * 4 * 3).sin().view(60, 4, 3)
    edges = from_scipy_sparse_matrix(graph.nearby.T)
    expected = torch.stack([stock(signal[:, step], *edges) for step in range(4)], dim=1)
    torch.testing.assert_close(ours(signal, adjacency_of(graph, dense)), expected)


def test_no_edge_joins_two_agencies():
    listeners, sources = scattered(30, groups=3).district.nonzero()
    assert len(listeners) == 3 * 10 * 10
    assert (listeners % 3 == sources % 3).all()


def test_stations_on_one_pole_have_finite_weights():
    assert np.isfinite(build_graph(np.ones((3, 2)), np.ones((3, 9)), np.zeros(3)).weights).all()


def test_without_positions_the_most_alike_station_weighs_most():
    a, b, noise = np.random.default_rng(0).uniform(10, 50, (3, 200))
    graph = build_graph(np.full((4, 2), np.nan), np.array([a, b, a + noise / 9, b + noise / 9]), np.zeros(4))
    assert graph.nearby.toarray().argmax(axis=1).tolist() == [2, 3, 0, 1]
