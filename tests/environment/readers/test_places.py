import numpy as np
import pytest
from pyproj import Geod

from airswarm import InputError
from airswarm.environment.readers import ReadOptions, read_points, read_readings, read_table

FLIGHT = "time,lat,lon,{},pm25\n2024-01-01 09:00,30.1,120.1,150,1\n2024-01-01 09:01,30.2,120.1,170,2\n"
SITES = "time,station,pm25\n2024-01-01,007,1\n2024-01-01,Dongsi,2\n2024-01-01,Lost,3\n"


@pytest.mark.parametrize("name", ["altitude", "Alt (m)", "GPS altitude", "height (MSL)", "elevation"])
def test_an_altitude_needs_the_ground_level(read, name):
    with pytest.raises(InputError, match=r"above sea level or above ground.*--ground-m"):
        read(FLIGHT.format(name))
    assert read(FLIGHT.format(name), ground_m=100).table["height_m"].tolist() == [50, 70]
    assert read(FLIGHT.format(name), columns={"height_m": name}).table["height_m"].tolist() == [150, 170]


@pytest.mark.parametrize("name", ["height_m", "Altitude AGL (m)", "relative_alt", "altitude (AGL)", "alt (m AGL)"])
def test_a_height_above_ground_is_taken_as_it_is(read, name):
    assert read(FLIGHT.format(name)).table["height_m"].tolist() == [150, 170]


def test_a_ground_level_above_the_flight_is_refused(read):
    with pytest.raises(InputError, match=r"height_m -850 is impossible.*--ground-m"):
        read(FLIGHT.format("altitude"), ground_m=1000)


@pytest.mark.parametrize(("lat", "lon"), [("33.5S", "70.25 W"), ('33°30\'00""S', "W 70°15'"), ("−33,5", "289.75")])
def test_spellings_of_coordinates(read, lat, lon):
    table = read(f'time,lat,lon,pm25\n2024-01-01,"{lat}","{lon}",1\n').table
    assert table.loc[0, ["lat", "lon"]].tolist() == [-33.5, -70.25]


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("lat,N/S,lon,E/W", "33.5,S,70.25,W"),
        ("lat,NS,lon,EW", "3330.000,S,07015.000,W"),
        ("lat (ddmm.mm),lon (dddmm.mm)", "-3330,-7015"),
        ("lat,lon", "-335000000,-702500000"),
    ],
)
def test_coordinates_as_receivers_and_autopilots_write_them(read, header, cells):
    assert read(f"time,{header},pm25\n2024-01-01,{cells},1\n").table.loc[0, ["lat", "lon"]].tolist() == [-33.5, -70.25]


def test_swapped_coordinates_are_refused(read):
    with pytest.raises(InputError, match=r"line 2: lat 120 is impossible.*swapped"):
        read("time,lat,lon,pm25\n2024-01-01,120,30,1\n")


def test_local_metres_are_placed_about_the_position(read):
    text = "time,x,y,z,pm25\n2024-01-01,300,400,25,1\n"
    assert read(text).table.loc[0, ["x_m", "y_m", "height_m"]].tolist() == [300, 400, 25]
    with pytest.raises(InputError, match="--position"):
        read(text).located()
    row = read(text, position="60,10").located().iloc[0]
    bearing, _, distance = Geod(ellps="WGS84").inv(10, 60, row.lon, row.lat)
    assert (bearing, distance) == pytest.approx((np.degrees(np.arctan2(3, 4)), 500))


def test_paths_keep_their_far_ends_their_kind_and_their_lag(read):
    text = "time,x_m,y_m,end_x_m,end_y_m,end_height_m,kind,lag_s,pm25\n2024-01-01,0,0,300,400,2,camera,3,1\n"
    kept = ["end_x_m", "end_y_m", "end_height_m", "kind", "lag_s"]
    assert read(text).table.loc[0, kept].tolist() == [300, 400, 2, "camera", 3]
    row = read(text, position="60,10").table.iloc[0]
    assert row[kept].tolist() == [300, 400, 2, "camera", 3]
    assert Geod(ellps="WGS84").inv(row.lon, row.lat, row.end_lon, row.end_lat)[2] == pytest.approx(500)
    text = "time,lat,lon,End latitude,End longitude,pm25\n2024-01-01,60,10,60.001,10.002,1\n"
    assert read(text).table.loc[0, ["end_lat", "end_lon"]].tolist() == [60.001, 10.002]


def test_every_row_knows_its_file_and_line(write):
    first = write("Title\ntime,lat,lon,pm25\n2024-01-03,30,120,3\n\n2024-01-01,,,1\n", "a.csv")
    second = write("time,lat,lon,pm25\n2024-01-02,30,120,2\n2024-01-02,30,120,2\n2024-01-04,30,120,4\n", "b.csv")
    reading = read_readings([first, second])
    assert reading.source(reading.located().index).to_numpy().tolist() == [["b.csv", 2], ["a.csv", 3], ["b.csv", 4]]


def test_x_and_y_that_look_like_degrees_need_a_word(read):
    text = "time,X,Y,pm25\n2024-01-01,120.1532,30.2711,1\n"
    with pytest.raises(InputError, match="degrees or metres"):
        read(text)
    assert read(text, columns="lon=X,lat=Y").table["lat"][0] == 30.2711


def test_stations_are_matched_loosely_and_the_rest_are_named(read, write):
    stations = write("code;name;Latitude;Longitude;altitude\n7;Park;30,5;120,5;900\n8;DONGSI;31;121;950\n", "list.csv")
    reading = read(SITES, stations=stations)
    assert reading.located()[["device", "lat"]].to_numpy().tolist() == [["007", 30.5], ["Dongsi", 31]]
    assert reading.table["height_m"].isna().all()
    assert "Not in the list of stations: 'Lost'" in reading.notes


def test_a_list_of_stations_in_the_folder_is_used(write, tmp_path):
    write(SITES)
    write("station,lat,lon,height_m\nDongsi,31,121,4\n", "sites.csv")
    write("Measured by the school.\nAsk before use.\n", "readme.txt")
    assert read_readings(tmp_path).located().iloc[0][["lat", "height_m"]].tolist() == [31, 4]


def test_a_station_in_two_places_is_refused(read, write):
    with pytest.raises(InputError, match=r"line 2 and list.csv line 3 put 'Dongsi' in different places"):
        read(SITES, stations=write("station,lat,lon\nDongsi,31,121\nDongsi,32,121\n", "list.csv"))


def test_coordinates_from_title_rows_a_name_or_the_option(read):
    body = "time,pm25\n2024-01-01,1\n"
    assert read(f"# Station: Roof\n# Lat: 30.5, Lon: 120.5\n{body}").table.loc[0, ["device", "lon"]].tolist() == [
        "Roof",
        120.5,
    ]
    assert read(body, "Home (outside) (37.5 -122.25) Primary.csv").table["lon"][0] == -122.25
    assert read(body, position="-33.5,151").table["lat"][0] == -33.5
    with pytest.raises(InputError, match="--stations file, or give --position"):
        read(body).located()


def test_places_measured_at_once_are_separate_devices_but_a_track_is_one(read):
    rows = "".join(f"2024-01-01 0{hour}:00,{lat},120,1\n" for hour in (1, 2) for lat in (30.1, 30.2))
    assert set(read(f"time,lat,lon,pm25\n{rows}", "net.csv").table["device"]) == {"net@30.1,120", "net@30.2,120"}
    assert set(read(FLIGHT.format("agl"), "flight.csv").table["device"]) == {"flight"}


@pytest.mark.parametrize(
    ("text", "name", "options"),
    [
        ("time,Site A,Site C\n2024-01-01,1,2\n", "PM2.5 hourly.csv", {}),
        ("Hourly PM2.5 (ug/m3)\ntime,Site A,Site C\n2024-01-01,1,2\n", "a.csv", {}),
        ("time,Site A,Site C\n2024-01-01,1,2\n", "a.csv", {"columns": "pm25=*"}),
        ("time,Site A_PM2.5,Site C_PM2.5\n2024-01-01,1,2\n", "a.csv", {"columns": "pm25=*_PM2.5"}),
        (",Site A,Site C\n2024-01-01,1,2\n", "pm25.csv", {}),
        ("Date,Site A,Site C,Mean,Max\n2024-01-01,1,2,1.5,2\n", "pm25.csv", {}),
        (",Site A,Site C\ntime,PM2.5,PM2.5\n2024-01-01,1,2\n", "a.csv", {}),
        ("time,Site A,Site C\n,PM2.5,PM2.5\n,ug/m3,ug/m3\n2024-01-01,1,2\n", "a.csv", {}),
    ],
)
def test_a_column_per_station(read, text, name, options):
    assert read(text, name, **options).table[["device", "pm25"]].to_numpy().tolist() == [["Site A", 1], ["Site C", 2]]


def test_columns_that_name_listed_stations_need_no_option(read, write):
    stations = write("station,lat,lon\nOld Town,30,120\nPort,31,121\n", "list.csv")
    table = read("time,Old Town PM2.5,Port PM2.5\n2024-01-01,1,2\n", stations=stations).table
    assert table[["device", "lat", "pm25"]].to_numpy().tolist() == [["Old Town", 30, 1], ["Port", 31, 2]]


def test_stations_of_an_unnamed_pollutant_are_not_guessed(read):
    with pytest.raises(InputError, match=r"no pollutant among 'time', 'A', 'B'.*pm25=\*"):
        read("time,A,B\n2024-01-01,1,2\n")


def test_points_keep_their_order_their_repeats_and_their_other_columns(write):
    path = write(
        "name;Latitude;Longitude;time\n007;31,5;121;2024-01-02\n\n007;31,5;121;2024-01-02\nb;30;120;2024-01-01\n"
    )
    points = read_points(path, ReadOptions(tz="+08:00", columns={"pm25": "x"}))
    assert points[["lat", "name"]].to_numpy().tolist() == [[31.5, "007"], [31.5, "007"], [30, "b"]]
    assert points["time"][2].isoformat() == "2024-01-01T00:00:00+08:00"
    with pytest.raises(InputError, match="line 3: no position"):
        read_points(write("lat,lon\n30,120\n,121\n"))


def test_a_plain_table_is_indexed_by_line(write):
    table = read_table(write("Labels\n\nfile;aqi;code\na.jpg;41,5;01\nb.jpg;NA;02\n"))
    assert table.loc[4].tolist() == ["a.jpg", 41.5, "01"]
    assert np.isnan(table.loc[5, "aqi"])
