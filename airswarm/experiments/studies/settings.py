"""A study file."""

from pathlib import Path
from typing import Literal

from pydantic import Field

from airswarm import scenarios
from airswarm.errors import InputError, suggest
from airswarm.scenarios.loader import load_settings
from airswarm.settings import Settings

Value = bool | int | float | str | list[int | float | str] | None
"""Text is read as it would be after `--set KEY=`."""


class Size(Settings):
    seeds: int = Field(ge=1, le=10_000)
    """Seeds for each case."""
    set: dict[str, Value] = Field(default_factory=dict)
    """Further changes at this size."""


class Part(Settings):
    """One comparison."""

    title: str
    claim: str = ""
    """What is asked, or what a paper says."""
    reported: list[dict[str, Value]] = Field(default_factory=list)
    """The paper's own table, a mapping for each row."""
    measure: str = "run"
    """What each run works out: a built-in name, or your own `module:function`."""
    scenario: str | None = None
    """A built-in name or a file. Without one, `set` and `cases` give the measure's keyword arguments."""
    files: list[str] = Field(default_factory=list)
    """Readings that the measure needs, as patterns under `--data`, with a stations.csv beside them."""
    set: dict[str, Value] = Field(default_factory=dict)
    """Changes for every case."""
    factor: str = "case"
    """What the cases' names stand for."""
    cases: dict[str, dict[str, Value]] = Field(default_factory=dict, max_length=2000)
    """Each case's own changes, by its name."""
    by: list[str] = Field(default_factory=list)
    """For a measure that gives several rows, the columns that tell them apart."""
    baseline: dict[str, str] = Field(default_factory=dict)
    """The values of `factor` or `by` to take paired differences from."""
    metrics: dict[str, str] = Field(min_length=1)
    """The columns to compare, with their titles."""
    quick: Size | None = Size(seeds=3)
    """null leaves the part out at this size."""
    full: Size | None = Size(seeds=20)

    @property
    def factors(self) -> tuple[str, ...]:
        return (self.factor, *self.by) if self.cases or not self.by else tuple(self.by)


class Study(Settings):
    format: Literal[1] = 1
    title: str
    description: str = ""
    parts: dict[str, Part] = Field(min_length=1)


def built_in_studies() -> dict[str, Path]:
    return {path.stem: path for path in sorted(Path(scenarios.__file__).with_name("studies").glob("*.yaml"))}


def load_study(source: str | Path) -> tuple[Study, Path]:
    """The study of a built-in name or in a file, and that file."""
    built_in = built_in_studies()
    path = Path(source) if Path(source).is_file() else built_in.get(str(source))
    if path is None:
        raise InputError(f"{source} is neither a file nor a built-in study. {suggest(str(source), built_in)}")
    study = load_settings(path, Study)
    for name, part in study.parts.items():
        for factor, value in part.baseline.items():
            if factor not in part.factors or (factor == part.factor and value not in part.cases):
                near = suggest(value, part.cases) if factor in part.factors else suggest(factor, part.factors)
                raise InputError(f"{path}: parts.{name}.baseline: there is no {factor} '{value}'. {near}")
    return study, path
