import datetime as dt

import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from airswarm import InputError
from airswarm.environment.readers import ReadOptions, read_readings


def times(reading):
    return [time.isoformat() for time in reading.table["time"]]


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("2024-03-13T21:05:09.250", "2024-03-13T21:05:09.250000"),
        ("2024/3/13 9:05", "2024-03-13T09:05:00"),
        ("13/03/2024 21:05", "2024-03-13T21:05:00"),
        ("3/13/24 9:05 PM", "2024-03-13T21:05:00"),
        ("3/13/2024 12:05:00 am", "2024-03-13T00:05:00"),
        ("02.03.2024 21.05.00", "2024-03-02T21:05:00"),
        ("13-Mar-24 21:05", "2024-03-13T21:05:00"),
        ("March 2, 2024 at 9:05 p.m.", "2024-03-02T21:05:00"),
        ("02Mar2024:21:05:00", "2024-03-02T21:05:00"),
        ("Wed Mar 13 21:05:00 2024", "2024-03-13T21:05:00"),
        ("Wed, 13 Mar 2024 21:05:00 GMT", "2024-03-13T21:05:00+00:00"),
        ("2024-12-31 24:00", "2025-01-01T00:00:00"),
        ("2024-03-13 21", "2024-03-13T21:00:00"),
        ("1956-07-06 14:00", "1956-07-06T14:00:00"),
        ("1970-08-06 14:00", "1970-08-06T14:00:00"),
        ("13 März 2024 um 21:05", "2024-03-13T21:05:00"),
        ("13 févr. 2024 à 21:05", "2024-02-13T21:05:00"),
        ("mar, 13 de agosto de 2024 21:05", "2024-08-13T21:05:00"),
        ("13 мая 2024 г., 21:05", "2024-05-13T21:05:00"),
        ("13-paź-24 21:05", "2024-10-13T21:05:00"),
        ("13 - 十一月 - 2024 21:05", "2024-11-13T21:05:00"),
        ("13-11月-24 21:05", "2024-11-13T21:05:00"),
        ("20240313", "2024-03-13T00:00:00"),
        ("202403132105", "2024-03-13T21:05:00"),
        ("20240313T210500Z", "2024-03-13T21:05:00+00:00"),
        ("2024-03-13 21:05:00 -0330", "2024-03-13T21:05:00-03:30"),
        ("2024-03-13 21:05 UTC+8", "2024-03-13T21:05:00+08:00"),
        ("2024-03-13 21:00 - 22:00", "2024-03-13T21:00:00"),
        ("2024-03-13 21:05 IST", "2024-03-13T21:05:00"),
        ("2024/3/13 下午 9:05", "2024-03-13T21:05:00"),
        ("1710363900", "2024-03-13T21:05:00+00:00"),
        ("1710363900500", "2024-03-13T21:05:00.500000+00:00"),
        ("45364.878472222", "2024-03-13T21:05:00"),
    ],
)
def test_spellings_of_a_time(read, cell, expected):
    assert times(read(f'time,pm25\n"{cell}",1\n')) == [expected]


@pytest.mark.parametrize(
    "text",
    [
        "date,time,pm25\n2024-03-13,9:05 PM,1",
        "date,time,pm25\n2024-03-13 00:00:00,21:05,1",
        "date,time,pm25\n20240313,2105,1",
        "date,time,pm25\n13.03.24,210500,1",
        "date,time,pm25\n45364,0.878472222,1",
        "date,time,pm25\n2024-03-13,1899-12-30 21:05:00,1",
        "#YY/MM/DD,HR:MN:SC,pm25\n24/03/13,21:05:00,1",
        "date,time,pm25\nyymmdd,hhmmss,ug/m3\n240313,210500,1",
        "Date format: YY-MM-DD\ntime,pm25\n24-3-13 21:05,1",
        "date,logged,pm25\n2024-03-13,21:05:00,1",
        "date,hour,minute,pm25\n2024-03-13,21,5,1",
        "year,month,day,hour,minute,pm25\n2024,3,13,21,5,1",
        "year,month,day,hour,min,sec,pm25\n2024,Mar,13,21,5,0,1",
    ],
)
def test_a_time_in_several_columns(read, text):
    assert times(read(text)) == ["2024-03-13T21:05:00"]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(st.datetimes(dt.datetime(1990, 1, 1), dt.datetime(2049, 1, 1)), min_size=1, max_size=4),
    st.sampled_from(["%d/%m/%Y %H:%M:%S", "%m/%d/%Y %I:%M:%S %p", "%d %b %Y %H:%M:%S", "%Y%m%d%H%M%S"]),
)
def test_any_time_is_read_rightly_or_refused(read, moments, spelling):
    text = "time,pm25\n" + "".join(f"{moment:{spelling}},{row}\n" for row, moment in enumerate(moments))
    try:
        table = read(text).table
    except InputError as error:
        assert "--day-first" in str(error)
        table = read(text, day_first=spelling.startswith("%d")).table
    assert table.sort_values("pm25")["time"].tolist() == [moment.replace(microsecond=0) for moment in moments]


def test_day_or_month_first_is_never_guessed(read):
    text = "time,pm25\n01/01/2024 09:00,1\n01/02/2024 09:00,2\n"
    with pytest.raises(InputError, match=r"line 3: '01/02/2024'.*--day-first or --month-first"):
        read(text)
    assert times(read(text, day_first=True))[1] == "2024-02-01T09:00:00"
    assert times(read(text, day_first=False))[1] == "2024-01-02T09:00:00"
    assert times(read(text.replace("time", "time (dd/mm/yyyy)")))[1] == "2024-02-01T09:00:00"


def test_another_file_with_the_same_header_settles_the_order(write):
    files = [write("time,pm25\n01/02/2024,1\n", "a.csv"), write("time,pm25\n13/02/2024,2\n", "b.csv")]
    assert times(read_readings(files)) == ["2024-02-01T00:00:00", "2024-02-13T00:00:00"]


@pytest.mark.parametrize(
    ("cells", "options", "message"),
    [
        (["13/01/2024", "01/14/2024"], {}, "line 2.*day first, but.*line 3"),
        (["13/01/2024"], {"day_first": False}, "cannot be read with --month-first"),
        (["24/03/13", "24/03/14", "24/03/15"], {}, "may start with the year"),
        (["2024-12-03 00:00:00", "13/03/2024 00:00"], {}, "swapped day and month"),
        (["24/03/13"], {}, r"may start with the year.*\(yy/mm/dd\)"),
        (["09:00:00", "09:00:01"], {}, "holds no date"),
        (["36000", "36001"], {}, "holds no date"),
        (["36000.1", "36000.2", "36000.3"], {}, "holds no date"),
        (["13 listopada 2024"], {}, "holds no date"),
        (["2024-01-01", "soon", "later", "2024-01-02"], {}, "line 3: 'soon' is not a date"),
        (["2024-01-01T00:00Z", "2024-01-01T01:00"], {}, "line 3 names no time zone.*--tz"),
    ],
)
def test_doubtful_times_are_refused(read, cells, options, message):
    with pytest.raises(InputError, match=message):
        read("time,pm25\n" + "".join(f"{cell},1\n" for cell in cells), **options)


@pytest.mark.parametrize(
    ("text", "date"),
    [
        ("time,pm25\n23:59:59,1\n00:00:01,2", "2024-03-13"),
        ("time,pm25\n235959,1\n000001,2", "2024-03-13"),
        ("time (s),pm25\n86399,1\n86401,2", "2024-03-13"),
        ("elapsed (ms),pm25\n1000,1\n3000,2", "2024-03-13 23:59:58"),
        ("t (s),pm25\n0,1\n2,2", "2024-03-13T23:59:59"),
        ("Elapsed,pm25\n00:01,1\n00:03,2", "2024-03-13 23:59:58"),
        ("Test Start Time,11:59:58 PM\nTest Start Date,03/13/2024\n\nElapsed Time [s],pm25\n1,1\n3,2", None),
        ("Date: 13 Mar 2024\ntime,pm25\n23:59:59,1\n00:00:01,2", None),
        ("date,time (s),pm25\n2024-03-13,86399,1\n2024-03-13,86401,2", None),
    ],
)
def test_logs_without_dates_run_past_midnight(read, text, date):
    assert times(read(text, date=date)) == ["2024-03-13T23:59:59", "2024-03-14T00:00:01"]


def test_a_stopwatch_needs_the_start_and_not_only_the_day(read):
    with pytest.raises(InputError, match="--date '2024-03-13 09:00:00'"):
        read("time (s),pm25\n0,1\n1,2\n", date="2024-03-13")


@pytest.mark.parametrize(
    ("spelling", "glitch", "options"),
    [
        ("%H:%M:%S", "00:00:00", {"date": "2024-03-13"}),
        ("%d/%m/%Y %H:%M:%S", "03/31/2024 21:00:00", {}),
        ("%Y-%m-%dT%H:%M:%SZ", "2024-03-13T21:0", {}),
        ("%Y-%m-%d %H:%M:%S", "1970-01-01 00:00:03", {}),
    ],
)
def test_one_garbled_time_changes_no_other(read, spelling, glitch, options):
    cells = list(pd.date_range("2024-03-13 21:00", periods=100, freq="s").strftime(spelling))
    text = "time,pm25\n" + "".join(f"{glitch if row == 40 else cell},{row}\n" for row, cell in enumerate(cells))
    table = read(text, **options).table.query("pm25 != 40")
    assert table["time"].dt.strftime("%d %H:%M:%S").tolist() == [
        f"13 21:0{s // 60}:{s % 60:02}" for s in range(100) if s != 40
    ]


def test_files_with_and_without_a_zone_need_tz(write):
    zoned = write("time,pm25\n2024-01-01T00:00Z,1\n", "a.csv")
    naive = write("time,pm25\n2024-01-01T09:00,2\n", "b.csv")
    with pytest.raises(InputError, match=r"a\.csv names a time zone and b\.csv does not.*--tz"):
        read_readings([zoned, naive])
    both = read_readings([zoned, naive], ReadOptions(tz="asia/shanghai"))
    assert times(both) == ["2024-01-01T08:00:00+08:00", "2024-01-01T09:00:00+08:00"]


def test_offsets_that_change_keep_their_instants(read):
    table = read("time,pm25\n2024-03-31T00:30+00:00,1\n2024-03-31T02:30+01:00,2\n").table
    assert table["time"].diff()[1] == pd.Timedelta(hours=1)


def test_an_hour_that_the_clocks_skip_is_set_aside(read):
    reading = read("time,pm25\n2024-03-31 00:30,1\n2024-03-31 01:30,2\n", tz="Europe/London")
    assert reading.table["pm25"].tolist() == [1]
    assert "skip or repeat" in reading.notes[-1]


def test_a_row_of_totals_changes_no_hour(read):
    text = "year,month,day,hour,pm25\n2024,1,1,13,1\n2024,1,1,14,2\nTotal,2,2,27,3\n"
    assert times(read(text)) == ["2024-01-01T13:00:00", "2024-01-01T14:00:00"]


@pytest.mark.parametrize("spelling", ["%Y-%m-%dT%H:%M:%S%z", "%m/%d/%Y %I:%M %p", "%d.%m.%y %H:%M"])
def test_long_logs_are_read_like_short_ones(read, spelling):
    moments = pd.date_range("2024-01-01", periods=1500, freq="37min", tz="+05:30" if "%z" in spelling else None)
    text = "time,pm25\n" + "".join(f"{moment},1\n" for moment in moments.strftime(spelling))
    assert times(read(text)) == times(read(f"{text}Total,1500\n")) == [moment.isoformat() for moment in moments]
