"""A drone flies due north at 0.0001° a second from 50 N 20 E, starting at 10:00:00 UTC, and climbs 2 m a second."""

import importlib
import re
import struct

import numpy as np
import pandas as pd
import pytest

from airswarm import InputError
from airswarm.environment.readers import read_options, read_readings

START = pd.Timestamp("2025-05-14 10:00:00")
UNIX = int(START.timestamp())
SECONDS = range(21)


def sensor(seconds=(2.5, 7, 18), hours=2):
    return "time,pm25\n" + "".join(f"{START + pd.Timedelta(hours=hours, seconds=s)},{s}\n" for s in seconds)


def track(seconds=SECONDS, lon=20, zone="Z"):
    rows = (f"{(START + pd.Timedelta(seconds=s)).isoformat()}{zone},{50 + s / 1e4},{lon},{2 * s}\n" for s in seconds)
    return "time,lat,lon,rel_alt\n" + "".join(rows)


def gpx():
    point = '<trkpt lat="{}" lon="20"><ele>{}</ele><time>2025-05-14T10:00:{:02}Z</time></trkpt>\n'
    points = "".join(point.format(50 + s / 1e4, 200 + 2 * s, s) for s in SECONDS)
    return f'<?xml version="1.0"?>\n<gpx xmlns="http://www.topografix.com/GPX/1/1"><trk>{points}</trk></gpx>'.encode()


def airdata():
    """Five rows a second under stamps of whole seconds, in feet, with no fix at first."""
    rows = "".join(
        f"{ms + 7000},2025-05-14 10:00:{ms // 1000:02},{50 + ms / 1e7},20,{ms / 500 / 0.3048},Available with HD 360\n"
        for ms in range(200, 21_000, 200)
    )
    header = "time(millisecond),datetime(utc),latitude,longitude,height_above_takeoff(feet),wind_speed(mph)"
    return f"{header}\n7000,2025-05-14 10:00:00,0,0,0,\n{rows}".encode()


def dji():
    rows = "".join(f"5/14/2025,12:00:{s:02}.00 PM,0m {s}s,{50 + s / 1e4},20,{2 * s}\n" for s in SECONDS)
    header = "CUSTOM.date [local],CUSTOM.updateTime [local],OSD.flyTime,OSD.latitude,OSD.longitude,OSD.height [m]"
    return f"sep=,\n{header}\n{rows}".encode()


def ulog():
    def message(kind, body):
        return struct.pack("<Hc", len(body), kind) + body

    topics = {
        b"vehicle_gps_position": b"uint64_t timestamp;uint64_t time_utc_usec;uint8_t fix_type;",
        b"vehicle_global_position": b"uint64_t timestamp;double lat;double lon;float alt;",
    }
    log = b"ULog\x01\x12\x35\x01" + bytes(8) + b"".join(message(b"F", b":".join(topic)) for topic in topics.items())
    log += b"".join(message(b"A", struct.pack("<BH", 0, number) + name) for number, name in enumerate(topics))
    for s in SECONDS:
        log += message(b"D", struct.pack("<HQQB", 0, (s + 90) * 10**6, (UNIX + s) * 10**6 * (s > 1), 3 * (s > 1)))
        log += message(b"D", struct.pack("<HQddf", 1, (s + 90) * 10**6, 50 + s / 1e4, 20, 200 + 2 * s))
    return log


def dataflash():
    def form(number, length, name, types, fields):
        return b"\xa3\x95\x80" + struct.pack("<BB4s16s64s", number, length, name, types, fields)

    log = form(128, 89, b"FMT", b"BBnNZ", b"Type,Length,Name,Format,Columns")
    log += form(1, 31, b"GPS", b"QBBIHLLe", b"TimeUS,I,Status,GMS,GWk,Lat,Lng,Alt")
    log += form(2, 27, b"POS", b"QLLff", b"TimeUS,Lat,Lng,Alt,RelHomeAlt")
    for s in SECONDS:
        # The Wednesday of GPS week 2366, whose clock is 18 s ahead of UTC.
        week_ms, place = (3 * 86400 + 36_000 + 18 + s) * 1000, (500_000_000 + 1000 * s, 200_000_000)
        log += b"\xa3\x95\x01" + struct.pack("<QBBIHiii", (s + 90) * 10**6, 0, 3, week_ms, 2366, *place, 0)
        log += b"\xa3\x95\x02" + struct.pack("<Qiiff", (s + 90) * 10**6, *place, 200 + 2 * s, 2 * s)
    return log


def text_log():
    forms = "FMT, 128, 89, FMT, BBnNZ, Type,Length,Name,Format,Columns\n"
    forms += "FMT, 1, 31, GPS, QBBIHLLe, TimeUS,I,Status,GMS,GWk,Lat,Lng,Alt\n"
    row = "GPS, {}, 0, 3, {}, 2366, {}, 20.0, {}\n"
    return (
        forms + "".join(row.format(s * 10**6, (295_218 + s) * 1000, 50 + s / 1e4, 200 + 2 * s) for s in SECONDS)
    ).encode()


def tlog(version="v10"):
    """From a laptop whose clock is a minute fast."""
    common = importlib.import_module(f"pymavlink.dialects.{version}.common")
    link, log = common.MAVLink(None, 1), b""
    for s in SECONDS:
        place = link.global_position_int_encode(s, 500_000_000 + 1000 * s, 200_000_000, 0, 2000 * s, 0, 0, 0, 0)
        for message in (link.system_time_encode((UNIX + s) * 10**6, 1000 + s), place):
            log += struct.pack(">Q", (UNIX + 60 + s) * 10**6) + message.pack(link)
    return log


LOGS = {"a.gpx": gpx, "airdata.csv": airdata, "dji.csv": dji, "a.ulg": ulog, "a.BIN": dataflash, "a.tlog": tlog}
LOGS |= {"a.log": text_log, "mavlink2.tlog": lambda: tlog("v20")}


def joined(paths, **options):
    return read_readings(paths, read_options(**options))


@pytest.mark.parametrize("name", LOGS)
def test_a_sensor_takes_its_place_from_any_flight_log(write, tmp_path, name):
    write(sensor())
    (tmp_path / name).write_bytes(LOGS[name]())
    table = joined(tmp_path, tz="Europe/Warsaw", ground_m=200).table
    assert table["time"][1].isoformat() == "2025-05-14T12:00:07+02:00"
    expected = [[50 + s / 1e4, 20, 2 * s] for s in (2.5, 7, 18)]
    assert table[["lat", "lon", "height_m"]].to_numpy() == pytest.approx(np.array(expected), abs=1e-6)


@pytest.mark.parametrize("name", ["a.gpx", "a.ulg", "a.BIN", "a.tlog"])
def test_a_log_cut_short_gives_what_it_has_and_a_stub_is_refused(write, tmp_path, name):
    data, paths = LOGS[name](), [write(sensor()), tmp_path / name]
    paths[1].write_bytes(data[: len(data) * 2 // 3])
    assert joined(paths, tz="+02:00", ground_m=200).table["lat"].notna().tolist() == [True, True, False]
    paths[1].write_bytes(data[:30])
    with pytest.raises(InputError, match=name):
        joined(paths, tz="+02:00", ground_m=200)


def test_short_gaps_are_bridged_and_the_rest_are_counted(write):
    paths = [write(sensor((3, 30, 61, 90))), write(track([0, 1, 8, 9, 10, 60, 61, 62]), "track.csv")]
    reading = joined(paths, tz="+02:00")
    assert reading.table["lat"].fillna(0).tolist() == [50.0003, 0, 50.0061, 0]
    assert any("2 of 4 readings found no position" in note for note in reading.notes)


@pytest.mark.parametrize(
    ("hours", "zone", "options", "message"),
    [
        (2, "Z", {}, r"meet with --tz \+02:00"),
        (5.5, "Z", {"tz": "UTC"}, r"at UTC\+05:30: pass --tz \+05:30 or --clock-offset readings.csv=-19800"),
        (-7, "", {}, r"zone -07:00 from the other's: pass --clock-offset readings.csv=25200"),
        (48, "", {}, r"Check the date.*--clock-offset readings.csv=-172802"),
    ],
)
def test_times_that_do_not_overlap_name_the_likely_zone(write, hours, zone, options, message):
    with pytest.raises(InputError, match=message):
        joined([write(sensor(hours=hours)), write(track(zone=zone), "track.csv")], **options)


def test_a_log_whose_seconds_a_spreadsheet_dropped_is_not_joined(write):
    with pytest.raises(InputError, match="lost their seconds"):
        joined([write(re.sub(r":\d\d,", ",", sensor((2, 7, 18)))), write(track(), "track.csv")], tz="+02:00")


def test_a_clock_offset_moves_one_file(write):
    paths = [write(sensor((15,)), "2025-05-14 a.csv"), write(track(), "track.csv")]
    assert joined(paths, tz="+02:00", clock_offset="2025-05-14 a.csv=-12,track=1").table["lat"][0] == 50.0002
    with pytest.raises(InputError, match=r"'trak\.csv' is not among the files\. Did you mean 'track\.csv'"):
        joined(paths, clock_offset="trak.csv=1")


def test_two_drones_at_once_are_told_apart_by_name_or_refused(write):
    tracks = [write(track(), "flight_1.csv"), write(track(lon=20.01), "flight_2.csv")]
    sensors = [write(sensor((5,)), f"sensor{number}.csv") for number in (1, 2)]
    assert joined([*tracks, *sensors], tz="+02:00").table["lon"].tolist() == [20, 20.01]
    with pytest.raises(InputError, match="different places at the same time"):
        joined([*tracks, write(sensor())], tz="+02:00")


def test_a_number_in_the_folders_name_does_not_confuse_two_drones(tmp_path):
    folder = tmp_path / "day 1 of 2"
    folder.mkdir()
    files = {"flight_1": track(), "flight_2": track(lon=20.01), "sensor1": sensor((5,)), "sensor2": sensor((5,))}
    for name, text in files.items():
        (folder / f"{name}.csv").write_text(text)
    assert joined([folder / f"{name}.csv" for name in files], tz="+02:00").table["lon"].tolist() == [20, 20.01]


def test_flights_in_turn_serve_one_log_and_a_listed_station_stays_put(write):
    files = [write(sensor((5, 105))), write(track(), "a.csv"), write(track(range(100, 121)), "b.csv")]
    files += [write(sensor((6,)), "roof.csv"), write("station,lat,lon\nroof,51,21\n", "stations.csv")]
    assert joined(files, tz="+02:00").table["lat"].tolist() == [50.0005, 51, 50.0105]


def test_a_sensor_with_its_own_fixes_takes_only_the_height(write):
    text = "time,lat,lon,altitude,pm25\n2025-05-14T10:00:05Z,50.00051,20,260,1\n"
    row = joined([write(text), write(track(), "track.csv")]).table.iloc[0]
    assert row[["lat", "height_m"]].tolist() == [50.00051, 10]


def test_a_track_crosses_the_date_line(write):
    text = "time,lat,lon\n2025-05-14 12:00:00,-17,179.9999\n2025-05-14 12:00:04,-17,-179.9997\n"
    assert joined([write(sensor((3,))), write(text, "track.csv")]).table["lon"][0] == pytest.approx(-179.9998)


def test_a_track_alone_has_no_pollutant_and_a_stray_log_in_a_folder_is_skipped(write, tmp_path):
    with pytest.raises(InputError, match="no pollutant"):
        joined(write(track(), "track.csv"))
    write(sensor())
    (tmp_path / "firmware.bin").write_bytes(bytes(range(255)))
    assert joined(tmp_path, tz="+02:00").table["lat"].count() == 3
