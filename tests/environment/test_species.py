import pickle

import pandas as pd
import pytest

from airswarm.api.aqi import aqi
from airswarm.environment.aqi import STANDARDS, covers
from airswarm.environment.species import BUILT_IN, Species, SpeciesSet, checked_name, species_in
from airswarm.errors import InputError

BENZENE = Species("benzene", "Benzene", "ppb", 78.11)


@pytest.mark.parametrize(
    ("name", "mg_m3_per_ppm"), [("ch4", 0.656), ("co2", 1.80), ("no", 1.23), ("nh3", 0.696), ("h2s", 1.39)]
)
def test_gases_convert_by_the_usual_factors(name, mg_m3_per_ppm):
    assert BUILT_IN[name].scales["ppm"] == pytest.approx(1000 * mg_m3_per_ppm, rel=3e-3)


def test_a_unit_converts_only_where_it_can():
    assert (BENZENE.ug_m3, BENZENE.scales["ppm"]) == pytest.approx((3.19, 1000), rel=1e-3)
    assert Species("voc", "VOC", "ppm").scales == {"ppb": 1e-3, "pphm": 0.01, "ppm": 1}
    assert Species("lead", "Lead", "ng/m³").ug_m3 == 1e-3
    assert Species("odour", "Odour", "OU/m³").ug_m3 is None
    assert "ppb" not in BUILT_IN["bc"].scales


def test_a_declared_species_travels_with_its_table_and_nowhere_else(tmp_path):
    bare = pd.DataFrame({"benzene": [1.0, 2.0], "ch4": 1300.0, "wind_speed": 2.0})
    table = SpeciesSet([BENZENE]).describe(bare.copy())
    table.to_parquet(tmp_path / "t.parquet")
    for copy in table[table["benzene"] > 1], pickle.loads(pickle.dumps(table)), pd.read_parquet(tmp_path / "t.parquet"):
        assert list(species_in(copy).values()) == [BUILT_IN["ch4"], BENZENE]
    assert species_in(bare).names == ("ch4",)


def test_names_are_plain_and_a_wrong_one_gets_a_suggestion():
    assert [checked_name(word) for word in ("CH₄", "PM 2.5", "H2S", "Black-carbon")] == [
        "ch4",
        "pm25",
        "h2s",
        "blackcarbon",
    ]
    for word in "1,3-butadiene", "", "甲烷", "Time":
        with pytest.raises(ValueError, match="name"):
            checked_name(word)
    with pytest.raises(InputError, match="Did you mean 'ch4'"):
        BUILT_IN.only(["Methane"])


def test_a_species_has_an_aqi_only_under_a_standard_with_a_scale_for_it():
    assert all(one.in_aqi == any(covers([name], standard) for standard in STANDARDS) for name, one in BUILT_IN.items())
    assert [covers(["nh3", "ch4"], standard) for standard in ("india", "us")] == [True, False]
    assert not covers(["no", "pm1", "co2"])
    assert aqi(nh3="574ppb", standard="india")["aqi"] == 100  # 400 µg/m³, the top of Satisfactory
