import numpy as np

from airswarm.learning.nowcast import Nowcast, PollutantSettings, conditions

TASK = Nowcast(PollutantSettings(targets=("pm25",), horizon_min=2), 60, 0)


def examples(steps, values):
    records = {"device": np.full(len(steps), 7), "step": np.array(steps), "values": np.array(values, float)[:, None]}
    records["conditions"] = np.array([conditions(6 * step, 5, 90, 75) for step in steps])
    return TASK.examples(records, np.array([3, 7]))


def test_examples_pair_each_reading_with_the_one_at_the_horizon_and_skip_gaps():
    made = examples([1, 2, 3, 4, 6, 7], [10, 20, 40, 80, 160, 320])
    assert made.step.tolist() == [2, 4]
    assert made.change[:, 0].tolist() == [60, 80]
    assert made.device.tolist() == [7, 7]


def test_later_readings_never_reach_an_input():
    values = np.random.default_rng(0).uniform(10, 50, 20)
    changed = np.where(np.arange(20) > 10, 900, values)
    first, second = examples(range(20), values), examples(range(20), changed)
    assert np.array_equal(first.x[first.step <= 10], second.x[second.step <= 10])
    assert np.array_equal(first.scale[first.step <= 10], second.scale[second.step <= 10])


def test_the_untrained_model_is_persistence():
    made = examples(range(10), range(0, 100, 10))
    assert np.array_equal(TASK.errors(TASK.initial(), made), -made.change)


def test_an_example_has_the_time_of_day_and_the_weather_of_its_own_moment():
    made = examples(range(5), range(5))
    assert np.allclose(made.x[:, -5:], [[0, 1, 0, 1, 0.5], [-1, 0, 0, 1, 0.5]], atol=1e-6)
