import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from airswarm.results.comparison import Comparison, front, margin

# Student (1908): extra hours of sleep of ten patients under two drugs.
SLEEP = [0.7, -1.6, -0.2, -1.2, -0.1, 3.4, 3.7, 0.8, 0.0, 2.0, 1.9, 0.8, 1.1, 0.1, -0.1, 4.4, 5.5, 1.6, 4.6, 3.4]
DRUGS = pd.DataFrame({"drug": np.repeat(["a", "b"], 10), "seed": np.tile(range(10), 2), "hours": SLEEP})


def test_margins_are_those_of_the_t_tables():
    assert margin(np.sqrt(5), 5) == pytest.approx(2.776, abs=1e-3)
    assert margin(np.sqrt(5), 5, sides=1) == pytest.approx(2.132, abs=1e-3)
    assert np.isnan(margin(1.0, 1))


def test_students_own_data_give_the_known_paired_interval():
    a, b = Comparison(DRUGS, ("drug",), {"hours": ""}, {"drug": "a"}).means.itertuples()

    assert (b.pairs, b.difference, b.difference_lo, b.difference_hi) == pytest.approx(
        (10, 1.58, 0.7001, 2.4599), abs=1e-4
    )
    assert (a.lo, a.hi) == pytest.approx(stats.ttest_1samp(SLEEP[:10], 0).confidence_interval())
    assert a.pairs == 0


def test_a_seed_that_one_side_lacks_is_left_out_of_the_pair():
    runs = DRUGS.assign(hours=DRUGS["hours"].mask(DRUGS.index.isin([0, 19]))).sample(frac=1, random_state=0)
    b = Comparison(runs, ("drug",), {"hours": ""}, {"drug": "a"}).means.set_index("drug").loc["b"]

    assert (b["seeds"], b["pairs"]) == (9, 8)
    assert b["difference"] == pytest.approx(np.mean(SLEEP[11:19]) - np.mean(SLEEP[1:9]))


def test_a_baseline_of_one_factor_compares_within_the_others():
    runs = pd.concat([DRUGS.assign(dose="1"), DRUGS.assign(dose="2", hours=2 * DRUGS["hours"])], ignore_index=True)
    means = Comparison(runs, ("drug", "dose"), {"hours": ""}, {"drug": "a"}).means

    assert means["difference"].dropna().tolist() == pytest.approx([1.58, 3.16])


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5)), min_size=1, max_size=12))
def test_the_front_is_the_points_that_nothing_beats(points):
    unbeaten = [not any(a <= x and b <= y and (a, b) != (x, y) for a, b in points) for x, y in points]
    assert front(*np.array(points, float).T).tolist() == unbeaten


def test_a_setting_that_once_missed_its_sources_has_no_mean_time_to_detection():
    runs = pd.DataFrame({"fleet": [*"aabb"], "seed": [0, 1, 0, 1], "sources.true": 4})
    runs["sources.detection_min"] = [5, None, 20, 30]
    means = Comparison(runs, ("fleet",), {"sources.detection_min": ""}).means
    assert means[["fleet", "mean"]].to_numpy().tolist() == [["b", 25]]
