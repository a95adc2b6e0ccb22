import numpy as np
import pytest

from airswarm.environment.readers import read_options, read_readings

UNIX = 1_747_216_800


def table(header, rows):
    return f"time,{header}\n" + "".join(f"{UNIX + second},{cells}\n" for second, cells in rows)


def readings(write, seconds, *masts, **options):
    paths = [write(table("lat,lon,ch4 (ppm)", ((second, "50,20,2") for second in seconds)))]
    reading = read_readings(
        paths + [write(mast, f"mast{i}.csv") for i, mast in enumerate(masts)], read_options(**options)
    )
    return reading.table.dropna(subset="ch4"), reading.notes


def test_a_slow_mast_is_interpolated_through_north(write):
    mast = table("WS_3m,WD_3m,air temp,pressure", [(0, "4,350,10,900"), (60, "4,10,12,900")])
    rows, _ = readings(write, [0, 30, 45], mast)
    assert rows["wind_dir"].tolist() == pytest.approx([350, 0, 5], abs=0.1)
    assert rows.iloc[1][["wind_speed", "wind_height_m", "temperature_c", "pressure_hpa"]].tolist() == [4, 3, 11, 900]


def test_a_fast_mast_gives_vector_means(write):
    mast = table("u,v,height", ((second, "3,0,2" if second % 2 else "0,3,2") for second in range(-60, 200)))
    rows, _ = readings(write, [0, 60, 120], mast)
    assert rows[["wind_speed", "wind_dir", "wind_height_m"]].to_numpy() == pytest.approx(
        np.tile([4.5**0.5, 225, 2], (3, 1))
    )


def test_a_reading_keeps_its_own_wind_and_takes_the_nearest_masts(write):
    own = write(table("lat,lon,pm25,ws,wd", [(0, "50,20,1,7,90"), (1, "50,20,1,,")]))
    masts = [write(table("lat,lon,ws,wd", [(0, f"{50 + km / 111},20,{km},0")]), f"{km}.csv") for km in (5, 1)]
    assert read_readings([own, *masts]).table.dropna(subset="pm25")["wind_speed"].tolist() == [7, 1]


def test_a_mast_on_another_clock_is_named(write):
    mast = table("ws,wd", ((7200 + second, "3,90") for second in range(0, 100, 10)))
    rows, notes = readings(write, [10, 20], mast)
    assert rows["wind_speed"].isna().all()
    assert any("--clock-offset mast0.csv=-7200" in note for note in notes)
    assert readings(write, [10, 20], mast, clock_offset={"mast0.csv": -7200})[0]["wind_speed"].tolist() == [3, 3]
