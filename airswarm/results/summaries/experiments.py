"""The summaries of `sweep`, `size` and `study`."""

from typing import Any

from airswarm.results.summaries.section import Section, Summary


class ExperimentSummary(Summary):
    name: str = ""
    runs: int = 0
    failed: int = 0


class SweepSummary(ExperimentSummary):
    vary: dict[str, list[str]] = {}
    seeds: list[int] = []
    baseline: dict[str, str] = {}


class StudySummary(ExperimentSummary):
    size: str = "quick"
    set: list[str] = []
    """The changes that were made to every scenario."""
    parts: list[str] = []
    skipped: dict[str, str] = {}
    """Why each such part was not run."""


class SizeTarget(Section):
    key: str = ""
    value: float = 0
    at_least: bool = True


class PricedMix(Section):
    drones: int = 0
    docks: int = 0
    sensors: int = 0
    cost: float = 0


class SizeSummary(ExperimentSummary):
    targets: list[SizeTarget] = []
    target: str = ""
    """The targets in words."""
    prices: dict[str, float] = {}
    max: dict[str, int] = {}
    budget: float | None = None
    weathers: list[str] = []
    seeds: list[int] = []
    met: bool = False
    best: PricedMix | None = None
    answer: str = ""
    """The cheapest mix in words, or the closest if none meets the targets."""
    limits: list[str] = []
    """A sentence on each limit that binds."""
    mixes: list[dict[str, Any]] = []
