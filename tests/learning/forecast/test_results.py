import json

import numpy as np
import pandas as pd
import pytest

import airswarm
from airswarm import InputError


def test_the_command_writes_tables_and_a_page_on_which_names_stay_text(network, cli, tmp_path):
    table = network(3).replace({"s1": "<script>x</script>", "s2": "=1+1"})
    table.rename(columns={"no2": "NO2 (ug/m3)"}).to_csv(tmp_path / "air.csv", index=False)
    done = cli("forecast", "air.csv", "--members", 1, "--pollutant", "all", "--test-from", "2024-03-17", "--out", "out")
    assert done.returncode == 0, done.stderr
    assert "Persistence" in done.stdout
    out = tmp_path / "out"
    for name in ("forecast", "backtest"):
        text = (out / f"{name}.csv").read_text()
        assert text.startswith("time,device,pollutant,horizon_h,predicted,lo,hi,")
        assert ',"=1+1' not in text and ",=1+1" not in text
    assert json.loads((out / "summary.json").read_text())["format"] == 1
    report = (out / "report.html").read_text(encoding="utf-8")
    assert "&lt;script&gt;x" in report and "<script>x" not in report


def test_a_saved_model_forecasts_the_same_again_even_from_the_last_weeks_alone(network, quick, tmp_path):
    table = network(hours=1400)
    table["time"] = table["time"].dt.tz_localize("Asia/Kolkata")
    first = quick(table, test_from="2024-03-20", members=2, out=tmp_path / "first")
    again = airswarm.forecast(table, model=tmp_path / "first", test_from="2024-03-20")
    pd.testing.assert_frame_equal(again.backtest, first.backtest)
    pd.testing.assert_frame_equal(again.forecast, first.forecast)

    lately = table.tail(5 * 700).assign(time=table["time"].dt.tz_convert("UTC"))
    short = airswarm.forecast(lately, model=tmp_path / "first" / "model.npz", out=tmp_path / "short")
    numbers = ["predicted", "lo", "hi"]
    np.testing.assert_allclose(short.forecast[numbers], first.forecast[numbers], rtol=0.01)
    assert not (tmp_path / "short" / "backtest.csv").exists()

    for readings, options, message in [
        (table, {"test_from": "2024-03-10"}, "would flatter it"),
        (table, {"horizons": [3]}, "trained for 1,2,4,6"),
        (table.drop(columns="wind_dir"), {}, "needs wind_dir,"),
    ]:
        with pytest.raises(InputError, match=message):
            airswarm.forecast(readings, model=tmp_path / "first", **options)


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (lambda path: None, "does not exist"),
        (lambda path: path.write_bytes(b"PK\x03\x04 cut short"), "not a whole forecast model"),
        (lambda path: np.savez(path, format=1, design=np.array([{}])), "not a whole forecast model"),
        (lambda path: np.savez(path, format=2), "upgrade airswarm"),
    ],
)
def test_a_model_that_is_missing_broken_pickled_or_newer_is_refused(network, tmp_path, write, message):
    write(tmp_path / "model.npz")
    with pytest.raises(InputError, match=message):
        airswarm.forecast(network(), model=tmp_path)
