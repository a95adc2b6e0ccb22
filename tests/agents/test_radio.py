import numpy as np
import pytest

from airswarm.agents.radio import Link, air_to_ground_loss_db, free_space_loss_db, line_of_sight, rate_bit_s

SHANNON = Link(preset="wifi", gap_db=0, goodput=1, max_rate_mbit_s=1e6, sensitivity_dbm=-200)


@pytest.mark.parametrize(
    ("clutter", "clear_at_45", "clear", "loss_db", "mbit_s", "widest_deg"),
    [
        ("suburban", 1.0, 0.7649, 99.22, 99.10, 20.34),
        ("urban", 0.9677, 0.1202, 111.92, 27.69, 42.44),
        ("dense_urban", 0.7558, 0.0707, 115.69, 14.90, 54.62),
        ("high_rise", 0.1321, 0.0102, 127.88, 1.15, 75.52),
    ],
)
def test_air_to_ground_matches_al_hourani(clutter, clear_at_45, clear, loss_db, mbit_s, widest_deg):
    loss = air_to_ground_loss_db(500, 100, 2400, clutter)
    assert line_of_sight(45, clutter) == pytest.approx(clear_at_45, abs=5e-5)
    assert line_of_sight(np.degrees(np.arctan(0.2)), clutter) == pytest.approx(clear, abs=5e-5)
    assert loss == pytest.approx(loss_db, abs=0.005)
    assert rate_bit_s(SHANNON, loss) / 1e6 == pytest.approx(mbit_s, abs=0.005)
    angles = np.arange(1, 89, 0.01)
    at_unit_range = air_to_ground_loss_db(1000, 1000 * np.tan(np.radians(angles)), 2400, clutter)
    assert angles[at_unit_range.argmin()] == pytest.approx(widest_deg, abs=0.011)


def test_free_space_loss_at_a_kilometre():
    assert free_space_loss_db(1000, 2400) == pytest.approx(100.05, abs=0.005)
    assert free_space_loss_db(1000, 868) == pytest.approx(91.22, abs=0.005)


def test_wifi_ends_at_its_sensitivity_floor_with_the_slowest_rate():
    wifi = Link(preset="wifi", goodput=1)
    assert rate_bit_s(wifi, free_space_loss_db([1, 1251, 1252], 2400)) == pytest.approx([65e6, 6.5e6, 0], rel=0.02)


def test_lora_spans_its_spreading_factors():
    lora = Link(preset="lora", goodput=1)
    assert rate_bit_s(lora, [14 + 123, 14 + 137]) == pytest.approx([5470, 250], rel=0.1)


def test_a_changed_preset_keeps_only_the_figures_that_were_changed():
    saved = Link(preset="lte", power_dbm=10).model_dump()
    assert Link(**{**saved, "preset": "lora"}) == Link(preset="lora", power_dbm=10)
