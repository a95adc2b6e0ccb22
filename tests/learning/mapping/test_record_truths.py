"""Long records whose answer is known."""

import numpy as np
import pandas as pd
import pytest

from airswarm.errors import InputError
from airswarm.learning.accuracy import root_mean_square
from airswarm.learning.mapping import memory
from airswarm.learning.mapping.fit import fit_map
from airswarm.learning.mapping.samples import positions_of, samples_of
from airswarm.learning.mapping.settings import MapSettings

START = pd.Timestamp("2025-06-01")
DEFAULT = MapSettings().method
INTERPOLATORS = DEFAULT, "kriging", "log-kriging", "idw", "ppasi"


def stations(air, count=12, hours=48, size_m=10_000, noise=1.0, seed=0, step_h=1):
    """`air` takes x and y as shares of the site's width, and hours."""
    rng = np.random.default_rng(seed)
    site, hour = (axis.ravel() for axis in np.meshgrid(np.arange(count), np.arange(0, hours, step_h)))
    x, y = rng.random((2, count))[:, site]
    truth = air(x, y, hour) + np.zeros(len(x))
    table = {"time": START + pd.to_timedelta(hour, unit="h"), "device": [f"s{number}" for number in site]}
    value = truth + rng.normal(0, noise, len(x))
    return pd.DataFrame(table | {"x_m": x * size_m, "y_m": y * size_m, "pm25": value, "truth": truth})


def mapped(table, method=DEFAULT):
    return fit_map(table, "pm25", (table["time"].min(), table["time"].max()), MapSettings(method=method))


def probes(size_m=10_000):
    return np.random.default_rng(1).uniform([0.2 * size_m, 0.2 * size_m, 2], [0.8 * size_m, 0.8 * size_m, 2], (20, 3))


@pytest.mark.parametrize("step_h", [1, 1 / 12])
@pytest.mark.parametrize("kind", ["station", "sensor"])
def test_uniform_rising_air_gives_its_mean_and_its_hours(kind, step_h):
    table = stations(lambda x, y, hour: 20 + 5 * hour, hours=8 + step_h / 2, noise=0.5, step_h=step_h)
    estimate = mapped(table.assign(kind=kind))
    assert estimate.mean(probes()) == pytest.approx(40, abs=0.7)
    assert estimate.mean(probes(), [START + pd.Timedelta(hours=6)] * 20) == pytest.approx(50, abs=1.2)


@pytest.mark.parametrize("value", [6553.5, -2000])
def test_one_wild_row_is_set_aside_and_named(value):
    table = stations(lambda x, y, hour: 20 + 5 * np.sin(hour / 4))
    table.loc[12 * 7 + 4, "pm25"] = value
    estimate = mapped(table)
    assert estimate.mean(probes(), [table["time"][12 * 7]] * 20) == pytest.approx(20 + 5 * np.sin(7 / 4), abs=1.5)
    assert "s4" in estimate.notes[0]
    assert "2025-06-01 07:00" in estimate.notes[0]


def test_an_hour_of_fireworks_and_a_site_that_is_always_high_are_kept():
    table = stations(lambda x, y, hour: 20 + 900 * (hour == 7) + 2000 * (x == x.max()))
    estimate, means = mapped(table), table.groupby("device")[["x_m", "y_m", "pm25"]].mean()
    assert estimate.notes == []
    assert estimate.mean(positions_of(means)) == pytest.approx(means["pm25"].to_numpy(), rel=0.05)
    assert estimate.mean(positions_of(table), table["time"]) == pytest.approx(table["pm25"].to_numpy(), rel=0.15)


@pytest.mark.parametrize("method", INTERPOLATORS)
def test_noise_about_zero_does_not_bias_clean_air(method):
    table = stations(lambda x, y, hour: 0.5, hours=100, noise=3)
    assert mapped(table, method).mean(probes()).mean() == pytest.approx(table["pm25"].mean(), abs=0.2)


@pytest.mark.parametrize("method", INTERPOLATORS)
@pytest.mark.parametrize("hours", [1, 24])
@pytest.mark.parametrize(("size_m", "background"), [(30, 10), (30, 760_000), (100_000, 1300)])
def test_a_gradient_is_mapped_at_any_scale_and_over_any_background(method, hours, size_m, background):
    if hours == 1 and method == DEFAULT:
        return  # a survey, which has tests of its own
    table = stations(lambda x, y, hour: background + 40 * x, 30, hours, size_m, noise=0.3)
    points = probes(size_m)
    error = mapped(table, method).mean(points) - (background + 40 * points[:, 0] / size_m)
    assert root_mean_square(error) < (4 if method in ("idw", "ppasi") else 0.5)


@pytest.mark.parametrize("seed", range(8))
def test_random_air_agrees_with_its_readings_rivals_the_simple_methods_and_is_covered(seed):
    rng = np.random.default_rng(seed)
    background, swing, (a, b, c) = rng.choice([0, 10, 1300]), 10 ** rng.uniform(0, 2), rng.normal(0, 3, (3, 4, 1))

    def air(x, y, hour):
        waves = np.sin(a * x + b * y + c * hour * [[0], [0.02], [0.05], [0.1]]).sum(axis=0)
        return background + swing * np.exp(waves / 3 + np.sin(hour / 5) / 2)

    table = stations(air, 40, 20, 10 ** rng.uniform(1.5, 5), swing * rng.uniform(0.02, 0.3), seed)
    table = table[rng.random(len(table)) > rng.uniform(0, 0.5)]
    held = table["device"].isin([f"s{number}" for number in range(10)])
    given, asked = table[~held], table[held]
    estimate, *simple = (mapped(given, method) for method in (DEFAULT, "idw", "mean"))
    errors = [
        root_mean_square(e.mean(positions_of(asked), asked["time"]) - asked["truth"]) for e in [estimate, *simple]
    ]
    assert errors[0] < 1.05 * min(errors[1:])
    for rows, least in (given, 0.9), (asked, 0.75):
        _, _, lo, hi = estimate.predict(positions_of(rows), rows["time"])
        assert rows["pm25"].clip(0).between(lo, hi).mean() >= least


def test_vans_whose_sensors_differ_are_followed_along_their_streets():
    rng = np.random.default_rng(0)
    hour, van, stop = (axis.ravel() for axis in np.meshgrid(np.arange(80), np.arange(3), np.arange(8), indexing="ij"))
    corner = rng.integers(0, 20, (2, 80, 3))[:, hour, van]
    along = rng.random((80, 3))[hour, van] < 0.5
    x_m, y_m = 80.0 * (corner + stop * np.array([along, ~along]))
    value = 30 + 8 * np.sin(hour / 6) + rng.normal(0, 6, (80, 3))[hour, van] + rng.normal(0, 1, len(hour))
    time = START + pd.to_timedelta(hour, unit="h")
    table = pd.DataFrame({"time": time, "device": "vans", "x_m": x_m, "y_m": y_m, "pm25": value})
    given, asked = table[(held := rng.random(len(table)) < 0.15) == 0], table[held]
    errors = {}
    for method in DEFAULT, "kriging", "idw":
        mean, _, lo, hi = mapped(given, method).predict(positions_of(asked), asked["time"])
        errors[method] = root_mean_square(mean - asked["pm25"])
        assert 0.83 <= asked["pm25"].between(lo, hi).mean() <= 0.96
    assert errors[DEFAULT] < min(1.1 * errors["kriging"], errors["idw"])


@pytest.mark.parametrize("size_m", [30, 3000])
def test_two_days_of_flights_keep_their_layers_and_their_slope(size_m):
    def air(places):
        return 20 + 60 / (1 + np.exp((places[:, 2] / size_m - 0.03) * 300)) + 15 * places[:, 0] / size_m

    rng, turn = np.random.default_rng(0), np.arange(2400) / 20
    places = size_m * np.column_stack([np.sin(turn) ** 2, np.sin(1.37 * turn) ** 2, 0.06 * np.sin(0.61 * turn) ** 2])
    time = START + pd.to_timedelta(np.arange(2400) // 200 * 14_400 + np.arange(2400) % 200 * 5, unit="s")
    table = pd.DataFrame(places, columns=["x_m", "y_m", "height_m"]).assign(time=time, device="uav")
    table["pm25"] = air(places) + rng.normal(0, 1, len(places))
    points = rng.random((200, 3)) * size_m * [1, 1, 0.06]
    assert root_mean_square(mapped(table).mean(points) - air(points)) < 1


def test_a_plain_table_takes_no_memory_for_what_it_does_not_say():
    samples = samples_of(stations(lambda x, y, hour: 20), "pm25", START)
    assert all(field.strides[0] == 0 for field in (samples.spread, samples.trail, samples.noisiness, samples.wetness))


def test_a_record_that_cannot_fit_is_refused_before_it_is_fitted(monkeypatch):
    assert memory.free_bytes() > 0
    monkeypatch.setattr(memory, "free_bytes", lambda: 10**8)
    table = pd.DataFrame({"time": START, "device": 0, "x_m": 0.0, "y_m": 0.0, "pm25": np.ones(1_100_000)})
    with pytest.raises(InputError, match=r"1,100,000 rows .* --from"):
        mapped(table)
