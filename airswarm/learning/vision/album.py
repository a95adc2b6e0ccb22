"""From photo files, and a table of their labels, to descriptors."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from airswarm.errors import InputError
from airswarm.learning.vision.descriptors import describe
from airswarm.learning.vision.photos import SUFFIXES, load_photo, read_labels
from airswarm.learning.vision.weights import get_weights, pretrained
from airswarm.progress import Progress

FEWEST_PHOTOS = 10
_PHOTOS_AT_ONCE = 64


class Album(NamedTuple):
    """The n photos that can be learnt from."""

    table: pd.DataFrame
    """`file`, `path`, `label`, and `group`, `owner` and `site` where there are such columns."""
    label: str
    """`aqi` or `pm25`."""
    network: np.ndarray
    descriptors: np.ndarray
    shares: np.ndarray
    skipped: list[str]
    """The rows left out, each with its line and cause."""

    @property
    def sites(self) -> np.ndarray:
        """(n,) numbered from 0. Photos with no site count as one more."""
        if "site" not in self.table:
            return np.zeros(len(self.table), int)
        return pd.factorize(self.table["site"].astype(str).str.strip().str.casefold(), use_na_sentinel=False)[0]


class Described(NamedTuple):
    descriptors: np.ndarray
    """(readable photos, d)"""
    shares: np.ndarray
    problems: np.ndarray
    """(photos,) why each could not be read; empty where it could."""


def read_album(
    path: Path, label: str | None, group: str | None, owner: str | None, site: str | None, progress: Progress
) -> Album:
    """The photos of the table at `path`. `group`, `owner` and `site` name columns of it."""
    table, label = read_labels(path, label, site, group=group, owner=owner)
    skipped = [f"{name} (line {line}): no {label}" for line, name in table["file"][table["label"].isna()].items()]
    table = table.dropna(subset="label")
    _check_enough(table, path, group, owner)
    network = get_weights(pretrained())
    descriptors, shares, problems = describe_files(list(table["path"]), network, progress)
    for (line, name), problem in zip(table["file"].items(), problems, strict=True):
        skipped += [f"{name} (line {line}): {problem}"] * bool(problem)
    table = table[problems == ""]
    _check_enough(table, path, group, owner)
    return Album(table, label, network, descriptors, shares, skipped)


def photo_files(photos: str | Path | Iterable[str | Path]) -> list[str]:
    """The files named, with each folder standing for the photos under it."""
    files = [file for given in ([photos] if isinstance(photos, str | Path) else photos) for file in _files(given)]
    if not files:
        raise InputError("no photos were given. Name JPEG or PNG files, or a folder of them.")
    return files


def describe_files(paths: Sequence[Path], network: np.ndarray, progress: Progress) -> Described:
    """Raises InputError if none can be read."""
    trunk, problems, parts = pretrained(network), np.full(len(paths), "", object), []
    for start in range(0, len(paths), _PHOTOS_AT_ONCE):
        progress("Reading photos", start / len(paths))
        photos = []
        for row, path in enumerate(paths[start : start + _PHOTOS_AT_ONCE], start):
            try:
                photos.append(load_photo(path))
            except InputError as error:
                problems[row] = str(error)
        if photos:
            parts.append(describe(np.stack(photos), trunk))
    if not parts:
        others = f", nor any of the {len(paths) - 1} others" * (len(paths) > 1)
        raise InputError(f"cannot read {paths[0]} ({problems[0]}){others}. Give the paths of JPEG or PNG photos.")
    return Described(np.vstack([part[0] for part in parts]), parts[0][1], problems)


def _files(given: str | Path) -> list[str]:
    if not Path(given).is_dir():
        return [str(given)]
    found = [path for path in Path(given).rglob("*") if path.suffix.lower() in SUFFIXES and path.name[0] != "."]
    if not found:
        raise InputError(f"{given} holds no JPEG or PNG files. Name the photos, or their folder.")
    return sorted(map(str, found))


def _check_enough(table: pd.DataFrame, labels: Path, group: str | None, owner: str | None) -> None:
    if len(table) < FEWEST_PHOTOS:
        raise InputError(f"{labels} has {len(table)} readable photos with a label. Give {FEWEST_PHOTOS} or more.")
    for key, name, job in (("group", group, "hold out"), ("owner", owner, "federate with")):
        if name and table[key].nunique() < 2:
            raise InputError(
                f"{labels}: every photo has the same {name}, so there is nothing to {job}. Choose another."
            )
