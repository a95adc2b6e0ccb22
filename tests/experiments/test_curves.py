import pandas as pd
import pytest

import airswarm
from airswarm.results.curves import learning_curves


def curves_of(*rows):
    columns = ["case", "seed", "round", "t_s", "bytes", "joules", "rmse"]
    return learning_curves(pd.DataFrame(rows, columns=columns).assign(task="t"), ["case"])


def test_a_seed_that_is_harder_under_every_setting_widens_no_band():
    errors = {("a", 0): 1, ("a", 1): 10, ("b", 0): 2, ("b", 1): 20}
    curves = curves_of(*((*run, 1, 60, 1, 1, error) for run, error in errors.items()))
    assert curves["rmse"].tolist() == [5.5, 11] == pytest.approx(curves["hi"].tolist())


def test_a_curve_adds_up_costs_and_ends_with_its_shortest_run():
    longer = [("a", 0, 1, 60, 1e6, 2, None), ("a", 0, 2, 120, 1e6, 2, 3), ("a", 0, 3, 180, 1e6, 2, 1)]
    [point] = curves_of(*longer, ("a", 1, 1, 60, 3e6, 4, None), ("a", 1, 2, 240, 3e6, 4, 5)).itertuples()
    assert (point.round, point.minutes, point.megabytes, point.joules, point.rmse) == (2, 3, 4, 6, 4)
    assert point.hi == pytest.approx(4 + 12.706, abs=1e-3)  # Student's t with one degree of freedom


def test_a_sweep_keeps_and_draws_every_round(small, tmp_path):
    scenario = small({"uavs.count": 0, "phones.share": "none", "learning.pollutants.references": True, "tick_s": 15})
    options = {"vary": {"privacy.epsilon": [1, 8]}, "seeds": 2, "metrics": ["learning.pollutants.rmse"], "actors": 0}
    result = airswarm.sweep(scenario, **options, out=tmp_path / "out")
    last = result.rounds.groupby(["privacy.epsilon", "seed"]).agg(rmse=("rmse", "last"), joules=("joules", "sum"))
    for key in last:
        assert last[key].tolist() == pytest.approx(result.runs[f"learning.pollutants.{key}"].tolist())
    assert len(pd.read_csv(tmp_path / "out/rounds.csv")) == 2 * 2 * 3
    drawn = [path.read_text(encoding="utf-8") for path in (tmp_path / "out/figures").glob("curve*.svg")]
    assert len(drawn) == 4 and all("Centralised" in svg and "epsilon 8" in svg for svg in drawn)


def test_rounds_that_nobody_scored_give_no_curve():
    assert curves_of(("a", 0, 1, 60, 1, 1, None)).empty
