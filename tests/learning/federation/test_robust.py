import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from airswarm.errors import InputError
from airswarm.learning.federation.robust import rule_of
from airswarm.learning.federation.rounds import Federation, federate
from airswarm.learning.federation.settings import TaskSettings
from airswarm.learning.federation.statistic import Statistic
from airswarm.learning.privacy.settings import NO_PRIVACY, PrivacySettings

RULES = ["median", "trimmed_mean", "krum", "multi_krum"]
RECORDS = {"device": np.arange(6), "value": np.array([1.0, 2, 3, 4, 5, 6])}
VALUE = Statistic(lambda own: np.repeat(own["value"], 40), size=40, clip=40)


def combine(name, updates, **changes):
    return rule_of(TaskSettings(aggregation=name, **changes)).combine(np.array(updates, float))


@given(st.sampled_from(RULES), st.integers(8, 40), st.floats(-1e6, 1e6))
def test_a_quarter_of_false_updates_cannot_pull_a_rule_far(name, count, false):
    updates = np.random.default_rng(count).uniform(-1, 1, (count, 3))
    updates[: count // 4] = false
    assert np.abs(combine(name, updates)).max() <= (3 if "krum" in name else 1)


def test_the_rules_on_known_cases():
    updates = np.random.default_rng(0).normal(size=(20, 5))
    np.testing.assert_allclose(combine("trimmed_mean", updates, tolerance=0.2), stats.trim_mean(updates, 0.2))
    line = [[0], [1], [3], [7], [50]]  # with f = 1, the sums over the two nearest are 10, 5, 13, 52 and 4058
    assert (combine("krum", line, tolerance=0.2), combine("multi_krum", line, tolerance=0.2)) == (1, 2.75)
    assert [combine(name, [[4]]) for name in RULES] == [4] * 4


@pytest.mark.parametrize("bits", [8, 16])
def test_a_rule_reads_the_updates_that_were_sent(bits):
    settings = TaskSettings(rounds=1, aggregation="median", clip=40, bits=bits)
    np.testing.assert_allclose(federate(VALUE, RECORDS, settings, NO_PRIVACY, 0).weights, 3.5, atol=2.0 ** (7 - bits))


@pytest.mark.parametrize(
    ("changes", "privacy", "reason"),
    [
        ({"aggregation": "krum"}, {}, "read only their sum"),
        ({"aggregation": "median"}, {"encryption": "masks", "epsilon": None}, "read only their sum"),
        ({"aggregation": "median"}, {"encryption": "none"}, "would void ε"),
        ({"aggregation": "median", "protocol": "hierarchical"}, {"encryption": "none", "noise": "local"}, "only sums"),
        ({"protocol": "fedbuff"}, {"encryption": "masks"}, "fixed at the start"),
        ({"protocol": "fedbuff", "buffer": 4, "cohort": 3}, {}, "cannot fill"),
    ],
)
def test_what_cannot_work_is_refused_with_the_reason(changes, privacy, reason):
    with pytest.raises(InputError, match=reason):
        Federation(VALUE, np.arange(6), TaskSettings(**changes), PrivacySettings(**privacy), 0)


@pytest.mark.parametrize(("encryption", "bits"), [("none", 16), ("paillier", 16), ("paillier", 12)])
def test_a_buffer_weights_an_update_by_one_over_the_root_of_one_plus_its_staleness(encryption, bits):
    settings = TaskSettings(protocol="fedbuff", buffer=2, clip=40, bits=bits)
    privacy = PrivacySettings(epsilon=None, encryption=encryption, key_bits=1024)
    federation = Federation(VALUE, np.arange(6), settings, privacy, 0)
    federation.close(1, [federation.job(1)(RECORDS, np.arange(6))], arrived=[0, 1])
    for round in (2, 3):
        federation.close(round, [federation.job(round)(RECORDS, np.arange(2))], arrived=[0, 1])
    assert not federation.close(4, [], arrived=[]).applied
    federation.close(5, [federation.job(5)(RECORDS, np.array([0]))], arrived=[5, 0])
    np.testing.assert_allclose(federation.weights, 3 * 1.5 + (6 / np.sqrt(1 + 3) + 1) / 2, atol=0.05)
