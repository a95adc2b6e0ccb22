import pytest

from airswarm import InputError
from airswarm.results.folders import result_file, result_folder


def write(out, names, overwrite=False):
    with result_folder(out, overwrite) as draft:
        for name in names:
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
    with pytest.raises(KeyboardInterrupt), result_folder(tmp_path / "out", overwrite=True) as draft:
        (draft / "a").write_text("half")
        raise KeyboardInterrupt
    assert (tmp_path / "out" / "a").read_text() == "a"
    assert names(tmp_path / "out") == ["a"]
    assert names(tmp_path) == ["out"]


def test_results_that_appear_meanwhile_are_not_replaced(tmp_path):
    with pytest.raises(InputError, match="kept in"), result_folder(tmp_path / "out") as draft:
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
