import numpy as np
import pandas as pd
import pytest

from airswarm.environment.readers.readings import read_readings
from airswarm.environment.species import species_in
from airswarm.learning.mapping.screening.screen import screen

START = pd.Timestamp("2025-03-04 13:00")
ROWS = 200


def track(name, x, y, height, pm25, step_s=2, start=START):
    x, y, height, pm25 = np.broadcast_arrays(x, y, height, pm25)
    time = start + pd.to_timedelta(np.arange(len(x)) * step_s, unit="s")
    place = {"lat": 52 + y / 111_200, "lon": 13 + x / 68_500, "height_m": height.astype(float)}
    return pd.DataFrame({"time": time, "device": name, **place, "pm25": pm25.astype(float)})


def plume(y):
    return 90 * np.exp(-((y / 40) ** 2))


def drone(name="a", seed=0, rows=ROWS, **more):
    rng = np.random.default_rng(seed)
    along = np.arange(rows)
    y = 400 * np.abs(along / 25 % 2 - 1) - 200 + rng.normal(0, 1.5, rows)
    pm25 = (25 + plume(y) + rng.normal(0, 2, rows)).round(1)
    return track(name, 2.0 * along + 100 * seed, y, 70 + rng.normal(0, 0.5, rows), pm25, **more)


def station(name="a", seed=0, rows=ROWS, step_s=60, wander_m=0):
    rng = np.random.default_rng(seed)
    pm25 = (30 + 18 * np.sin(np.arange(rows) / 30) + rng.normal(0, 2, rows)).round(1)
    return track(name, 300 * seed + rng.normal(0, wander_m, rows), 0, 3, pm25, step_s)


def hourly(name="a", seed=0):
    return station(name, seed, step_s=3600)


def wandering(name="a", seed=0):
    return station(name, seed, wander_m=4)


def screened(*tables):
    """The lines that were dropped, those whose value was, and the notes. Rows are numbered as they are given."""
    whole = pd.concat(tables, ignore_index=True)
    result = screen(
        whole.sort_values(["time", "device"]), ["pm25"], lambda rows: pd.DataFrame({"file": "in.csv", "line": rows})
    )
    dropped = sorted(set(whole.index) - set(result.table.index))
    return dropped, sorted(result.table.index[result.table["pm25"].isna()]), result.notes


FAULTS = {
    "far": ("lat", lambda lat: lat + 0.3),
    "near": ("lon", lambda lon: lon + 0.03),
    "zero": ("lon", lambda lon: 0 * lon),
    "sign": ("lat", lambda lat: -lat),
    "garbage": ("lon", lambda lon: lon + np.random.default_rng(0).uniform(1, 50, len(lon))),
    "spike": ("height_m", lambda height: height + 900),
    "day late": ("time", lambda time: time + pd.Timedelta(days=1)),
    "days early": ("time", lambda time: time - pd.Timedelta(days=3)),
    "years": ("time", lambda time: time - pd.Timedelta(days=7168)),
    "unset": ("time", lambda time: time - (time.min() - pd.Timestamp("1970-01-01"))),
}


@pytest.mark.parametrize("device", [drone, station, wandering, hourly])
def test_each_fault_is_set_aside_wherever_it_falls(device):
    for fault, (name, spoil) in FAULTS.items():
        if device is hourly and "day" in fault:
            continue  # one more reading on another day of a long record
        for rows in ([77], [0], [ROWS - 1], range(90, 96), range(4), range(ROWS - 4, ROWS), [30, 33, 120]):
            table = device()
            table.loc[list(rows), name] = spoil(table.loc[list(rows), name])
            dropped, blanked, notes = screened(table, device("b", 1))
            assert (dropped, blanked) == (list(rows), []), (fault, rows)
            assert "in.csv line" in notes[0]
            assert str(rows[0]) in notes[0]


def test_a_long_burst_a_lost_height_and_a_wrong_hour():
    far, grounded, late = drone(), drone(), drone()
    far.loc[:39, "lat"] -= 2
    grounded.loc[50, "height_m"] = 0
    late.loc[60:69, "time"] += pd.Timedelta(hours=1)
    assert [screened(table)[0] for table in (far, grounded, late)] == [list(range(40)), [50], list(range(60, 70))]


def test_a_wrong_day_is_found_in_a_file_that_was_sorted_afterwards():
    table = drone()
    table.loc[60:65, "time"] += pd.Timedelta(days=1)
    assert screened(table.sort_values("time"))[0] == list(range(ROWS - 6, ROWS))


@pytest.mark.parametrize("fault", ["zero", "sign", "spike", "day late", "years"])
@pytest.mark.parametrize("named", [True, False])
def test_a_fault_in_an_array_of_samplers_read_once(fault, named):
    table = track("s", np.arange(40) * 5, np.arange(40) % 7 * 9, 1.5, np.arange(40) % 9, step_s=0)
    table["device"] += table.index.astype(str) if named else ""
    name, spoil = FAULTS[fault]
    table.loc[[12], name] = spoil(table.loc[[12], name])
    assert screened(table)[0] == [12]


def real_records():
    rng, along = np.random.default_rng(1), np.arange(ROWS)
    noise = rng.normal(0, 2, ROWS)
    tomorrow = START + pd.Timedelta(days=1)
    y = 400 * np.abs(along / 50 % 2 - 1) - 200
    nameless = [station("", k, 30, 3600) for k in range(24)]
    yield "a short second outing", [drone(), drone(seed=90, rows=10, start=tomorrow)]
    yield "an outing a year on", [drone(), drone(rows=30, start=START + pd.Timedelta(days=400))]
    yield "shuffled outings", [pd.concat([drone(), drone(rows=20, start=tomorrow)]).sample(frac=1, random_state=0)]
    yield "a far station", [drone(), station("b", 900, 3, 3600), station("c", 2000, 1)]
    yield "a far station without names", [*nameless, station("", 5000, 30, 3600)]
    yield "a profile to 3 km", [track("a", 0, 0, np.r_[np.zeros(150), np.arange(50) * 60], 20 + noise, 10)]
    yield "a take-off", [track("a", 0, 0, np.r_[0, 25, np.full(ROWS - 2, 50)], 20 + noise, 5)]
    yield "a parked car's errand", [track("a", (200 * (5 - np.abs(along - 100))).clip(0), 0, 2, 20 + noise, 15)]
    yield "a commuter", [track("a", 8000 * ((along % 24 > 8) & (along % 24 < 17)), 0, 2, 20 + noise, 3600)]
    yield "a relocated station", [track("a", 9000 * (along > 120), 0, 2, 20 + noise, 3600)]
    yield "spot samples", [track("a", np.repeat([0, 900, 300, 700], [80, 60, 55, 5]), 0, 2, 20 + noise, 60)]
    yield "a fix held for ten rows", [track("a", along // 10 * 250, 0, 2, 20 + noise, 1)]
    yield "an aeroplane", [track("a", 220 * along, 0, 3000 + 20 * along, 20 + noise, 1)]
    yield "a mast", [track("a", 0, 0, height, 20 + noise, 60) for height in (2, 10, 200)]
    yield "the date line", [drone().assign(lon=lambda t: (t["lon"] + 166.998 + 180) % 360 - 180)]
    yield "Greenwich", [station().assign(lon=0.0), station("b").assign(lon=0.2), station("c").assign(lon=-1.5)]
    yield "an outage", [hourly().drop(range(100, 197)), hourly("b", 1).drop(range(50, 190))]
    yield "zeros in clean air", [track("a", 0, y, 2, (plume(y) * rng.lognormal(0, 0.3, ROWS)).round())]
    yield "an upwind sampler", [track("a", 0, 0, 2, 0 * y), track("b", 90, 0, 2, (plume(y) + noise).clip(0).round(1))]
    yield "saturation", [track("a", 0, y, 2, np.minimum(20 + noise + 40 * plume(y), 500))]
    yield "one saturation", [track("a", 0, 0, 2, np.minimum(20 + noise + 40 * plume(2.0 * along - 200), 500))]
    yield "a coarse sensor", [drone(), track("b", 0, y, 2, 10 * np.round((20 + plume(y) + noise / 2) / 10))]
    yield "a held sensor", [drone(), track("b", 0, y, 2, np.repeat(20 + noise[:5], 40))]
    yield "an hourly value on every row", [drone(), track("b", 0, 0, 2, np.full(ROWS, 17))]
    yield "no noise", [track("a", 0, y, 2, (20 + plume(y)).round(1)), track("b", 500, y, 2, 20 + 0 * y)]
    yield "steady levels", [track(f"s{k}", 500 * k, 0, 2, np.full(ROWS, 10 * k * k), 3600) for k in range(4)]


def test_what_is_real_is_kept():
    assert {name: found for name, tables in real_records() if any(found := screened(*tables))} == {}


@pytest.mark.parametrize("device", [drone, station, hourly])
@pytest.mark.parametrize("rows", [range(ROWS), range(80, ROWS), range(70), range(60, 120)], ids=str)
@pytest.mark.parametrize("value", [0, 26.3, 999])
def test_a_stuck_sensor_loses_only_its_stuck_values(device, rows, value):
    table = device()
    table.loc[list(rows), "pm25"] = value
    dropped, blanked, notes = screened(table, device("b", 1), device("c", 2))
    assert (dropped, blanked) == ([], list(rows))
    assert f"'a' stuck at {value} (in.csv lines {rows[0]}," in notes[0]


def test_a_lone_sensor_that_dies_and_one_that_drops_out():
    dead, fitful = drone(), drone()
    dead.loc[50:, "pm25"] = fitful.loc[np.arange(ROWS) % 50 < 15, "pm25"] = 0
    assert screened(dead)[1] == list(range(50, ROWS))
    assert screened(fitful)[1] == [row for row in range(ROWS) if row % 50 < 15]


def test_a_stuck_sensor_among_layers_rising_air_and_smooth_readings():
    noise, along = np.random.default_rng(0).normal(0, 2, (3, ROWS)).round(1), np.arange(ROWS)
    layers = [track(f"d{k}", 5 * along, 0, 50 * k, level + noise[k]) for k, level in enumerate([80, 80, 15])]
    rising = [track(f"s{k}", 500 * k, 0, 2, 20 + 0.3 * along + noise[k], 60) for k in range(3)]
    smooth = 30 + 10 * np.sin(np.minimum(along, 120) / 5)
    assert screened(track("a", 5 * along, 0, 30, 0), *layers)[1] == list(along)
    assert screened(track("a", 90, 0, 2, 18 + 0 * along, 60), *rising)[1] == list(along)
    assert screened(track("a", 5 * along, 0, 30, smooth))[1] == list(along[120:])


def test_a_dead_station_in_a_record_of_a_few_hours():
    others = [track(f"s{k}", 900 * k, 0, 2, np.linspace(20, 60, 7) + k / 3, 3600) for k in range(11)]
    assert screened(track("a", 90, 0, 2, np.zeros(7), 3600), *others)[1] == list(range(7))


@pytest.mark.parametrize("rows", [[0], [77], [30, 140, ROWS - 1]], ids=str)
def test_a_corrupt_value_is_set_aside_and_the_plume_kept(rows):
    table = drone()
    table.loc[rows, "pm25"] = 6553.5 - np.arange(len(rows))
    dropped, blanked, notes = screened(table, drone("b", 1))
    assert (dropped, blanked) == ([], rows)
    assert "a lone spike" in notes[0]
    assert f" {rows[0]}" in notes[0]


def test_peaks_that_the_air_could_give_are_kept():
    tailed, narrow, wide, slow = drone(), drone(), drone(), hourly()
    tailed.loc[77:79, "pm25"] = 6000, 900, 200
    narrow.loc[[20, 70, 120, 170], "pm25"] = 400, 6000, 1500, 90
    wide.loc[[30, 77, 78], "pm25"] = 5000, 6000, 5500
    slow.loc[77, "pm25"] = 6000
    for table in tailed, narrow, wide, slow:
        assert screened(table) == ([], [], [])


def test_real_releases_and_a_volcano_lose_nothing(data):
    for path in [*data.glob("releases/*/*.csv"), *data.glob("surveys/vulcano/*.csv")]:
        if path.name != "truth.csv":
            read = read_readings(path)
            assert screen(read.table, list(species_in(read.table)), read.source).notes == [], path
