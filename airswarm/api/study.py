"""`study`: a saved set of comparisons, at a quick or a full size."""

from collections.abc import Sequence
from pathlib import Path

from airswarm.experiments.execution import Execution
from airswarm.experiments.studies.study import StudyResult, run_study
from airswarm.progress import Progress, silent
from airswarm.scenarios.changes import Changes
from airswarm.simulator.hosts import Actors
from airswarm.viz.study_report import write_study_report


def study(
    name: str | Path,
    *,
    full: bool = False,
    data: str | Path | None = None,
    parts: Sequence[str] = (),
    seeds: int | None = None,
    changes: Changes = (),
    actors: Actors = "auto",
    address: str | None = None,
    out: str | Path | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
) -> StudyResult:
    """Run a built-in study or a study file, or only its named `parts`. `data` is the folder of real readings.

    `seeds` replaces every part's number, and `changes` apply to every scenario. With `out`, the same call resumes it.
    """
    execution = Execution(actors, address, out, overwrite, progress)
    return run_study(name, "full" if full else "quick", data, parts, seeds, changes, execution, write_study_report)
