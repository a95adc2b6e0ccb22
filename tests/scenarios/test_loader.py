from pathlib import Path

import numpy as np
import pytest

from airswarm import InputError
from airswarm.scenarios.loader import built_in_scenarios, dump_scenario, load_scenario, with_seed

CLEAN = "format: 1\nname: Zürich\nstart: 2024-03-02 09:00\narea:\n  width_m: 2e3\nuavs:\n  count: 3\n"


@pytest.fixture
def load(tmp_path):
    def load(text, *changes, encoding="utf-8"):
        (tmp_path / "s.yaml").write_bytes(text.encode(encoding))
        return load_scenario(tmp_path / "s.yaml", changes)

    return load


def test_files_are_yaml_1_2(load):
    scenario = load("name: NO\ndescription: 12:30\nprivacy: {delta: 1e-3}\nseed: 010\n")
    assert (scenario.name, scenario.description, scenario.privacy.delta, scenario.seed) == ("NO", "12:30", 0.001, 10)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (CLEAN, "utf-8-sig"),
        (CLEAN, "utf-16"),
        (CLEAN, "cp1252"),
        (CLEAN.replace("\n", "\r\n"), "utf-8"),
        (CLEAN.replace("\n", "\r"), "utf-8"),
        (CLEAN.replace(": ", ":\xa0"), "utf-8"),
        (CLEAN.replace("ü", "u\u0308"), "utf-8"),
        (f"---\n{CLEAN}weather:  # all commented out\n", "utf-8"),
    ],
)
def test_ordinary_variants_give_the_clean_result(load, text, encoding):
    assert load(text, encoding=encoding) == load(CLEAN)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("uavs:\n  cuont: 3", "line 2: uavs.cuont: unknown key. Did you mean 'count'"),
        ("duration: 3", "line 1: duration: unknown key. Did you mean 'duration_min'"),
        ("privacy:\nepsilon: 3", "line 2: epsilon: .*Did you mean privacy.epsilon"),
        ("seed: 1\nname: a\nseed: 2", "line 3: seed: repeated, first on line 1"),
        ("uavs:\n  count: true", "line 2: uavs.count: must be a whole number, not true"),
        ("uavs:\n  count: 2.5", "line 2: uavs.count: must be a whole number, not 2.5"),
        ("duration_min: '30'", "line 1: duration_min: must be a number, not the text '30'"),
        ("duration_min: .nan", "line 1: duration_min: must be a finite number"),
        ("background: {diurnal: 1}", "background.diurnal: must be true or false, not 1"),
        ("background: {diurnal: no}", "must be true or false, not the text 'no'"),
        ("name: 2024", "name: must be text, not 2024. Put it in quotes"),
        ("start: 20240302", "start: must be a date and time"),
        ("start: 2024-03-02T09:00+05:30", "line 1: start: leave the zone out, and give it as utc_offset_h: 5.5"),
        ("uavs:\n  planner: lawnmover", "line 2: uavs.planner: .*Did you mean 'lawnmower'"),
        ("uavs: {swarms: {a: {planner: gredy}}}", "uavs.swarms.a.planner: .*Did you mean 'greedy'"),
        ("uavs:\n  count: -1", "line 2: uavs.count: must be at least 0, not -1"),
        ("uavs:\n  aircraft: mavic", "line 2: uavs.aircraft: .*Did you mean 'mavic2'"),
        ("uavs:\n  docks:\n  - x_m: 1\n  - chargers: 0", "line 4: uavs.docks.1.chargers: must be at least 1"),
        ("faults:\n- at_min: 3", "line 2: faults.0: the key kind is missing"),
        ("area:\n  lat: 3\n  cell_m: 1", "line 3: area.cell_m: 108,000,000 voxels is over the limit"),
        ("phones: {count: 1000000000}", "line 1: phones.count: must be at most"),
        ("duration_min: 1e9", "line 1: duration_min: must be at most"),
        ("format: 2\nwarp_drive: true", "line 1: format: 2 is newer.*Upgrade"),
        ("uavs:\n\tcount: 3", r"line 2: not valid YAML \(a tab\)"),
        ("seed: 1\nname: [a\narea: {}", "line 2: not valid YAML"),
        ("seed: 1\n---\nseed: 2", "line 2: .*a second document"),
        ("seed: !!python/name:os.getcwd ''", "line 1: seed: the tag .* is not allowed"),
        ("seed: " + "9" * 5000, "line 1: seed: .*cannot be read"),
        ("seed: *nothing", "line 1: not valid YAML"),
        ("name: a\0", "line 1: not valid YAML"),
        ("", "is empty"),
        ("- 1", "does not hold `key: value` lines"),
        pytest.param("a: " + "[" * 5000, "limit of 20 levels", id="deep"),
        ("a: &a [*a]", "limit of 20 levels"),
        pytest.param("# " + "x" * 300_000, "limit of 250,000 bytes", id="large"),
    ],
)
def test_mistakes_name_the_file_the_line_and_the_key(load, text, message):
    with pytest.raises(InputError, match=rf"s\.yaml.*{message}"):
        load(text)


def test_aliases_that_multiply_are_refused(load):
    levels = "".join(f"k{n + 1}: &k{n + 1} [{', '.join([f'*k{n}'] * 9)}]\n" for n in range(12))
    with pytest.raises(InputError, match="limit of 50,000 values"):
        load(f"k0: &k0 1\n{levels}")


def test_aliases_and_merges_work_and_stay_separate(load):
    text = "sources:\n- &a {kind: leak, rate_g_s: 2}\n- *a\n- {rate_g_s: 3, <<: *a}\n"
    sources = load(text, "sources.0.rate_g_s=1").sources
    assert [(source.kind, source.rate_g_s) for source in sources] == [("leak", 1), ("leak", 2), ("leak", 3)]


def test_changes_reach_nested_named_and_new_items(load):
    scenario = load(
        "sources: [{name: mill, height_m: 30}]\nradio: {uplink: lora}\n",
        "sources.mill.rate_g_s=[1, 2]",
        "sources[1].kind=leak",
        "uavs.swarms.east.count=2",
        "radio.uplink.power_dbm=0",
        "learning.pollutants.rounds=3",
        "privacy.epsilon=none",
        "privacy.encryption=none",
        "name=007 #1",
    )
    assert [(s.height_m, s.kind) for s in scenario.sources] == [(30, "stack"), (None, "leak")]
    assert scenario.sources[0].rate_g_s == (1, 2)
    assert scenario.uavs.swarms["east"].count == 2
    assert (scenario.radio.uplink.preset, scenario.radio.uplink.power_dbm) == ("lora", 0)
    assert scenario.learning.pollutants.rounds == 3
    assert (scenario.privacy.epsilon, scenario.privacy.encryption, scenario.name) == (None, "none", "007 #1")


def test_changing_one_key_keeps_the_rest_of_its_section():
    before = load_scenario({})
    after = load_scenario(before, {"uavs.computer.power_w": np.int64(3), "sources.0.height_m": 40, "area": {"lat": 1}})
    assert (after.uavs.computer.gmac_s, after.uavs.computer.power_w) == (before.uavs.computer.gmac_s, 3)
    assert after.sources[0].count == before.sources[0].count
    assert load_scenario(after, {"area": {"lon": 2}}).area.lat == 1


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("uavs.cont=3", "--set uavs.cont: unknown key. Did you mean 'count'"),
        ("uavs.count=many", "--set uavs.count: must be a whole number"),
        ("uavs.count", "--set uavs.count: write it as KEY=VALUE"),
        ("sources.7.kind=leak", "--set sources.7.kind: sources has no item '7'"),
        ("radio.uplink.power_dbm.x=1", "has no keys under it"),
        ("area.cell_m=1", "--set area.cell_m: .*voxels"),
        ("uavs={count: [", "--set uavs: not valid YAML"),
    ],
)
def test_bad_changes_name_the_option(load, change, message):
    with pytest.raises(InputError, match=message):
        load(CLEAN, change)


def test_a_seed_changes_nothing_else_and_a_bad_one_names_its_option():
    assert with_seed(load_scenario("city"), np.int64(3)) == load_scenario("city", ["seed=3"])
    with pytest.raises(InputError, match=r"^--seed: must be at least 0, not -1"):
        with_seed(load_scenario("city"), -1)


def test_paths_count_from_the_file_or_from_the_working_folder(load, tmp_path, monkeypatch):
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(tmp_path / "elsewhere")
    scenario = load("observations: {path: [data, /abs]}\n", "uavs.no_fly=zones.geojson")
    assert scenario.observations.path == (tmp_path / "data", Path("/abs"))
    assert scenario.uavs.no_fly == tmp_path / "elsewhere/zones.geojson"


@pytest.mark.parametrize("name", built_in_scenarios())
def test_a_dumped_scenario_loads_to_an_equal_one(name, load):
    scenario = load_scenario(name, ["name=1e3", "uavs.no_fly=zones.geojson", "radio.uplink.power_dbm=3"])
    again = load(dump_scenario(scenario))
    assert again == scenario
    assert again.uavs.resolved() == scenario.uavs.resolved()


def test_names_and_folders(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("city").mkdir()
    Path("city/scenario.yaml").write_text("name: earlier run\n")
    assert (load_scenario("city").name, load_scenario("city/").name) == ("city", "earlier run")
    with pytest.raises(InputError, match=r"neither a file nor a built-in scenario. Did you mean 'city'"):
        load_scenario("citty")


def test_observations_may_be_given_as_their_files_alone(load, tmp_path):
    assert load("observations: a.csv\n") == load("observations: {path: a.csv}\n")
    assert load("observations: [a.csv, b.csv]\n").observations.path == (tmp_path / "a.csv", tmp_path / "b.csv")
    changed = load("observations: {path: a.csv, tz: UTC}\n", "observations=b.csv").observations
    assert (changed.path, changed.tz) == (Path.cwd() / "b.csv", "UTC")
    assert load("observations: a.csv\n", "observations=none").observations is None


@pytest.mark.parametrize(("cohort", "invited"), [(0.25, 50), (1, 200), (30, 30), (500, 200)])
def test_a_cohort_is_a_share_or_a_number_of_devices(load, cohort, invited):
    assert load(CLEAN, f"learning.pollutants.cohort={cohort}").learning.pollutants.invited(200) == invited
    with pytest.raises(InputError, match="share up to 1 or a whole number"):
        load(CLEAN, "learning.pollutants.cohort=2.5")
