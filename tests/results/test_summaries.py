import copy
import json
import pickle

from airswarm.results.summaries.map import MapSummary
from airswarm.results.summaries.run import MapScores, RunSummary

STORED = {
    "kind": "run",
    "map": {"rmse": 4.5, "aqi_rmse": None, "baselines": {"idw": 9.0}},
    "learning": {"mine": {"rounds": 3, "own_score": 0.5}},
    "forecast": {"stations": 2, "plus_12h": {"rmse": 7.0}},
    "from_a_later_release": [1],
}


def test_a_summary_is_read_by_attribute_or_by_key_and_written_back_as_it_was():
    summary = RunSummary.of(STORED)
    assert summary.map.rmse == summary["map"]["rmse"] == 4.5
    assert summary.learning["mine"].rounds == 3
    assert summary.forecast.horizons[12].rmse == 7
    assert json.dumps(summary) == json.dumps(STORED)
    for same in (pickle.loads(pickle.dumps(summary)), copy.deepcopy(summary)):
        assert same == STORED
        assert same.map.baselines == {"idw": 9.0}


def test_what_an_earlier_release_did_not_score_reads_as_its_default():
    summary = RunSummary.of(STORED)
    assert (summary.map.mae, summary.fleet.sorties) == (None, 0)
    summary.notes.append("lost")
    assert RunSummary().notes == []


def test_dotted_keys_name_every_single_value():
    summary = RunSummary(seed=1, notes=["a"], map=MapScores(rmse=2.0, baselines={"idw": 3.0}))
    assert summary.dotted() == {"seed": 1, "map.rmse": 2.0, "map.baselines.idw": 3.0}


def test_sections_are_typed_at_any_depth():
    assert MapSummary.of({"validation": {"no2": {"idw": {"mae": 2}}}}).validation["no2"]["idw"].mae == 2
