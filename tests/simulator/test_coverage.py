import numpy as np
import pytest

from airswarm.environment.area import Area
from airswarm.simulator.coverage import Coverage

AREA = Area(width_m=2000, length_m=2000, height_m=200)


def test_a_straight_flight_covers_a_slab():
    coverage = Coverage(AREA, 100, 25)
    coverage.add(np.full(201, 60.0), np.linspace([-1000, 0, 102], [1000, 0, 102], 201))
    assert coverage.during(0, 180) == pytest.approx((200 / 2000 * 50 / 200, 0, 2))


def test_readings_on_the_ground_cover_discs_until_they_leave_the_window():
    coverage = Coverage(AREA, 100, 25)
    x, y = np.random.default_rng(0).uniform(-40, 40, (2, 5, 5)) + np.meshgrid(*[np.arange(-800, 801, 400)] * 2)
    coverage.add(np.full(25, 60.0), np.column_stack([x.ravel(), y.ravel(), np.full(25, 2)]))
    assert coverage.during(0, 100).ground == pytest.approx(25 * np.pi * 100**2 / 2000**2, rel=0.04)
    assert coverage.during(60, 160) == (0, 0, None)
