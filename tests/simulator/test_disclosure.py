import pytest

from airswarm.learning.privacy.ledger import PrivacyLedger
from airswarm.scenarios.schema import Scenario
from airswarm.simulator.disclosure import privacy_statement


def exposed(**phones):
    scenario = Scenario.model_validate({"phones": phones})
    return " ".join(privacy_statement(scenario, [], PrivacyLedger(scenario.privacy, 1), 12)["not_protected"])


@pytest.mark.parametrize("share", ["summed", "none", "fuzzed", "exact"])
def test_the_statement_says_that_the_results_hold_true_paths_however_phones_share(share):
    assert "tracks.parquet holds phones' true paths, and the report" in exposed(count=20, share=share)


def test_it_says_how_many_phones_are_tracked_and_nothing_where_there_are_none():
    assert "true paths (the first 1,000)" in exposed(count=1001)
    assert "phone" not in exposed(count=0)
