"""The examples of species beyond the six, from scenario to saved folder and page."""

from pathlib import Path

import pytest
import xarray as xr

import airswarm
from airswarm.environment.species import species_in

EXAMPLES = Path(__file__).parents[2] / "examples"
QUICK = {"scoring.checkpoints": 0, "scoring.baselines": ["mean"], "map.effort": "low", "area.cell_m": 40}


def test_a_methane_leak_is_found_and_mapped_with_no_aqi(tmp_path):
    results = airswarm.run(EXAMPLES / "methane.yaml", QUICK, out=tmp_path / "run", render=False)
    scores = results.summary["map"]
    assert (scores["pollutant"], scores["aqi_rmse"]) == ("ch4", None)
    assert scores["rmse"] < scores["baselines"]["mean"]
    assert results.summary["sources"]["found"] == 1
    assert 2.5 < results.sources["rate_g_s"].max() < 10
    field = xr.load_dataset(tmp_path / "run" / "field.nc")
    assert {"ch4", "ch4_sd", "ch4_true"} <= set(field)
    assert "aqi" not in field
    assert field.attrs["time_coverage_start"] == "2025-04-15T09:00:00+08:00"


def test_declared_species_keep_their_labels_and_units_to_the_page(tmp_path):
    airswarm.run(EXAMPLES / "odour.yaml", QUICK, out=tmp_path / "run", render=False)
    results = airswarm.load_results(tmp_path / "run")
    for data in results.field, results.readings:
        species = species_in(data)
        assert (species["mercaptan"].label, species["mercaptan"].unit) == ("Methyl mercaptan", "ppb")
        assert species["odour"].unit == "OU/m³"
    assert float(results.field["odour"].median()) == pytest.approx(0.2, rel=0.5)
    assert results.summary["map"]["rmse"] < results.summary["map"]["baselines"]["mean"]
    page = (tmp_path / "run" / "report.html").read_text(encoding="utf-8")
    assert all(text in page for text in ("Methyl mercaptan", "OU/m³"))
    assert "µg/m³" not in page
