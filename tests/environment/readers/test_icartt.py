import pytest

from airswarm import InputError

FILE = """\
19, 1001, V02_2016
Roe, Ann
1 Long Street, Town, 80305
A balloon
TRIAL
1, 1
2021, 07, 31, 2021, 09, 01
0
Time_Start, seconds, Time_Start, elapsed time from 0 hours UTC
4
1, 1, 0.1, 1
-9999, -9999, -5555, -9999
Lat, degrees_N
Lon, degrees_W
NO2_LIF, pptv, Gas_NO2_InSitu_S_AVMR, nitrogen dioxide
C2H6, ppbv
0
1
Time_Start, Lat, Lon, NO2_LIF, C2H6
86399.5, 40.5, 105.25, 20000, -8888
86401, 40.6, 105.25, -5555, 1.5
"""


@pytest.mark.parametrize(
    "text",
    [FILE, FILE.replace(", ", ";"), FILE.replace("\n", ",,\r\n"), FILE.replace("19, 1001", "17, 1001")],
    ids=["clean", "semicolons", "padded", "miscounted"],
)
def test_scales_codes_units_and_times_come_from_the_header(read, text):
    reading = read(text, "trial.ict")
    table = reading.table.fillna(0)
    assert [time.isoformat() for time in table["time"]] == [
        "2021-07-31T23:59:59.500000+00:00",
        "2021-08-01T00:00:01+00:00",
    ]
    assert table[["lon", "no2", "c2h6"]].to_numpy().tolist() == [
        [-105.25, pytest.approx(3.761, 1e-3), 0],
        [-105.25, 0, 1.5],
    ]
    assert reading.source([0, 1])["line"].tolist() == [20, 21]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("1001", "2110", "format 2110"),
        ("1, 1, 0.1, 1", "1, 1", "line 11: an ICARTT header has 4 scale factors"),
        ("A balloon\n", "", "line 7: an ICARTT header has the year"),
        ("07, 31", "13, 31", "line 7.*not a date"),
    ],
)
def test_a_broken_header_is_named(read, old, new, message):
    with pytest.raises(InputError, match=message):
        read(FILE.replace(old, new), "trial.ict")
