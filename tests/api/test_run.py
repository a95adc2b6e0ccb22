import json

import pandas as pd
import pytest

import airswarm
from airswarm.results.run import load_results
from airswarm.scenarios.loader import dump_scenario


def test_the_saved_scenario_reruns_to_the_saved_results(small, tmp_path, cli):
    (tmp_path / "small.yaml").write_text(dump_scenario(small({"scoring.checkpoints": 1})), encoding="utf-8")
    done = cli("run", "small.yaml", "--set", "uavs.count=3", "--seed", 4, "--actors", 0, "--no-render")
    assert done.returncode == 0, done.stderr
    assert "3 sorties" in done.stdout
    folder = tmp_path / "results" / "small"
    saved, again = load_results(folder), airswarm.run(folder / "scenario.yaml", actors=0)
    assert {**saved.summary, "timing": 0} == json.loads(json.dumps({**again.summary, "timing": 0}))
    assert saved.field["pm25"].equals(again.field["pm25"])
    assert saved.frames.sizes["time"] == 2
    pd.testing.assert_frame_equal(saved.readings, again.readings)
    assert (folder / "report.html").stat().st_size > 10_000


def test_bad_input_ends_with_one_message_and_leaves_nothing(tmp_path, cli):
    done = cli("run", "city", "--set", "uavs.cuont=3", "--out", "out")
    assert done.returncode == 2
    assert "count" in done.stderr
    assert "Traceback" not in done.stderr
    assert not list(tmp_path.iterdir())


def test_a_folder_of_a_later_format_or_none_is_refused(tmp_path):
    with pytest.raises(airswarm.InputError, match=r"not a whole result folder \(it has no summary.json\)"):
        load_results(tmp_path)
    (tmp_path / "summary.json").write_text('{"format": 2}')
    with pytest.raises(airswarm.InputError, match="upgrade"):
        load_results(tmp_path)


def test_a_grounded_fleet_and_a_task_with_no_device_are_named(small):
    idle = small({"weather.wind_speed_m_s": 25, "learning.vision.rounds": 2})
    with pytest.warns(UserWarning, match="camera|took off") as notes:
        summary = airswarm.run(idle, actors=0).summary
    assert summary["fleet"]["sorties"] == 0
    assert [str(note.message)[:15] for note in notes] == ["learning.vision", "no UAV took off"]
