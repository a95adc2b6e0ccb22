import os
import time

import pytest

from airswarm import InputError
from airswarm.results.folders import result_file, result_folder


def write(out, names, overwrite=False, kind="map", inputs=()):
    with result_folder(out, overwrite, kind=kind, inputs=inputs) as draft:
        for name in names:
            (draft / name).parent.mkdir(exist_ok=True)
            (draft / name).write_text(name)


def names(folder):
    return sorted(path.name for path in folder.iterdir() if not path.name.startswith("."))


def test_earlier_results_are_replaced_only_when_asked_and_the_users_files_stay(tmp_path):
    out = tmp_path / "out"
    write(out, ["a", "b"])
    (out / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match="--overwrite"):
        write(out, ["c"])
    write(out, ["b", "c"], overwrite=True)
    assert names(out) == ["b", "c", "notes.txt"]
    assert names(tmp_path) == ["out"]


def test_a_failure_leaves_earlier_results_whole_and_no_draft(tmp_path):
    write(tmp_path / "out", ["a"])
    with pytest.raises(KeyboardInterrupt), result_folder(tmp_path / "out", True, kind="map") as draft:
        (draft / "a").write_text("half")
        raise KeyboardInterrupt
    assert (tmp_path / "out" / "a").read_text() == "a"
    assert names(tmp_path / "out") == ["a"]
    assert names(tmp_path) == ["out"]


def test_results_that_appear_meanwhile_are_not_replaced(tmp_path):
    with pytest.raises(InputError, match="kept in"), result_folder(tmp_path / "out", kind="map") as draft:
        (draft / "a").write_text("slow")
        write(tmp_path / "out", ["a"])
    assert sorted(path.read_text() for path in tmp_path.glob("*/a")) == ["a", "slow"]


def test_a_file_is_not_replaced_unless_asked(tmp_path):
    (tmp_path / "a.csv").write_text("old")
    with pytest.raises(InputError, match="exists"), result_file(tmp_path / "a.csv"):
        pass
    with result_file(tmp_path / "a.csv", overwrite=True) as draft:
        draft.write_text("new")
    assert (tmp_path / "a.csv").read_text() == "new"


def test_the_users_files_stay_inside_our_subfolders(tmp_path):
    write(tmp_path, ["photos/1.png", "figures/a.svg"])
    (tmp_path / "photos/site-visit.jpg").write_text("mine")
    write(tmp_path, ["a"], overwrite=True)
    assert names(tmp_path) == ["a", "photos"]
    assert names(tmp_path / "photos") == ["site-visit.jpg"]


@pytest.mark.parametrize(("earlier", "cause"), [([], "not written by airswarm"), (["sources.csv"], "has changed")])
def test_a_file_of_the_users_with_one_of_our_names_is_refused_before_the_work(tmp_path, earlier, cause):
    write(tmp_path, ["a", *earlier])
    (tmp_path / "sources.csv").write_text("mine")
    with pytest.raises(InputError, match=f"sources.csv .*{cause}"), result_folder(tmp_path, True, kind="map"):
        pytest.fail("the work began")
    assert (tmp_path / "sources.csv").read_text() == "mine"


@pytest.mark.parametrize(("mine", "ours"), [("points.csv", "points.csv"), ("photos", "photos/1.png")])
def test_a_clash_that_shows_only_after_the_work_keeps_both_sides(tmp_path, mine, ours):
    write(tmp_path, ["a"])
    (tmp_path / mine).write_text("mine")
    with pytest.raises(InputError, match="kept in"):
        write(tmp_path, [ours], overwrite=True)
    assert (tmp_path / mine).read_text() == "mine"
    assert (tmp_path / "a").exists()
    assert next(tmp_path.glob(f"*-results/{ours}")).read_text() == ours


def test_a_changed_file_that_is_not_written_again_stays(tmp_path):
    write(tmp_path, ["a", "b"])
    (tmp_path / "b").write_text("B")
    write(tmp_path, ["a"], overwrite=True)
    assert (tmp_path / "b").read_text() == "B"


@pytest.mark.parametrize("given", ["out/a", "out/../out/a", "link", "out"])
def test_an_input_is_never_replaced_however_it_is_named(tmp_path, given):
    write(tmp_path / "out", ["a"])
    (tmp_path / "link").symlink_to(tmp_path / "out/a")
    with pytest.raises(InputError, match="being read"):
        write(tmp_path / "out", ["b"], overwrite=True, inputs=[None, {"a": 1}, "city", tmp_path / given])
    assert names(tmp_path / "out") == ["a"]


def test_results_may_lie_beside_their_inputs_and_inside_the_folder_being_read(tmp_path):
    (tmp_path / "log.csv").write_text("mine")
    for _ in range(2):
        write(tmp_path, ["a"], overwrite=True, inputs=[tmp_path / "log.csv"])
        write(tmp_path / "plan", ["b"], overwrite=True, kind="plan", inputs=[tmp_path])
    assert names(tmp_path) == ["a", "log.csv", "plan"]


def test_one_kind_of_result_never_replaces_another(tmp_path):
    write(tmp_path, ["field.nc"])
    for overwrite in (False, True):
        with pytest.raises(InputError, match="results of `airswarm map`"):
            write(tmp_path, ["field.vti"], overwrite, kind="vtk")
    assert names(tmp_path) == ["field.nc"]


def test_a_subfolder_of_results_is_not_taken_for_other_results(tmp_path):
    write(tmp_path, ["gis/a.tif"])
    with pytest.raises(InputError, match="part of the results"):
        write(tmp_path / "gis", ["a.tif"], overwrite=True, kind="gis")


def test_a_single_file_replaces_neither_an_input_nor_part_of_a_result(tmp_path):
    write(tmp_path, ["readings.parquet"])
    (tmp_path / "log.csv").write_text("mine")
    for name, cause in (("readings.parquet", "part of the results"), ("log.csv", "being read")):
        with pytest.raises(InputError, match=cause), result_file(tmp_path / name, True, inputs=[tmp_path / "log.csv"]):
            pass


def test_a_picture_drawn_again_is_still_ours(tmp_path):
    write(tmp_path, ["volume.png"])
    with result_file(tmp_path / "volume.png", overwrite=True) as draft:
        draft.write_text("again")
    write(tmp_path, ["volume.png"], overwrite=True)
    assert (tmp_path / "volume.png").read_text() == "volume.png"


def test_a_folder_of_the_first_release_is_replaced_by_the_dates_of_its_files(tmp_path):
    (tmp_path / "photos").mkdir()
    hours_ago = {"summary.json": 5, "a": 5, "b": 5, "edited": 1, ".airswarm": 5, "photos/1.png": 5}
    hours_ago |= {"photos/older.png": 90, "photos/newer.png": 1, "photos/visit.jpg": 5}
    now = time.time()
    for name, hours in hours_ago.items():
        text = "a\nb\nedited\nphotos\nsummary.json" if name == ".airswarm" else '{"kind": "run"}'
        (tmp_path / name).write_text(text)
        os.utime(tmp_path / name, (now - 3600 * hours,) * 2)
    with pytest.raises(InputError, match="results of `airswarm run`"):
        write(tmp_path, ["a"], overwrite=True, kind="plan")
    write(tmp_path, ["a"], overwrite=True, kind="run")
    assert names(tmp_path) == ["a", "edited", "photos"]
    assert names(tmp_path / "photos") == ["newer.png", "older.png", "visit.jpg"]
