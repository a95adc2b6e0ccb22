import numpy as np
import pytest

from airswarm.environment.area import Area
from airswarm.learning.crowd.decoder import Crowding, StreetMap, Sum, clips
from airswarm.learning.crowd.lattice import MOST_CELLS, Lattice
from airswarm.learning.crowd.sums import KernelSums, Question, Scale

AREA = Area(width_m=1600, length_m=1000)
LATTICE = Lattice.over(AREA, 54)
SUMS, SCALE, WIND = KernelSums(LATTICE, LATTICE), Scale(0, 30), np.array([3.0, 0])


def walkers(air, phones=300, west_m=-800):
    rng = np.random.default_rng(0)
    xy = rng.uniform([west_m, -500], [800, 500], (phones, 1, 2)) + rng.normal(0, 50, (phones, 20, 2)).cumsum(axis=1)
    xy = xy.reshape(-1, 2).clip([west_m, -500], [800, 500])
    pm25 = air(*xy.T) * rng.normal(1, 0.15, len(xy))
    return {"device": np.repeat(np.arange(phones), 20), "t_s": np.ones(len(xy)), "xy": xy, "pm25": pm25}


def decoded(records, z):
    """Each round's noise is `z` times a phone's greatest norm."""
    rng, devices = np.random.default_rng(1), np.unique(records["device"])

    def opened(question=None):
        vectors = KernelSums(LATTICE, LATTICE, question=question).train(None, records, devices, 1).deltas
        total = (vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1)).sum(axis=0)
        unit = question.unit if question else 1
        return Sum(unit * rng.normal(total, z), unit * z, len(devices))

    street = StreetMap(Crowding(LATTICE, opened(), WIND), LATTICE, SCALE)
    for clip in clips(6):
        about = street.log_map[None].astype(np.float16)
        street.observe(opened(Question(("pm25",), (SCALE,), about, clip)), about[0], clip)
    return street.estimates()


def plume(x, y):
    return 40 + 200 * np.exp(-(((x - 200) / 350) ** 2) - ((y + 100) / 150) ** 2)


@pytest.mark.parametrize(("z", "share"), [(0, 0.12), (3, 0.25)])
def test_a_plume_is_rebuilt_from_the_sums(z, share):
    values, errors = decoded(walkers(plume), z)
    truth = plume(*LATTICE.centres.T)
    assert np.sqrt(np.mean((values - truth) ** 2)) < share * truth.std()
    assert np.mean(np.abs(values - truth) < 1.645 * errors) > 0.85


def test_air_far_from_the_stations_level_is_still_found():
    values, _ = decoded(walkers(lambda x, y: np.full(len(x), 150.0)), 1)
    assert values == pytest.approx(150, rel=0.2)


def test_nothing_is_said_of_where_nobody_went_nor_under_overwhelming_noise():
    values, _ = decoded(walkers(plume, west_m=300), 0.3)
    x = LATTICE.centres[:, 0]
    assert np.isnan(values[x < 0]).mean() > 0.85
    assert np.isfinite(values[x > 300]).all()
    assert np.isnan(decoded(walkers(plume), 1000)[0]).all()


@pytest.mark.parametrize("norm", [1, 2])
def test_a_phones_presence_has_unit_norm_and_depends_on_no_other_phone(norm):
    records, sums = walkers(plume, 5), KernelSums(LATTICE, LATTICE, norm=norm)
    vectors = sums.train(None, records, np.array([0, 3, 9]), 1).deltas
    assert np.linalg.norm(vectors, norm, axis=1) == pytest.approx([1, 1, 0], abs=1e-5)
    alone = {name: column[records["device"] == 3] for name, column in records.items()}
    assert sums.train(None, alone, np.array([3]), 1).deltas[0] == pytest.approx(vectors[1], abs=1e-6)


def test_phones_with_no_readings_yet_send_zeros():
    question = Question(("pm25",), (SCALE,), np.zeros((1, len(LATTICE)), np.float16), 0.5)
    sums = KernelSums(LATTICE, LATTICE, from_s=5, question=question)
    assert not sums.train(None, walkers(plume, 2), np.arange(2), 1).deltas.any()


def test_interpolation_is_exact_for_a_plane():
    points = np.random.default_rng(0).uniform(-400, 400, (50, 2))
    assert LATTICE.interpolate(LATTICE.centres @ [2, -3], points) == pytest.approx(points @ [2, -3])


@pytest.mark.parametrize(("width_m", "length_m"), [(100, 100), (200_000, 100), (3000, 3000), (50_000, 20_000)])
def test_the_lattice_keeps_to_its_limit_in_any_area(width_m, length_m):
    area = Area(width_m=width_m, length_m=length_m, cell_m=max(width_m, length_m) / 20)
    assert 1 <= len(Lattice.over(area, 100_000)) <= 900
    assert len(Lattice.over(area, 1, largest_m=20)) <= MOST_CELLS
