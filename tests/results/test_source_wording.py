import numpy as np
import pandas as pd

from airswarm.results.source_wording import described, source_file

START = pd.Timestamp("2025-06-01 09:00+02:00")
LEAK = {"lat": 48.1234567, "lon": 11.5, "x_m": 3.0, "y_m": -4.0, "within_m": 2.46, "rate_g_s": 0.0031234}
LEAK |= {"rate_lo": 0.0012, "rate_hi": 0.00777, "height_m": 1.0, "height_lo_m": 0.0, "height_hi_m": 2.54}
LEAK |= {"start_s": np.nan, "stop_s": 1230.4, "radius_m": 0.0, "bearing_deg": np.nan}


def test_a_small_leak_keeps_its_digits_and_limits():
    assert described(pd.DataFrame([LEAK]), START).iloc[0].tolist() == [
        "within 2.5 m of 48.12346, 11.50000",
        "0 to 2.5 m up",
        "0.00312 g/s (0.0012 to 0.0078) or 0.0112 kg/h (0.0043 to 0.028)",
        "on until 09:21",
    ]
    row = source_file(pd.DataFrame([LEAK]), START).iloc[0]
    assert (row["rate_g_s"], row["rate_hi"], row["lat"]) == (0.003123, 0.00777, 48.1234567)
    assert pd.isna(row["start"])
    assert row["stop"].isoformat() == "2025-06-01T09:20:30+02:00"


def test_a_bearing_is_not_given_as_a_place():
    source = LEAK | {"bearing_deg": 359.7, "seen_x_m": 12.0, "seen_y_m": 0.0}
    text = described(pd.DataFrame([source])).iloc[0]
    assert (text["place"], text["height"]) == ("only its bearing is known: 0° from x 12 m, y 0 m", "")


def test_standard_deviations_alone_give_normal_limits():
    source = {"lat": np.nan, "x_m": 400, "y_m": 0, "height_m": 40, "rate_g_s": 2, "radius_m": 0}
    source |= {"x_sd_m": 10, "y_sd_m": 10, "height_sd_m": 3, "rate_sd_g_s": 0.5}
    place, height, rate, _ = described(pd.DataFrame([source])).iloc[0]
    assert (place, height) == ("within 21 m of x 400 m, y 0 m", "35 to 45 m up")
    assert rate.startswith("2.00 g/s (1.2 to 2.8)")
