import numpy as np
import pandas as pd
import pytest

import airswarm
from airswarm import InputError

SPLIT = "2024-03-15"
FORECAST = ["time", "device", "pollutant", "horizon_h", "predicted", "lo", "hi"]


def issued(table):
    return table["time"] - pd.to_timedelta(table["horizon_h"], unit="h")


def test_the_graph_sees_the_air_coming_and_the_intervals_hold(network):
    table = network(hours=1000)
    result = airswarm.forecast(table, test_from="2024-04-01", compare="lstm,gru,aqnet", members=1, effort=1.5)
    rmse = result.rmse()
    assert rmse.loc["gclstm", 1] < 0.85 * rmse.loc[["lstm", "gru"], 1].min()
    assert (rmse.drop("persistence") < rmse.loc["persistence"]).all(axis=None)

    rows = result.backtest.merge(table, on=["time", "device"])
    np.testing.assert_allclose(rows["observed"], rows["pm25"], atol=0.006)
    assert 0.85 < rows["pm25"].between(rows["lo"], rows["hi"]).mean() < 0.95
    errors = (rows["predicted"] - rows["pm25"]).pow(2).groupby(rows["horizon_h"]).mean() ** 0.5
    np.testing.assert_allclose(errors, rmse.loc["gclstm"], rtol=1e-3)


@pytest.mark.parametrize("cut", ["2024-03-14 23:00", "2024-03-18 07:00"])
@pytest.mark.parametrize("options", [{"compare": "aqnet"}, {"federated": True, "rounds": 2, "encryption": "none"}])
def test_nothing_after_the_issue_time_changes_a_forecast(network, quick, cut, options):
    table = network().sample(frac=0.9, random_state=0)
    after = table["time"] > cut
    changed = table.copy()
    changed.loc[after, ["pm25", "no2", "wind_speed"]] *= 7
    newcomer = table[after & (table["device"] == "s0")].assign(device="a new one", lon=8.15, o3=50.0)
    changed = pd.concat([changed[~after | (changed["device"] != "s2")], newcomer])
    first, second = (quick(t, test_from=SPLIT, **options).backtest.drop(columns="observed") for t in (table, changed))
    first, second = (t[issued(t) <= cut].reset_index(drop=True) for t in (first, second))
    assert len(first) >= 20
    pd.testing.assert_frame_equal(first, second, atol=0.011, rtol=0)


def test_gaps_are_forecast_through_but_never_scored(network, quick):
    table = network()
    table = table[~((table["device"] == "s1") & table["time"].between("2024-03-17", "2024-03-17 09:00"))]
    result = quick(table, test_from=SPLIT, horizons=1)
    rows = result.backtest[result.backtest["device"] == "s1"]
    assert (rows["observed"].isna().sum(), rows["predicted"].isna().sum()) == (10, 0)
    assert result.scores.query("device == 's1'")["n"].tolist() == [len(rows) - 10] * 2


def test_several_pollutants_give_the_worst_ones_index(network, quick):
    result = quick(network(), pollutants=["NO₂", "PM2.5"], horizons="3, 1", standard="china-2012")
    coming = result.forecast
    assert list(coming) == [*FORECAST, "aqi", "category"]
    assert len(coming) == 5 * 2 * 2
    assert (issued(coming) == "2024-03-20 23:00").all()
    assert ((coming["lo"] < coming["predicted"]) & (coming["predicted"] < coming["hi"])).all()
    pm25 = coming[coming["pollutant"] == "pm25"]
    np.testing.assert_allclose(pm25["aqi"], np.interp(pm25["predicted"], [0, 35, 75, 115], [0, 50, 100, 150]), atol=2)
    assert result.correlation.loc["pm25", "no2"] == pytest.approx(network()["pm25"].corr(network()["no2"]))


def test_stations_may_start_late_or_stop(network, quick):
    table = network()
    stopped = (table["device"] == "s0") & (table["time"] > "2024-03-10")
    late = (table["device"] == "s3") & (table["time"] < "2024-03-19")
    result = quick(table[~stopped & ~late], test_from=SPLIT)
    assert sorted(result.forecast["device"].unique()) == ["s1", "s2", "s3", "s4"]
    assert [note.rpartition(": ")[2] for note in result.summary["notes"][:2]] == ["s0.", "s3."]
    assert result.backtest.query("device == 's3'")["time"].min() == pd.Timestamp("2024-03-19 01:00")


def test_a_pollutant_that_nobody_measures_any_more_gets_no_forecast(network, quick, tmp_path):
    table = network(2)
    result = quick(table.assign(pm25=table["pm25"].where(table["time"] < "2024-03-10")), out=tmp_path / "out")
    assert result.forecast.empty
    assert "no reading to score" in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("stations", [1, 3, 50])
def test_times_names_and_values_are_enough(network, quick, stations):
    result = quick(network(stations, hours=300)[["time", "device", "pm25"]], effort=1)
    assert result.forecast["predicted"].count() == 4 * stations
    assert result.rmse().loc["gclstm"].mean() < result.rmse().loc["persistence"].mean()


@pytest.mark.parametrize("value", [0.0, 12.0])
def test_a_stuck_sensor_is_forecast_to_stay(network, quick, value):
    coming = quick(network(2).assign(pm25=value)).forecast
    np.testing.assert_allclose(coming[["predicted", "lo", "hi"]], value, atol=0.3)


def test_daily_readings_are_forecast_by_the_day(network, quick):
    table = network(2, hours=200)
    table["time"] = (pd.Timestamp("2024-01-01") + 24 * (table["time"] - table["time"].min())).dt.tz_localize("CET")
    coming = quick(table).forecast
    assert list(coming["time"].dt.strftime("%d %b %H %Z").unique()) == [
        f"{day} Jul 00 CEST" for day in (19, 20, 22, 24)
    ]
    with pytest.raises(InputError, match="24 h apart, so give multiples"):
        quick(table, horizons=[1, 2])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"test_from": "2024-03-03"}, "at least 96 hours, and has 48"),
        ({"test_from": "2031-01-01"}, "run from 2024-03-01 00:00 to 2024-03-20 23:00"),
        ({"test_from": "03/04/2024"}, "Write it as 2019-06-01"),
        ({"pollutants": "pm26"}, "Did you mean 'pm25'"),
        ({"pollutants": "o3"}, "Choose from: pm25, no2"),
        ({"horizons": "0,2"}, "--horizons: '0' should be"),
        ({"compare": "arima"}, "'lstm', 'gru' or 'aqnet'"),
        ({"thresholds": ["pm25"]}, "Write it as --threshold pm25=75"),
        ({"thresholds": ["pm26=3"]}, "Did you mean 'pm25'"),
        ({"epsilon": 1}, "only with --federated"),
        ({"federated": True, "members": 3}, "the agencies train one network"),
        ({"federated": True, "agencies": 9}, "cannot form 9 agencies"),
        ({"federated": True, "agencies": {"s0": "a", "s1": "b"}}, "no agency is given for s2, s3, s4"),
    ],
)
def test_bad_choices_are_explained_and_write_nothing(network, quick, tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        quick(network(), out=tmp_path / "out", **options)
    assert not list(tmp_path.iterdir())


def test_real_stations_are_forecast_better_than_by_persistence(data):
    folder = data / "china_2019"
    readings = airswarm.read(folder / "Guangzhou.csv", stations=folder / "stations.csv")
    readings = readings[readings["time"] < "2019-06-01"]
    result = airswarm.forecast(readings, pollutants="aqi", test_from="2019-05-01", members=1, effort=0.6)
    assert (result.rmse().loc["gclstm"] < 0.93 * result.rmse().loc["persistence"]).all()
    assert result.scores.query("subset == 'all'")["interval_90"].dropna().between(0.85, 0.95).all()


def test_one_week_is_enough_to_learn_the_daily_cycle():
    hours = np.arange(240)
    ozone = 60 + 25 * np.sin(hours * np.pi / 12) + np.random.default_rng(0).normal(0, 2, len(hours))
    table = pd.DataFrame({"time": pd.date_range("2024-06-01", periods=240, freq="h"), "device": "roof", "o3": ozone})
    errors = airswarm.forecast(table, test_from="2024-06-08", horizons=[6], members=1).rmse().iloc[:, 0]
    assert errors["gclstm"] < 0.5 * errors["persistence"]
