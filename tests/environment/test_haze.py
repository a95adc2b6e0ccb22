import numpy as np
import pytest

from airswarm.environment.haze import (
    RGB_NM,
    URBAN,
    Aerosol,
    efficiency_m2_g,
    extinction_per_mm,
    humidity_growth,
    rayleigh_per_mm,
    visibility_m,
)


@pytest.mark.parametrize(
    ("pm25", "humidity_pct", "extinction", "visibility_km"),
    [(50, 30, 212, 18.45), (50, 80, 358.4, 10.91), (200, 40, 812, 4.82)],
)
def test_extinction_and_koschmieders_range(pm25, humidity_pct, extinction, visibility_km):
    aerosol = Aerosol(growth=0.5)
    assert extinction_per_mm(pm25, humidity_pct, aerosol) == pytest.approx(extinction, abs=0.05)
    assert visibility_m(pm25, humidity_pct, aerosol) / 1000 == pytest.approx(visibility_km, abs=0.01)


def test_north_china_haze_swells_by_the_measured_29_percent():
    assert humidity_growth(80, 0.23) == pytest.approx(1.29, abs=0.005)  # Qi et al. 2018


def test_swelling_stays_finite_in_saturated_air():
    assert humidity_growth(100, 0.6) == humidity_growth(95, 0.6)


def test_blue_is_dimmed_more_than_red():
    np.testing.assert_allclose(rayleigh_per_mm(RGB_NM), [6.2, 12, 26.8], atol=0.05)
    np.testing.assert_allclose(efficiency_m2_g(30, URBAN, RGB_NM) / 4, [0.805, 1, 1.298], atol=1e-3)
