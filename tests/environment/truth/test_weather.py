from datetime import datetime

import numpy as np
import pytest

from airswarm.environment.truth.sun import Sun
from airswarm.environment.truth.weather import MEMORY_S


def test_the_sun_stands_where_nrel_says():
    # The worked example of Reda and Andreas's Solar Position Algorithm.
    sun = Sun(datetime(2003, 10, 17, 12, 30, 30), -7, 39.742476, -105.1786)
    assert sun.position(0) == pytest.approx((50.11, 194.34), abs=0.5)


def test_a_steady_west_wind_blows_east_and_veers_with_height(clean):
    weather = clean([], wind_speed_m_s=3, veer_deg_100m=10).weather
    for t_s in 0, 1234.5, -90_000:
        low, high = weather.wind(t_s, [10, 100])
        np.testing.assert_allclose(low, [3, 0], atol=1e-9)
        assert np.hypot(*high) == pytest.approx(5.335, abs=5e-4)
        assert np.degrees(np.arctan2(high[1], high[0])) == pytest.approx(-9)
        assert weather.carried_m(t_s) == pytest.approx(3 * t_s, abs=1e-5)


def test_the_wind_meanders_as_much_as_asked(world):
    weather = world(weather={"wind_dir_deg": 180, "wind_speed_m_s": 3, "meander_deg": 15}).weather
    speed, direction = np.array([weather.at(t_s)[:2] for t_s in range(-3600, 3600, 30)]).T
    assert direction.std() == pytest.approx(15, rel=0.3)
    assert speed.mean() == pytest.approx(3, rel=0.15)


def test_ranges_are_drawn_by_the_seed(world):
    keys = {"wind_speed_m_s": [2, 4], "wind_dir_deg": [340, 20], "meander_deg": 0}
    drawn = [world(seed, weather=keys, city={"vehicles_h": 0}).weather.at(0)[:2] for seed in range(12)]
    speed, direction = np.array(drawn).T
    assert 2 <= speed.min() < 2.7 < 3.3 < speed.max() <= 4
    assert ((direction >= 340) | (direction <= 20)).all()


def test_clear_days_are_unstable_and_deep_and_nights_stable_and_shallow(world):
    weather = world(start="2025-06-21 13:00", weather={"wind_speed_m_s": 1.5, "meander_deg": 0, "cloud": 0}).weather
    noon, night = weather.at(0), weather.at(13 * 3600)
    assert (noon.stability, night.stability) == ("A", "F")
    assert noon.mixing_height_m > 1000 > 300 > night.mixing_height_m
    assert noon.temperature_c > night.temperature_c
    assert noon.humidity_pct < night.humidity_pct


@pytest.mark.parametrize("seam_s", [0, MEMORY_S, -3 * MEMORY_S])
def test_the_air_does_not_jump_between_stretches_of_weather(world, seam_s):
    built = world(weather={"stability": "D"})
    points = np.random.default_rng(0).uniform([-1500, -1500, 0], [1500, 1500, 100], (200, 3))
    np.testing.assert_allclose(
        built.air.sample(seam_s - 1e-3, points), built.air.sample(seam_s, points), rtol=0.01, atol=0.1
    )
