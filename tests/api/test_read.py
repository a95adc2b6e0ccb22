import csv

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import airswarm
from airswarm.environment.readers.formulas import guard, unguard
from airswarm.results.tables import write_csv

NAMES = ["=1+1", "+a", "-b", "@c", "'=d", "<script>", "007", "NA", "-5", 'a,"b"', "a;=1", "é\nx"]


def readings(zone=None):
    times = pd.date_range("2024-03-31 00:00:00.5", periods=len(NAMES), freq="h", tz=zone).as_unit("us")
    return pd.DataFrame(
        {"time": times, "device": NAMES, "lat": 30.1234567891, "lon": -120.0, "height_m": float("nan"), "no2": 1 / 3}
    )


@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
@pytest.mark.parametrize("zone", [None, "Asia/Kolkata", "Europe/London"])
def test_what_is_written_reads_back_unchanged(tmp_path, suffix, zone):
    write_csv(readings(zone), tmp_path / "a.csv")
    table = airswarm.read(tmp_path / "a.csv", tmp_path / f"b{suffix}")
    assert (
        table.astype(object).fillna("").to_numpy().tolist()
        == readings(zone).astype(object).fillna("").to_numpy().tolist()
    )
    pd.testing.assert_frame_equal(airswarm.read(tmp_path / f"b{suffix}"), table)


def test_no_cell_starts_a_formula(tmp_path):
    write_csv(pd.DataFrame({"=name": NAMES, "mixed": [-1.5, "=2", *[None] * 10]}), tmp_path / "a.csv")
    with (tmp_path / "a.csv").open(encoding="utf-8", newline="") as file:
        cells = [cell for row in csv.reader(file) for cell in row]
    assert [cell for cell in cells if cell.startswith(("=", "+", "-", "@"))] == ["-1.5", "-5"]


@given(st.text("'=+-@\t 1a"))
def test_guarding_is_undone_exactly(text):
    assert unguard(guard(text)) == text


def test_the_mappers_own_columns_pass_through(tmp_path):
    readings().assign(kind="uav", sortie=1, error_rel=0.05, x_m=3.0, y_m=4.0).to_parquet(tmp_path / "readings.parquet")
    row = airswarm.read(tmp_path / "readings.parquet").iloc[0]
    assert row[["kind", "sortie", "error_rel", "x_m"]].tolist() == ["uav", 1, 0.05, 3]


def test_the_input_is_never_overwritten(tmp_path):
    (tmp_path / "a.csv").write_text("time,pm25\n2024-01-01,1\n")
    with pytest.raises(airswarm.InputError, match="one of the files being read"):
        airswarm.read(tmp_path, tmp_path / "a.csv", overwrite=True)


def test_the_command_explains_and_writes(cli, tmp_path):
    (tmp_path / "a.csv").write_text("Date;Site;NO2\n01/02/2024;[bold]x;10,5\n02/02/2024;[bold]x;-200\n")
    refused = cli("read", "a.csv", "--out", "tidy.csv")
    assert (refused.returncode, "--day-first" in refused.stderr, len(list(tmp_path.iterdir()))) == (2, True, 1)
    done = cli("read", "a.csv", "--day-first", "--units", "no2=ug/m3", "--position", "-3,4", "--out", "tidy.csv")
    assert "Set aside 1 no2 value: missing-value code (a.csv line 3)" in done.stdout
    assert (
        tmp_path / "tidy.csv"
    ).read_text() == "time,device,lat,lon,height_m,no2\n2024-02-01T00:00:00,[bold]x,-3,4,,10.5\n"
