import numpy as np
import pytest

from airswarm.agents.sensors import Sensors, SensorSettings

PERFECT = {"lag_s": 0, "gain_error": 0, "noise_ug_m3": 0, "noise_share": 0, "humidity_growth": 0}


def read(count, t_s=0, level=100.0, humidity_pct=30, **faults):
    sensors = Sensors(SensorSettings(**{**PERFECT, **faults}), count, 1, "test")
    return sensors.read(t_s, np.arange(count), np.full((count, 6), level), humidity_pct)


def test_a_step_reaches_nine_tenths_in_ten_seconds():
    sensors, row = Sensors(SensorSettings(**{**PERFECT, "lag_s": 4.3}), 1, 1, "test"), np.array([0])
    sensors.read(0, row, np.zeros((1, 6)), 30)
    sensors.read(0.001, row, np.ones((1, 6)), 30)
    assert sensors.read(10, row, np.ones((1, 6)), 30) == pytest.approx(0.9, abs=0.005)


def test_gain_and_noise_have_the_stated_spread():
    assert np.log(read(5000, gain_error=0.1)[:, 0]).std() == pytest.approx(0.1, rel=0.05)
    assert read(5000, noise_ug_m3=2, noise_share=0.1)[:, 0].std() == pytest.approx(12, rel=0.05)


def test_humid_air_swells_particles_and_not_gases():
    assert read(1, humidity_pct=80, humidity_growth=0.5)[0] == pytest.approx(
        [173.2, 173.2, 100, 100, 100, 100], abs=0.05
    )


def test_more_sensors_leave_the_first_ones_as_they_were():
    faults = {"gain_error": 0.1, "noise_share": 0.1, "t_s": 5}
    assert np.array_equal(read(3, **faults), read(30, **faults)[:3])
