"""Running trials, here or as Ray tasks, so that each true field is worked out once."""

import pickle
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from types import TracebackType
from typing import Any, Self

import psutil
from joblib import cpu_count

from airswarm import __version__
from airswarm.errors import InputError
from airswarm.experiments.journal import Journal
from airswarm.experiments.trials import Outcome, Trial, failure, perform, perform_remotely
from airswarm.progress import Progress, silent
from airswarm.simulator.hosts.cluster import ray_session

WORKER_BYTES = 1e9  # a whole run of `city`
RETRIES = 2  # a run that ends its process three times is the cause of it
PRELOAD = ("airswarm.experiments.trials", "airswarm.simulator.run")


class Runner:
    """Gives each trial's outcome: from the journal, or else by running it and noting it there.

    Ray starts when the first trial needs it. With `keep`, worlds outlast a call, for later calls on the same seeds.
    """

    def __init__(self, journal: Journal, workers: int | None, address: str | None, keep: bool = False) -> None:
        self._journal, self._workers, self._address, self._keep = journal, workers, address, keep
        self._cleanup = ExitStack()
        self._task: Any = None
        self._shared: dict[str, Any] = {}
        self._uses: Counter[str] = Counter()
        self._slots = 1

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        self._shared.clear()
        self._cleanup.close()

    def run(self, trials: Sequence[Trial], progress: Progress = silent) -> list[Outcome]:
        distinct = {trial.key: trial for trial in trials}
        waiting = [trial for key, trial in distinct.items() if key not in self._journal.outcomes]
        if waiting:
            self._journal.begin()
            done, total = len(distinct) - len(waiting), len(distinct)
            progress(f"{done} of {total} runs", done / total)
            self._uses = Counter(trial.source for trial in waiting)
            for trial, outcome in self._here(waiting) if self._workers == 0 else self._on_ray(waiting):
                self._journal.record(trial.key, outcome)
                self._uses[trial.source] -= 1
                if not self._uses[trial.source] and not self._keep:
                    self._shared.pop(trial.source, None)
                done += 1
                progress(f"{done} of {total} runs", done / total)
        return [self._journal.outcomes[trial.key] for trial in trials]

    def _here(self, trials: list[Trial]) -> Iterator[tuple[Trial, Outcome]]:
        for trial in in_waves(trials, 1):
            try:
                if trial.source not in self._shared:
                    self._shared[trial.source] = trial.build()
            except Exception as error:
                yield trial, failure(error)
            else:
                yield trial, perform(trial.job, self._shared[trial.source])

    def _on_ray(self, trials: list[Trial]) -> Iterator[tuple[Trial, Outcome]]:
        if self._task is None:
            self._connect(len(trials))
        import ray
        from ray.exceptions import RayError, RayTaskError

        queue = in_waves(trials, self._slots)[::-1]
        running: dict[Any, tuple[Trial, Any]] = {}
        while queue or running:
            while queue and len(running) < self._slots:
                trial = queue.pop()
                first = trial.source not in self._shared
                try:
                    if first:
                        self._shared[trial.source] = ray.put(pickle.dumps(trial.build()))
                except Exception as error:
                    yield trial, failure(error)
                    continue
                give_back = first and (self._keep or self._uses[trial.source] > 1)
                job = ray.cloudpickle.dumps(trial.job)
                answer, used = self._task.remote(__version__, job, self._shared[trial.source], give_back)
                running[answer] = trial, used if give_back else None
            for answer in ray.wait(list(running))[0] if running else ():
                trial, used = running.pop(answer)
                try:
                    outcome = ray.get(answer)
                    if used is not None:  # held by this process, it cannot be lost with a node
                        self._shared[trial.source] = ray.put(ray.get(used))
                except InputError as error:
                    raise InputError(str(getattr(error, "cause", error))) from None
                except RayTaskError as error:
                    outcome = failure(error.cause)
                except RayError as error:
                    cause = f"its process was lost, by a crash or for lack of memory ({type(error).__name__})"
                    outcome = {"error": cause, "trace": str(error)}
                yield trial, outcome

    def _connect(self, trials: int) -> None:
        room = max(1, int(psutil.virtual_memory().available / WORKER_BYTES))
        if self._address is None and (self._workers or 0) > room:
            raise InputError(f"--actors {self._workers}: free memory holds about {room} runs at once. Ask for fewer.")
        cpus = self._workers or min(cpu_count(), room)
        self._cleanup.enter_context(ray_session(self._address, cpus if self._keep else min(cpus, trials), PRELOAD))
        import ray

        if not (cpus := int(ray.cluster_resources().get("CPU", 0))):
            raise InputError("the Ray cluster has no CPU to run on. Start a node without --num-cpus=0.")
        self._slots = min(cpus, self._workers or cpus)
        as_task = ray.remote(num_cpus=1, num_returns=2, max_retries=RETRIES, scheduling_strategy="SPREAD")
        self._task = as_task(perform_remotely)


def in_waves(trials: list[Trial], width: int) -> list[Trial]:
    """Ordered so that `width` worlds are in use at a time, and each one's first trial starts before any second."""
    worlds = {source: number for number, source in enumerate(dict.fromkeys(trial.source for trial in trials))}
    seen: Counter[str] = Counter()
    places = {}
    for trial in trials:
        places[trial] = worlds[trial.source] // width, seen[trial.source]
        seen[trial.source] += 1
    return sorted(trials, key=places.__getitem__)
