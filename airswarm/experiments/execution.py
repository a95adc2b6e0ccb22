"""Where an experiment's runs go, and where their results are kept. None of it changes the results."""

from dataclasses import dataclass
from pathlib import Path

from airswarm.errors import InputError
from airswarm.progress import Progress, silent
from airswarm.simulator.hosts.placement import Actors, parse_actors


@dataclass(frozen=True)
class Execution:
    actors: Actors = "auto"
    address: str | None = None
    out: str | Path | None = None
    overwrite: bool = False
    progress: Progress = silent

    @property
    def workers(self) -> int | None:
        """How many runs go on at once: 0 for one in this process, None for one on each CPU."""
        if self.actors != "auto" and not str(self.actors).isdecimal():
            raise InputError(f"--actors is '{self.actors}'. Give auto or a whole number, 0 for this process alone.")
        return None if (count := parse_actors(self.actors, self.address)) == "auto" else int(count)
