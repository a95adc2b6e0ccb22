import pytest

import airswarm
from airswarm.scenarios.loader import built_in_scenarios, load_scenario


@pytest.mark.parametrize("name", built_in_scenarios())
def test_a_written_scenario_is_the_built_in_one(name, tmp_path):
    airswarm.init(name, tmp_path / "mine.yaml")
    assert load_scenario(tmp_path / "mine.yaml") == load_scenario(name)


def test_every_built_in_is_listed_with_a_description():
    table = airswarm.init()
    assert {"city", "crowd", "leak"} <= set(table["name"])
    assert table["description"].str.len().min() > 10


def test_the_command_keeps_an_edited_file(cli, tmp_path):
    assert cli("init", "city").returncode == 0
    assert "# Number of phones." in (tmp_path / "city.yaml").read_text(encoding="utf-8")
    (tmp_path / "city.yaml").write_text("seed: 7\n")
    again = cli("init", "city")
    assert (again.returncode, (tmp_path / "city.yaml").read_text()) == (2, "seed: 7\n")
    assert "--overwrite" in again.stderr
