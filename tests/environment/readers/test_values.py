import numpy as np
import pytest

from airswarm import InputError


def column(header, cells, separator=","):
    rows = [f"2024-01-01 00:{row:02}{separator}{cell}" for row, cell in enumerate(cells)]
    return "\n".join([f"time{separator}{header}", *rows]) + "\n"


@pytest.mark.parametrize(
    ("header", "cell", "quantity", "expected"),
    [
        ("NO2 (ppb)", 100, "no2", 188.0),
        ("no2_ppm", 0.1, "no2", 188.0),
        ("Ozone [pphm]", 10, "o3", 196.2),
        ("COmg/m³", 1.1, "co", 1100),
        ("so2_ugm3", 7, "so2", 7),
        ("NO2 (Âµg/mÂ³)", 7, "no2", 7),
        ("NO2", "100 ppb", "no2", 188.0),
        ("CO_2 (ppm)", 400, "co2", 719_530),
        ("CO₂", 400, "co2", 719_530),
        ("[CH4]_ppm", 2, "ch4", 1311.5),
        ("Methane", 2000, "ch4", 1311.5),
        ("CH4 (%vol)", 0.1, "ch4", 655_740),
        ("NO (ppb)", 10, "no", 12.26),
        ("NH3 pptv", 10_000, "nh3", 6.961),
        ("H2S_ppm", 1, "h2s", 1393),
        ("eBC (ng/m3)", 1500, "bc", 1.5),
        ("PM1.0", 7, "pm1", 7),
        ("pm1_0", 7, "pm1", 7),
        ("PM₂.₅", 7, "pm25", 7),
        ("pm2_5_mg_m3", 0.007, "pm25", 7),
        ("Particulate Matter 2.5", 7, "pm25", 7),
        ("PM2.5 C", 7, "pm25", 7),
    ],
)
def test_pollutants_come_out_in_micrograms(read, header, cell, quantity, expected):
    assert read(column(header, [cell])).table[quantity][0] == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize(
    ("header", "cell", "quantity", "expected"),
    [
        ("Temp (°F)", -40, "temperature_c", -40),
        ("T", 20, "temperature_c", 20),
        ("AirTC_Avg", 20, "temperature_c", 20),
        ("temp_k", 293.15, "temperature_c", 20),
        ("Wind speed km/h", 36, "wind_speed", 10),
        ("wind_mph", 10, "wind_speed", 4.4704),
        ("Wind Direction", "wnw", "wind_dir", 292.5),
        ("wd", "South-East", "wind_dir", 135),
        ("Pressure (inHg)", 29.92, "pressure_hpa", 1013.2),
        ("pressure", 101325, "pressure_hpa", 1013.25),
        ("RH (%)", 0.55, "humidity_pct", 55),
        ("BME280 temperature", 20, "temperature_c", 20),
        ("WS_10m_Avg", 3, "wind_speed", 3),
        ("u,v", "3,0", "wind_dir", 270),
        ("U (m/s),V (m/s)", "-3,-4", "wind_speed", 5),
        ("Rain (in)", 1, "rain_mm", 25.4),
    ],
)
def test_weather_units(read, header, cell, quantity, expected):
    assert read(column(f"pm25,{header}", [f"1,{cell}"])).table[quantity][0] == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize(
    "header",
    [
        "No",
        "Serial No.",
        "VOC (Plume AQI)",
        "VOC index",
        "Oven temp",
        "Relative pressure (hPa)",
        "H2O (ppm)",
        "Cell pressure",
        "PM10 (particles)",
        "PM10 emissions",
        "V",
        "PM10 AQI",
        "NOx as NO2",
        "O3 sensor (mV)",
        "PM10 (#/cm3)",
    ],
)
def test_look_alikes_are_not_read(read, header):
    assert list(read(column(f"pm25,{header}", ["1,400"])).table)[5:] == ["pm25"]


def test_a_gas_without_a_unit_is_not_guessed(read):
    text = column("pm25,no2,co", ["1,10,2"])
    with pytest.raises(InputError, match=r"no unit for no2, co.*--units no2=ppb,co=ppm"):
        read(text)
    table = read(text, units="NO2=ug/m3", columns="co=").table
    assert table["no2"][0] == 10
    assert "co" not in table


def test_a_unit_in_the_file_outranks_the_option_and_says_so(read):
    reading = read(column("no2 (ug/m3)", [10]), units="no2=ppb")
    assert reading.table["no2"][0] == 10
    assert any("not the ppb of --units" in note for note in reading.notes)


def test_each_row_may_have_its_own_unit(read):
    table = read(column("parameter,value,unit", ["co,1,ppm", "co,1,mg/m3", "co,1,ug/m3"])).table
    assert table["co"].tolist() == pytest.approx([1145, 1000, 1], rel=1e-3)
    with pytest.raises(InputError, match="'AQI' is not a unit of pm25"):
        read(column("parameter,value,unit", ["pm25,1,AQI"]))


def test_two_candidates_for_one_pollutant_need_a_choice(read):
    text = column("pm25_a,pm25_b,pm10_a,pm10_b", ["1,2,3,4"])
    with pytest.raises(InputError, match=r"'pm25_a', 'pm25_b' could each be pm25.*--columns"):
        read(text)
    assert read(text, columns="pm25=PM25_B").table.loc[0, ["pm25", "pm10"]].tolist() == [2, 4]
    with pytest.raises(InputError, match=r"no file has a column 'pm25_bb'. Did you mean 'pm25_b'"):
        read(text, columns="pm25=pm25_bb")


def test_what_is_set_aside_is_counted_by_reason_with_its_lines(read):
    reading = read("""
        Survey
        time,lat,lon,pm25,qc flag
        2024-01-01 00:00,30,120,5000,ok
        2024-01-01 00:01,30,120,-999,ok

        2024-01-01 00:02,30,120,7,invalid
        2024-01-01 00:03,0,0,7,ok
        2024-01-01 00:04,30,120,-3456,ok
        2024-01-01 00:00,30,120,5000,ok
        2024-01-01 00:05,30,120,about 7,ok
        2024-01-01 00:06,95,120,7,ok
        2024-01-01 00:07,30,120,7,7,ok
        Total,,,5021,
        """)
    assert reading.table["pm25"].tolist() == [5000]
    assert {row.reason: row.lines.tolist() for row in reading.set_aside.itertuples()} == {
        "missing-value code": [4],
        "flagged in 'qc flag'": [6],
        "no fix (position 0, 0)": [7],
        "outside -1,000 to 100,000 µg/m³": [8],
        "exact duplicate": [9],
        "not a number, such as 'about 7'": [10],
        "impossible lat": [11],
        "more cells than the header has names": [12],
        "no readable time": [13],
    }
    assert "Set aside 1 row: exact duplicate (readings.csv line 9)" in reading.notes


@pytest.mark.parametrize(
    ("header", "cells", "codes"),
    [
        ("pm25", [2, -1.5, 0.5, -4, -999, -9999, 9999], [-999, -9999, 9999]),
        ("pm25", [3, 0, -1, 1, 2, -1], []),
        ("pm25", [30, 41, -1, 38, -1, 35], [-1]),
        ("pm25", [30, -2, -888, -500, -99.99, 35], [-888, -500, -99.99]),
        ("pm25", [30, -60, *[-99] * 5], [-99]),
        ("pm25", [30, 6200, 9999, 15800], []),
        ("pm25 (mg/m3)", [0.03, -1, 0.04], [-1]),
        ("pm25 (ng/m3)", [2100, -870, 65535, -1530, -999, -99999], [-99999]),
    ],
)
def test_negative_and_large_readings_stay_unless_they_are_codes(read, header, cells, codes):
    scale = {"pm25": 1, "pm25 (mg/m3)": 1e3, "pm25 (ng/m3)": 1e-3}[header]
    expected = [cell * scale for cell in cells if cell not in codes]
    assert read(column(header, cells)).table["pm25"].tolist() == pytest.approx(expected)


def test_rounded_noise_around_zero_keeps_its_mean(read):
    values = np.random.default_rng(1).normal(0.5, 60, 3000).round()
    text = "time,pm25\n" + "".join(f"{1_700_000_000 + row},{value}\n" for row, value in enumerate(values))
    assert np.array_equal(read(text).table["pm25"], values)


def test_the_valid_range_can_be_set(read):
    assert read(column("pm25", [-2, 20, 600]), valid="pm25=-5:500").table["pm25"].tolist() == [-2, 20]


def test_differing_values_at_one_time_are_all_kept(read):
    assert read("time,pm25\n2024-01-01,1\n2024-01-01,2\n").table["pm25"].tolist() == [1, 2]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["12,5", "1.234,5", "1 234,5", "1.234"], [12.5, 1234.5, 1234.5, 1234]),
        (["12.5", "1,234.5", "1,234", "1.234"], [12.5, 1234.5, 1234, 1.234]),
        (["0,125", "1,234"], [0.125, 1.234]),
        (["1.234", "2"], [1.234, 2]),
        (["1.5E+02", " 7 ", "１２"], [150, 7, 12]),
    ],
)
def test_number_styles(read, cells, expected):
    assert read(column("pm25", cells, ";")).table["pm25"].tolist() == expected


def test_a_mark_that_could_be_either_is_not_guessed(read):
    text = column("pm25", ["12", "1,234"], ";")
    with pytest.raises(InputError, match=r"line 3: '1,234'.*--decimal"):
        read(text)
    assert read(text, decimal=",").table["pm25"][1] == 1.234
    assert read(text, decimal=".").table["pm25"][1] == 1234


def test_long_columns_of_distinct_numbers_take_the_same_values(read):
    values = np.random.default_rng(0).uniform(0, 500, 3000).round(4)
    text = "time;pm25\n" + "".join(f"{1_700_000_000 + row};{value}\n" for row, value in enumerate(values))
    assert np.array_equal(read(text).table["pm25"], values)
    assert np.array_equal(read(text.replace(".", ",") + "1800000000;NA\n").table["pm25"], values)


def test_weather_that_cannot_be_in_the_usual_unit_is_left_out(read):
    reading = read(column("pm25,temperature", ["1,68", "1,75", "1,81"]))
    assert "temperature_c" not in reading.table
    assert any("Give its unit with --units" in note for note in reading.notes)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"units": "no3=ppb"}, "Did you mean 'no2'|Did you mean 'o3'"),
        ({"units": "pm25=ppb"}, "'ppb' is not a unit of pm25"),
        ({"units": "ppb"}, "--units: 'ppb' is not NAME=VALUE"),
        ({"valid": "pm25=9:1"}, "lowest value first"),
        ({"tz": "Mars/Olympus"}, "--tz"),
        ({"position": "120,30"}, "--position"),
        ({"encoding": "rot13"}, "--encoding"),
        ({"colums": "pm25=a"}, "not an option"),
    ],
)
def test_bad_options_are_named(read, options, message):
    with pytest.raises(InputError, match=message):
        read(column("pm25", [1]), **options)
