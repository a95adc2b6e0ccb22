import json

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from pyproj import CRS, Transformer

import airswarm
from airswarm import InputError
from airswarm.learning.mapping.estimate import SOURCE_COLUMNS, Estimate
from airswarm.results.run import load_results


@pytest.fixture
def stations(tmp_path):
    """Two days of three stations that read 20, 40 and 60 on the first day and twice that on the second."""
    times = pd.date_range("2024-03-01", periods=48, freq="h")
    sites = ("a", 48.80, 2.30, 20), ("b", 48.85, 2.36, 40), ("c", 48.90, 2.30, 60)
    rows = [(t, name, lat, lon, level * t.day, 150) for t in times for name, lat, lon, level in sites]
    pd.DataFrame(rows, columns=["time", "device", "lat", "lon", "pm25", "pm10"]).to_csv(
        tmp_path / "in.csv", index=False
    )
    return tmp_path / "in.csv"


def test_the_command_writes_a_folder_that_opens(cli, stations, tmp_path):
    (tmp_path / "at.csv").write_text("name,lat,lon,pm25\n=top,48.90,2.30,1\nfar,50,4,2\nfoot,48.80,2.30,3\n")
    done = cli("map", stations, "--at", "at.csv", "--to", "2024-03-01", "--no-render", "--out", "out")
    assert done.returncode == 0, done.stderr
    points = pd.read_csv(tmp_path / "out/points.csv")
    assert points["pm25_given"].tolist() == [1, 2, 3]
    assert points["known"].tolist() == [1, 0, 1]
    assert points["pm25"][[0, 2]].tolist() == pytest.approx([60, 20], rel=0.05)
    assert not points["name"][0].startswith("=")
    assert {"lat", "lon", "height_m", "rate_g_s"} <= set(pd.read_csv(tmp_path / "out/sources.csv"))
    assert load_results(tmp_path / "out").summary["map"]["pollutants"] == ["pm25", "pm10"]
    assert json.loads((tmp_path / "out/summary.json").read_text())["counts"] == {"devices": 3, "readings": 72}
    assert (tmp_path / "out/report.html").exists()

    field = xr.load_dataset(tmp_path / "out/field.nc")
    assert field["pm25"].attrs["standard_name"] == "mass_concentration_of_pm2p5_ambient_aerosol_particles_in_air"
    assert field.sizes["height"] == 1
    to_map = Transformer.from_crs("EPSG:4326", CRS.from_cf(field[field["pm25"].attrs["grid_mapping"]].attrs))
    x, y = to_map.transform(48.90, 2.30)
    assert field["pm25"].sel(x=x, y=y, method="nearest").item() == pytest.approx(60, rel=0.2)


@pytest.mark.parametrize(
    ("wind", "cause"),
    [
        ("time,lat,lon,wind_speed,wind_dir\n2024-03-01 07:00,48.8,2.3,3,270\n", "on one clock"),
        ("time,wind_speed,wind_dir\n2024-03-01 19:00,3,270\n", "on one clock"),
        ("time,wind_speed\n2024-03-01 09:00,3\n", "have no wind_dir"),
    ],
)
def test_a_wind_that_cannot_be_used_is_explained(tmp_path, wind, cause):
    rows = "".join(f"2024-03-01 09:0{k},48.80{k},2.3,{20 * k},{30 + k}\n" for k in range(6))
    (tmp_path / "drone.csv").write_text("time,lat,lon,Altitude above takeoff (m),pm25\n" + rows)
    (tmp_path / "wind.csv").write_text(wind)
    results = airswarm.map([tmp_path / "drone.csv", tmp_path / "wind.csv"], effort="low")
    assert cause in " ".join(results.summary["notes"])
    assert results.readings["height_m"].max() == 100


def test_a_masts_file_gives_the_wind_but_does_not_frame_the_map(tmp_path):
    rows = "".join(f"2024-03-01 09:0{k},48.80{k},2.3,{30 + k}\n" for k in range(6))
    (tmp_path / "car.csv").write_text("time,lat,lon,pm25\n" + rows)
    rows = "".join(f"2024-03-01 09:0{k},48.83,2.3,3,270\n" for k in range(9))
    (tmp_path / "mast.csv").write_text("time,lat,lon,wind_speed,wind_dir\n" + rows)
    results = airswarm.map([tmp_path / "car.csv", tmp_path / "mast.csv"], method="idw")
    assert results.readings.dropna(subset="pm25")["wind_speed"].tolist() == pytest.approx([3] * 6)
    assert results.summary["counts"] == {"devices": 1, "readings": 6}
    assert np.ptp(results.field["y"].to_numpy()) < 800


def test_points_with_times_get_their_own_hour(stations):
    times = pd.to_datetime(["2024-03-02 12:00", "2024-03-01 12:00", None, "2024-05-01 00:00"])
    points = airswarm.map(stations, at=pd.DataFrame({"lat": 48.85, "lon": 2.36, "time": times})).points
    assert points["pm25"][:3].tolist() == pytest.approx([80, 40, 60], rel=0.05)
    assert points["known"].tolist() == [1, 1, 1, 0]


def test_times_without_a_zone_are_on_the_readings_clock(stations):
    results = airswarm.map(stations, tz="Europe/Paris", start="2024-03-02", method="mean")
    assert results.summary["window"][0] == "2024-03-02T00:00:00+01:00"
    assert results.field["pm25"].mean() == pytest.approx(80)


def test_the_last_outing_is_mapped_even_across_the_date_line(tmp_path):
    seconds = np.concatenate([np.arange(60) * 5, 86_400 + np.arange(60) * 5])
    lon = (np.tile(np.linspace(179.995, 180.005, 60), 2) + 180) % 360 - 180
    columns = {"lat": -16.8, "lon": lon, "height_m": np.tile(np.arange(60) + 20, 2), "pm25": np.repeat([90, 10], 60)}
    time = pd.Timestamp("2024-03-01 10:00") + pd.to_timedelta(seconds, unit="s")
    pd.DataFrame({"time": time, "device": "uav", **columns}).to_csv(tmp_path / "in.csv", index=False)
    results = airswarm.map(tmp_path / "in.csv", validate=True)
    assert results.field["pm25"].where(results.field["known"] > 0).median() == pytest.approx(10, rel=0.05)
    assert np.ptp(results.field["x"].to_numpy()) < 2000
    assert results.field.sizes["height"] > 5
    assert "2 outings" in " ".join(results.summary["notes"])
    assert results.summary["held_out"] == "stretches of the track"
    assert results.summary["validation"]["pm25"]["idw"]["rmse"] < 0.01


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"method": "krigging"}, "Did you mean 'kriging'"),
        ({"start": "01/03/2024"}, "--from 01/03/2024: not a time"),
        ({"start": "2024-03-02", "end": "2024-03-01"}, "Swap"),
        ({"start": "2025-01-01"}, "run from 2024-03-01"),
        ({"start": "2024-03-01T00:00Z"}, "--tz"),
        ({"pollutants": ["o3"]}, "hold only pm25, pm10"),
        ({"pollutants": ["dust"]}, "--pollutant dust: the files hold only"),
        ({"standard": "mars"}, "--standard: .*mars"),
        ({"cell_m": 0.5}, "over the limit"),
        ({"cell_m": -1}, "positive"),
        ({"wind": "3 W"}, "such as 3.5@270"),
        ({"wind_height_m": 0}, "--wind-height 0"),
        ({"at": pd.DataFrame({"lat": [1.0]})}, "needs a lat and a lon"),
    ],
)
def test_bad_input_is_named_and_leaves_nothing(stations, tmp_path, options, words):
    with pytest.raises(InputError, match=words):
        airswarm.map(stations, tmp_path / "out", **options)
    assert [path.name for path in tmp_path.iterdir()] == ["in.csv"]


def test_a_pollutant_may_be_spelled_as_it_is_printed(stations):
    assert airswarm.map(stations, pollutants=["PM2.5"], method="idw").summary["map"]["pollutants"] == ["pm25"]


def test_an_index_is_not_mapped_as_a_concentration(tmp_path):
    (tmp_path / "index.csv").write_text("time,lat,lon,aqi\n2025-03-01 09:00,30,120,80\n")
    with pytest.raises(InputError, match="only an index"):
        airswarm.map(tmp_path / "index.csv")


def test_a_long_records_map_shows_each_station_as_it_measured(tmp_path):
    rng, levels = np.random.default_rng(0), [30, 52, 48, 70, 50, 55]
    places = np.array([30, 120]) + rng.uniform(0, 0.2, (6, 2))
    hours = pd.date_range("2025-03-01", periods=200, freq="h")
    tables = [
        pd.DataFrame(
            {"time": hours, "device": f"s{n}", "lat": lat, "lon": lon, "pm25": level * rng.uniform(0.9, 1.1, 200)}
        )
        for n, (level, (lat, lon)) in enumerate(zip(levels, places, strict=True))
    ]
    pd.concat(tables).to_csv(tmp_path / "network.csv", index=False)
    pm25 = airswarm.map(tmp_path / "network.csv").field["pm25"]
    assert (pm25.min().item(), pm25.max().item()) == pytest.approx((30, 70), rel=0.03)


@pytest.fixture
def site(tmp_path):
    """Methane on masts of 1 to 12 m over 30 m, in local metres, with one open path that leaves the site."""
    rows = [
        (f"2025-03-01 09:{minute:02}", f"m{x}-{y}-{z}", x, y, z, None, None, 2 + z / 10)
        for minute in range(4)
        for x in (0, 30)
        for y in (0, 30)
        for z in (1, 5, 12)
    ]
    rows.append(("2025-03-01 09:02", "laser", 0, 0, 5, -25, 0, 2.5))
    names = ["time", "device", "x_m", "y_m", "height_m", "end_x_m", "end_y_m", "ch4_ppm"]
    pd.DataFrame(rows, columns=names).to_csv(tmp_path / "site.csv", index=False)
    return tmp_path / "site.csv"


def test_a_small_site_in_local_metres_is_mapped_with_no_place_on_earth(site, tmp_path):
    (tmp_path / "at.csv").write_text("x_m,y_m,height_m\n30,30,12\n300,0,2\n")
    results = airswarm.map(site, tmp_path / "out", at=tmp_path / "at.csv", start="09:01", method="idw", render=False)
    field = load_results(tmp_path / "out").field
    assert not {"lat", "lon", "crs", "aqi"} & set(field.variables)
    assert -45 < field["x"].min() < -25
    assert 12 < field["height"].max() < 15
    assert results.summary["window"][0] == "2025-03-01T09:01:00"
    assert results.points["ch4"][0] == pytest.approx(3.2 * 655.7, rel=0.01)
    assert results.points["known"].tolist() == [1, 0]
    with pytest.raises(InputError, match="--position"):
        airswarm.map(site, osm=site, method="idw")


def test_a_stated_wind_and_the_ends_of_paths_reach_the_mapper(site):
    results = airswarm.map(site, position="60,25", wind="3.5@250", wind_height_m=2.4, method="idw")
    readings = results.estimates["ch4"].job.readings
    assert readings[["wind_speed", "wind_dir", "wind_height_m"]].drop_duplicates().values.tolist() == [[3.5, 250, 2.4]]
    path = readings[readings["device"] == "laser"].iloc[0]
    assert (path["end_x_m"] - path["x_m"], path["end_y_m"] - path["y_m"]) == pytest.approx((-25, 0), abs=0.01)


def test_buildings_on_the_map_are_put_in_its_scene(site, tmp_path):
    def house(lon):
        ring = [[lon, 60], [lon + 1e-4, 60], [lon + 1e-4, 60.0001], [lon, 60.0001], [lon, 60]]
        shape = {"type": "Polygon", "coordinates": [ring]}
        return {"type": "Feature", "properties": {"height": 7}, "geometry": shape}

    (tmp_path / "b.geojson").write_text(
        json.dumps({"type": "FeatureCollection", "features": [house(25), house(25.002)]})
    )
    [box] = airswarm.map(site, position="60,25", osm=tmp_path / "b.geojson", method="idw").scene["buildings"]
    assert (box[2] - box[0], box[3] - box[1], box[4]) == pytest.approx((5.6, 11.1, 7), abs=0.15)


def test_a_bad_row_is_named_by_its_line_and_changes_nothing_else(tmp_path):
    rows = [f"2025-03-01 09:{k:02},car,{48 + k / 1000:.3f},2.3,{20 + k % 7}\n" for k in range(40)]
    (tmp_path / "good.csv").write_text("time,device,lat,lon,pm25\n" + "".join(rows[:9] + rows[10:]))
    rows[9] = rows[9].replace("48.009", "49.009")
    (tmp_path / "bad.csv").write_text("time,device,lat,lon,pm25\n" + "".join(rows))
    good, bad = (airswarm.map(tmp_path / name, method="idw") for name in ("good.csv", "bad.csv"))
    xr.testing.assert_identical(good.field, bad.field)
    assert "bad.csv line 11" in bad.summary["notes"][0]


def test_a_source_outside_the_readings_is_on_the_map_and_in_words(site, tmp_path, monkeypatch):
    source = {"x_m": -70, "y_m": 0, "height_m": 1, "within_m": 3.21, "rate_g_s": 0.003, "stop_s": 120}
    found = pd.DataFrame([source | {"rate_lo": 0.002, "rate_hi": 0.005}], columns=SOURCE_COLUMNS, dtype=float)
    monkeypatch.setattr(Estimate, "sources", found)
    results = airswarm.map(site, tmp_path / "out", position="60,25", method="idw", render=False)
    assert results.field["x"].min() < -75
    written = pd.read_csv(tmp_path / "out/sources.csv").iloc[0]
    assert written[["species", "rate_lo", "stop"]].tolist() == ["ch4", 0.002, "2025-03-01T09:02:00"]
    page = (tmp_path / "out/report.html").read_text(encoding="utf-8")
    assert "CH₄: within 3.2 m of 60.000" in page
    assert "0.00300 g/s (0.0020 to 0.0050) or 0.0108 kg/h (0.0072 to 0.018); on until 09:02" in page
