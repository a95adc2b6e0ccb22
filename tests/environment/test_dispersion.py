import numpy as np
import pytest

from airswarm.environment.dispersion import STABILITIES, briggs_sigmas, pasquill_class, wind_profile


@pytest.mark.parametrize(
    ("terrain", "stability", "sigmas"),
    [
        ("rural", "D", (76.28, 37.95)),
        ("urban", "D", (135.22, 122.79)),
        ("urban", "A", (270.45, 339.41)),
        ("rural", "F", (38.14, 12.31)),
    ],
)
def test_briggs_spreads_at_one_kilometre(terrain, stability, sigmas):
    np.testing.assert_allclose(briggs_sigmas(1000, stability, terrain), sigmas, atol=0.005)


def test_wind_grows_with_height():
    assert 3 * wind_profile(100, "D", "urban") == pytest.approx(5.335, abs=5e-4)


def test_pasquill_classes():
    wind, sun, cloud = zip(
        (1, 800, 0), (4, 800, 0), (4, 100, 0), (7, 400, 0), (1, 0, 0), (1, 0, 0.7), (1, 200, 1), strict=True
    )
    assert "".join(STABILITIES[index] for index in pasquill_class(wind, sun, cloud)) == "ABCDFED"
