"""Sweeps that an earlier release finished. Its journal's keys differ from today's, so its tables are read instead."""

import json
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from airswarm.environment.readers.formulas import unguard
from airswarm.experiments.journal import NOTE
from airswarm.results.summaries.experiments import SweepSummary
from airswarm.scenarios.loader import load_scenario
from airswarm.scenarios.schema import Scenario

FORMER_DEFAULTS: dict[str, list[Any]] = {
    "phones.cells.pollutants": [["pm25"]],
    "phones.cells.size_m": [1000],
    "scoring.baselines": [["mean", "idw", "kriging", "log-kriging"]],
}
"""What each key whose default has changed was stored as, when the user left it out."""


def finished_runs(folder: Path, asked: SweepSummary, first: Scenario, factors: tuple[str, ...]) -> pd.DataFrame | None:
    """The runs in `folder` with their timings, if it holds the sweep that is `asked` for, from the setting `first`."""
    if (folder / NOTE).exists() or not (folder / "timing.csv").exists():
        return None
    stored = SweepSummary.of(json.loads((folder / "summary.json").read_bytes()))
    if (stored.vary, stored.seeds) != (asked.vary, asked.seeds) or any(differences(load_scenario(folder), first)):
        return None
    warnings.warn(
        f"{folder} holds this sweep as an earlier airswarm ran it, and is left as it is. Its scores may be defined "
        "differently from today's. Pass --overwrite to run it again.",
        stacklevel=4,
    )
    texts = dict.fromkeys(factors, unguard)
    runs, timing = (
        pd.read_csv(folder / name, converters=texts, dtype={"error": "str"}) for name in ("results.csv", "timing.csv")
    )
    return runs.merge(timing, on=[*factors, "seed"])


def differences(stored: Scenario, asked: Scenario) -> Iterator[str]:
    """The dotted keys that differ, but for those that only a change of default sets apart."""
    today = Scenario().model_dump(mode="json")
    yield from _differences(stored.model_dump(mode="json"), asked.model_dump(mode="json"), today, "")


def _differences(stored: Any, asked: Any, default: Any, key: str) -> Iterator[str]:
    if isinstance(stored, dict) and isinstance(asked, dict):
        for name in {**stored, **asked}:
            own = default.get(name) if isinstance(default, dict) else None
            yield from _differences(stored.get(name), asked.get(name), own, f"{key}.{name}".lstrip("."))
    elif stored != asked and not (asked == default and stored in FORMER_DEFAULTS.get(key, ())):
        yield key
