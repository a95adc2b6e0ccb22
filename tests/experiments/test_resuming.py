import resource
import signal
from contextlib import contextmanager

import pytest

import airswarm
from airswarm.errors import InputError
from airswarm.experiments import runner
from airswarm.experiments.journal import Journal

pytestmark = pytest.mark.usefixtures("workplace", "no_figures")
TIMED = ("runs.jsonl", "timing.csv", ".airswarm")
VARY = ["uavs.planner=random,my_planners:Fused"]


def sweep(out="out", vary=VARY, seeds=2, **options):
    return airswarm.sweep("tiny.yaml", vary, seeds, actors=0, out=out, **options)


def contents(folder):
    """All but the files that hold wall-clock times."""
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.name not in TIMED}


@pytest.fixture
def performed(monkeypatch):
    """A list that grows with each run."""
    calls, perform = [], runner.perform
    monkeypatch.setattr(runner, "perform", lambda *arguments: calls.append(1) or perform(*arguments))
    return calls


@contextmanager
def files_up_to(size):
    """As on a full disk, a write stops part of the way and the next one fails."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def interrupt_at(runs):
    def progress(stage, share):
        if stage.startswith(f"{runs} of"):
            raise KeyboardInterrupt

    return progress


def test_a_sweep_killed_outright_and_resumed_equals_one_left_alone(workplace, cli, performed):
    (workplace / "fuse").touch()
    killed = cli("sweep", "tiny.yaml", "--vary", *VARY, "--seeds", 2, "--actors", 0, "--out", "out")
    (workplace / "fuse").unlink()
    assert killed.returncode == -signal.SIGKILL
    assert sorted(path.name for path in (workplace / "out").glob("[!.]*")) == ["UNFINISHED", "unfinished-runs.jsonl"]

    (workplace / "out/unfinished-0123abcd-results").mkdir()
    sweep()
    assert len(performed) == 3
    sweep("alone")
    assert contents(workplace / "out") == contents(workplace / "alone")


def test_a_full_disk_leaves_earlier_results_whole_and_the_sweep_resumable(workplace, performed):
    sweep("alone", seeds=1)
    sweep("earlier", (), 1)
    earlier, journal = contents(workplace / "earlier"), (workplace / "alone/runs.jsonl").stat().st_size
    performed.clear()

    for room in (100, journal - 500, journal + 100):  # it runs out in the first line, in the second run, in the report
        with files_up_to(room), pytest.raises(InputError, match=r"cannot write to earlier.*same command again"):
            sweep("earlier", seeds=1, overwrite=True)
        assert earlier.items() <= contents(workplace / "earlier").items()
    sweep("earlier", seeds=1, overwrite=True)

    assert len(performed) == 3
    assert contents(workplace / "earlier") == contents(workplace / "alone")


def test_an_interrupted_overwrite_resumes_and_keeps_the_users_own_files(workplace, performed):
    (workplace / "out").mkdir()
    (workplace / "out/notes.txt").write_text("mine")
    with pytest.raises(InputError, match="not empty"):
        sweep()
    with pytest.raises(KeyboardInterrupt):
        sweep(overwrite=True, progress=interrupt_at(3))

    sweep(overwrite=True)

    assert len(performed) == 4
    assert (workplace / "out/notes.txt").read_text() == "mine"


def test_a_finished_sweep_is_left_as_it_is_unless_its_report_changes(workplace, performed):
    first = sweep(seeds=1)
    (workplace / "out/results.csv").write_text("edited")

    assert sweep(seeds=1).runs.equals(first.runs)
    assert (workplace / "out/results.csv").read_text() == "edited"
    with pytest.raises(InputError, match=r"results\.csv has changed"):
        sweep(seeds=1, baseline=["uavs.planner=my_planners:Fused"])
    (workplace / "out/results.csv").unlink()
    sweep(seeds=1, baseline=["uavs.planner=my_planners:Fused"])
    assert "Differences from uavs.planner = my_planners:Fused" in (workplace / "out/report.html").read_text("utf-8")
    assert len(performed) == 2


def test_overwrite_takes_neither_the_scenario_being_read_nor_another_kind_of_result(workplace, performed):
    sweep(vary=(), seeds=1)
    before = contents(workplace / "out")
    with pytest.raises(InputError, match="being read"):
        airswarm.sweep("out/scenario.yaml", seeds=2, actors=0, out="out", overwrite=True)
    with pytest.raises(InputError, match="results of `airswarm sweep`"):
        airswarm.size("tiny.yaml", "coverage.ground>=0.5", actors=0, out="out", overwrite=True)
    assert (contents(workplace / "out"), len(performed)) == (before, 1)


def test_only_failed_runs_are_tried_again(performed):
    for _ in range(2):
        sweep(vary=["uavs.planner=random,my_planners:Broken"], seeds=1)
    assert len(performed) == 3


@pytest.mark.parametrize("progress", [interrupt_at(1), interrupt_at(99)], ids=["unfinished", "finished"])
def test_a_folder_of_another_sweep_is_refused(workplace, progress):
    try:
        sweep(seeds=1, progress=progress)
    except KeyboardInterrupt:
        assert "same command again" in (workplace / "out/UNFINISHED").read_text()
    before = contents(workplace / "out")

    for options, differs in [
        ({"seeds": 2}, "--seeds"),
        ({"vary": ["uavs.planner=random"]}, "--vary"),
        ({"changes": ["uavs.count=1"]}, "the scenario or --set"),
    ]:
        with pytest.raises(InputError, match=f"a different sweep .what differs: {differs}"):
            sweep(**{"seeds": 1, **options})
    with (workplace / "my_planners.py").open("a") as module:
        module.write("Fused.blind = False\n")
    with pytest.raises(InputError, match=r"what differs: .*my_planners\.py"):
        sweep(seeds=1)
    assert contents(workplace / "out") == before


def test_a_newer_format_and_a_folder_in_use_are_refused(workplace):
    with Journal("out", "sweep", {}, {}, overwrite=False).open(), pytest.raises(InputError, match="another airswarm"):
        sweep(overwrite=True)
    (workplace / "out").mkdir()
    (workplace / "out/runs.jsonl").write_text('{"format": 2}\n')
    with pytest.raises(InputError, match="format 2"):
        sweep()
