import numpy as np
import pandas as pd
import pytest

from airswarm.errors import InputError

AREA = {"lat": 40, "lon": 116}


@pytest.fixture
def files(tmp_path):
    """Two days at two stations inside the area and one outside, as a file with its stations beside it."""

    def write(zone=""):
        hours = pd.date_range("2024-01-10", periods=48, freq="h")
        rows = [
            (f"{time:%Y-%m-%dT%H:%M}{zone}", name, level + hour, 40, 2, 350 if hour % 2 else 10)
            for hour, time in enumerate(hours)
            for name, level in (("west", 100), ("east", 200), ("far", 50))
            if (name, hour) != ("east", 30)
        ]
        columns = ["time", "station", "pm25", "no2 (ug/m3)", "wind_speed", "wind_dir"]
        pd.DataFrame(rows, columns=columns).to_csv(tmp_path / "air.csv", index=False)
        (tmp_path / "stations.csv").write_text("station,lat,lon\nwest,40,115.99\neast,40,116.01\nfar,40.1,116\n")
        return {"path": tmp_path / "air.csv", "date": "2024-01-11"}

    return write


def at_stations(world, t_s):
    return world.air.sample(t_s, world.observed_stations[["x_m", "y_m"]].assign(z=3).to_numpy())


def test_stations_set_the_air_and_the_weather(world, files):
    built = world(area=AREA, observations=files(), city={"vehicles_h": 0}, weather={"meander_deg": 0})
    assert built.start == pd.Timestamp("2024-01-11 09:00")
    assert built.sources.empty
    assert built.observed_stations["device"].tolist() == ["east", "west"]
    np.testing.assert_allclose(at_stations(built, 0)[:, [0, 2]], [[233, 40], [133, 40]], rtol=0.01)
    np.testing.assert_allclose(at_stations(built, 6 * 3600)[:, 0], [239, 139], rtol=0.01)
    np.testing.assert_allclose(at_stations(built, -3 * 3600)[:, 0], [230, 130], rtol=0.02)
    np.testing.assert_allclose(at_stations(built, 0)[:, 1], 1.7 * at_stations(built, 0)[:, 0], rtol=0.2)
    np.testing.assert_allclose(built.weather.wind(1800, 10), [0, -2], atol=1e-6)


def test_the_weather_can_be_left_to_the_scenario(world, files):
    observations = files() | {"weather": ["wind_dir"]}
    now = world(area=AREA, observations=observations, weather={"meander_deg": 0, "wind_speed_m_s": 7}).weather.at(0)
    assert (now.wind_speed, now.wind_dir) == pytest.approx((7, 350))


def test_stations_set_further_species_in_the_scenarios_own_names_and_units(world, tmp_path):
    hours = pd.date_range("2025-04-15", periods=24, freq="h")
    columns = {"lat": 40.0, "lon": 116.0, "CH4 (ppm)": 2.5, "Benzene (ppb)": 2.0, "NO (ug/m3)": 50.0, "PM2.5": 100.0}
    pd.DataFrame({"time": hours, "station": "a", **columns}).to_csv(tmp_path / "air.csv", index=False)
    keys = {"area": AREA, "observations": {"path": tmp_path / "air.csv"}, "city": {"vehicles_h": 0}}
    built = world(species={"ch4": {}, "no": {}, "pm1": {}, "benzene": {"molar_mass_g": 78.11}}, **keys)
    air = dict(zip(built.species, at_stations(built, 0)[0], strict=True))
    assert [air[name] for name in ("ch4", "benzene", "no")] == pytest.approx([2.5 * 655.7, 2 * 3.193, 50], rel=0.01)
    assert air["pm1"] == pytest.approx(70, rel=0.05)
    with pytest.raises(InputError, match="Benzene is in ppb, but the scenario has it in µg/m³"):
        world(species={"benzene": {}}, **keys)


def test_history_is_the_record_with_its_gaps_and_nothing_later(world, files):
    built = world(area=AREA, observations=files())
    history = built.history(5).pivot(index="time", columns="device", values="pm25")
    np.testing.assert_array_equal(history["east"], [229, np.nan, 231, 232, 233])
    extra = pd.concat([built.observed_stations, pd.DataFrame({"device": ["new"], "x_m": [0.0], "y_m": [0.0]})])
    assert built.history(5, extra).groupby("device").size().to_dict() == {"east": 4, "new": 5, "west": 5}


def test_files_in_utc_are_put_on_the_local_clock(world, files):
    built = world(area=AREA, observations=files("Z"))
    assert built.history(1)["pm25"].tolist() == [225, 125]


def test_a_wrong_day_or_place_says_what_the_files_hold(world, files):
    with pytest.raises(InputError, match=r"from 2024-01-10 00:00 to 2024-01-11 23:00.*observations\.date"):
        world(area=AREA, observations=files() | {"date": "2024-01-12"})
    with pytest.raises(InputError, match=r"no station lies within 50 km.*area\.lat to 40\.000"):
        world(observations=files())
    with pytest.raises(InputError, match=r"--set observations\.path="):
        world(observations={})


def test_beijings_first_red_alert(world, data):
    area = {"lat": 39.93, "lon": 116.4, "width_m": 13_000, "length_m": 13_000, "cell_m": 250}
    built = world(area=area, start="2015-12-08 10:00", observations={"path": data / "beijing"})
    assert len(built.observed_stations) == 6
    raw = pd.read_csv(next((data / "beijing").glob("*Dongsi*"))).set_index(["year", "month", "day", "hour"])
    record = raw.loc[2015, 12, 8, 10]
    dongsi = at_stations(built, 0)[built.observed_stations["device"] == "Dongsi"][0]
    np.testing.assert_allclose(dongsi[[0, 3, 5]], record[["PM2.5", "SO2", "CO"]].astype(float), rtol=0.05)
    assert built.weather.at(0).temperature_c == pytest.approx(record["TEMP"], abs=1.5)
    assert built.weather.at(0).humidity_pct > 60
