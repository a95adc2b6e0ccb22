import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from airswarm.environment.aqi import STANDARDS, aqi_index, category_of, nowcast
from airswarm.environment.aqi.statement import state_aqi
from airswarm.environment.species import BUILT_IN
from airswarm.errors import InputError


def state(words, standard="us"):
    return state_aqi([word.split("=") for word in words.split()], standard)


@pytest.mark.parametrize(
    ("words", "index"),
    {
        "o3_8h=0.07853333ppm": 126,
        "pm25=35.9": 102,
        "co=8.4ppm": 90,
        "o3_1h=0.162ppm": 147,
        "pm25=9.09": 50,
        "pm25=9.1": 51,
        "pm25=12.0": 56,
        "pm25=75": 165,
        "pm25=325.4": 500,
        "pm25=500": 848,
        "pm10=100": 73,
        "no2=40ppb": 38,
        "so2_24h=400ppb": 232,
        "so2_1h=305ppb": 200,
        "so2_1h=900ppb so2_24h=304ppb": 200,
        "so2_1h=900ppb so2_24h=400ppb": 232,
        "o3=0.25ppm": 300,
        "o3_8h=0.078ppm o3_1h=0.162ppm": 147,
        "o3_8h=0.078ppm o3_1h=0.124ppm": 126,
        "o3_1h=125ppb": 101,
        "pm25_nowcast=80,40" + ",20" * 10: 149,
        "pm25_nowcast=30,,24" + ",20" * 9: 81,
    }.items(),
)
def test_us_index_matches_the_epa(words, index):
    assert state(words)["aqi"] == index


def test_nowcast_weights_recent_hours():
    assert nowcast([80, 40, *[20] * 10]) == pytest.approx(55.009, abs=5e-4)
    assert nowcast([30, np.nan, 24, *[20] * 9, 999]) == pytest.approx(25.098, abs=5e-4)
    assert nowcast([0, 0, 0]) == 0
    assert np.isnan(nowcast([30, np.nan, np.nan, 20]))


@pytest.mark.parametrize(
    ("words", "old", "new"),
    [
        ("pm25=36", 52, 52),
        ("pm25=60", 82, 100),
        ("pm25=75", 100, 114),
        ("pm25=100", 132, 137),
        ("pm10=130", 90, 104),
        ("o3_1h=180", 75, 75),
        ("pm25=0", 0, 1),
        ("pm25=900", 500, 500),
        ("pm25=35.4", 51, 50),
        ("co_24h=3mg/m3", 75, 75),
        ("so2_1h=900 so2_24h=150", 100, 200),
        ("o3_8h=900 o3_1h=1000", 400, 400),
        ("o3_8h=900", 350, 300),
    ],
)
def test_both_chinese_editions(words, old, new):
    assert (state(words, "china-2012")["aqi"], state(words, "china")["aqi"]) == (old, new)


def test_china_names_primary_pollutants_only_above_fifty():
    assert state("pm25=35", "china")["primary"] == []
    assert state("pm25=60 pm10=120 no2=50", "china")["primary"] == ["pm25", "pm10"]


@pytest.mark.parametrize(
    ("words", "index"),
    {
        "pm25=31": 51,
        "pm25=45": 75,
        "pm25=60": 100,
        "pm25=75": 149,
        "pm25=30.5": 51,
        "pm25=251": 401,
        "pm25=900": 500,
        "so2=1601": 401,
        "nh3=400": 100,
        "co=1.1mg/m3": 51,
        "o3=209": 301,
    }.items(),
)
def test_indian_index(words, index):
    assert state(words, "india")["aqi"] == index


@pytest.mark.parametrize(
    ("words", "category"),
    {
        "pm25=0": "Good",
        "pm25=5": "Good",
        "pm25=5.1": "Fair",
        "pm25=50": "Moderate",
        "pm25=10 no2=70 o3=50": "Poor",
        "so2=275": "Very poor",
        "pm10=5000": "Extremely poor",
    }.items(),
)
def test_european_categories(words, category):
    assert state(words, "eu")["category"] == category


def test_gases_convert_at_each_standards_temperature():
    gases = "no2", "so2", "o3", "co"
    assert [round(BUILT_IN[gas].ug_m3_per_ppb(), 4) for gas in gases] == [1.8804, 2.6186, 1.9619, 1.1449]
    assert [round(BUILT_IN[gas].ug_m3_per_ppb(20), 4) for gas in gases] == [1.9125, 2.6632, 1.9953, 1.1644]
    assert state("no2=100ppb", "eu")["pollutants"]["no2"]["ug_m3"] == pytest.approx(191.25, abs=0.01)


@pytest.mark.parametrize("standard", STANDARDS)
def test_every_published_edge_gives_its_index(standard):
    for name, scale in STANDARDS[standard].scales.items():
        for edge, index in zip(scale.edges[1:], scale.indices[1:], strict=True):
            assert state(f"{name}={edge}{scale.unit}", standard)["aqi"] == index, (name, edge)


@given(st.sampled_from(list(STANDARDS)), st.sampled_from(["pm25", "pm10", "no2", "so2", "o3"]), st.floats(1, 5000))
def test_more_pollution_never_lowers_the_index(standard, pollutant, highest):
    assert (np.diff(aqi_index({pollutant: np.linspace(0, highest, 2000)}, standard)) >= 0).all()


def test_fields_take_the_worst_pollutant_and_keep_gaps():
    index = aqi_index({"pm25": [[35.9, np.nan], [np.nan, -1]], "pm10": [[100, 100], [np.nan, 0]]}, "us")
    np.testing.assert_array_equal(index, [[102, 73], [np.nan, 0]])
    assert category_of([0, 50, 51, 150, 300, 301, 848], "us").tolist() == [0, 0, 1, 2, 4, 5, 5]
    assert category_of([1, 6], "eu").tolist() == [0, 5]


@pytest.mark.parametrize("words", ["PM2.5=35.9", "pm2_5=35.9µg/m³", "PM₂.₅=3.59e1ug/m^3", "pm25-24h=0.0359mg/m3"])
def test_usual_spellings_agree(words):
    assert state(words)["aqi"] == 102


@pytest.mark.parametrize(
    ("words", "message"),
    {
        "pm52=3": "Did you mean 'pm25'",
        "pm25=-1": "negative",
        "pm25=nan": "not a concentration",
        "pm25=1e999": "denser than air",
        "pm25=35,9": "decimal point",
        "pm25=3ppb": "not a unit for PM2.5",
        "no2_24h=3": "Use no2_1h",
        "o3=60 o3_8h=70": "Keep one",
        "o3_1h=0.1ppm": "give o3_8h",
        "pm25_nowcast=30,,,20": "two of the newest three",
        "": "no concentration",
    }.items(),
)
def test_bad_input_names_the_cause(words, message):
    with pytest.raises(InputError, match=message):
        state(words)


def test_doubtful_results_carry_a_note():
    assert "o3_1h" in state("o3=0.25ppm")["notes"][0]
    assert "8.4ppm" in state("co=8.4")["notes"][0]
    assert "three pollutants" in state("pm25=45", "india")["notes"][0]
    assert state("pm25=35.9")["notes"] == []
