"""The model for real photos: its fitting, its validation and its file."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from airswarm.environment.aqi import STANDARDS, aqi_index, category_of
from airswarm.errors import InputError
from airswarm.learning.vision.descriptors import describe
from airswarm.learning.vision.owners import Owners
from airswarm.learning.vision.photos import load_photo
from airswarm.learning.vision.regression import Regression, fit_regression
from airswarm.learning.vision.weights import load_arrays, pretrained, save_arrays
from airswarm.progress import Progress

FOLDS = 5
_PHOTOS_AT_ONCE = 64


class Described(NamedTuple):
    descriptors: np.ndarray
    """(readable photos, d)"""
    shares: np.ndarray
    problems: np.ndarray
    """(photos,) why each could not be read; empty where it could."""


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


def deal_folds(groups: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """(n,) up to `FOLDS` folds that keep each group whole."""
    group, names = pd.factorize(groups, sort=True)
    return (rng.permutation(len(names)) % FOLDS)[group]


def cross_validate(
    described: Described, labels: np.ndarray, folds: np.ndarray, owner: np.ndarray, progress: Progress
) -> np.ndarray:
    """(n,) each photo's prediction by a model that saw nothing of its fold."""
    descriptors, shares, _ = described
    predicted = np.empty(len(labels))
    for fold in np.unique(folds):
        progress("Validating", fold / (folds.max() + 1))
        seen = folds != fold
        model = fit_regression(descriptors[seen], shares, labels[seen], Owners(owner[seen]))
        predicted[~seen] = model.predict(descriptors[~seen])
    return predicted


def error_range(predicted: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """(2,) the 5% and 95% points of held-out errors, as shares of the prediction plus the mean label."""
    return np.quantile((labels - predicted) / np.maximum(predicted + labels.mean(), 1e-9), [0.05, 0.95])


@dataclass(frozen=True, eq=False)
class PhotoModel:
    label: str
    """`aqi` or `pm25`."""
    standard: str
    network: np.ndarray
    """Kept with the model, which then outlives any change to the shipped weights."""
    regression: Regression
    error_range: np.ndarray

    def table(self, predicted: np.ndarray) -> pd.DataFrame:
        """aqi, category and the 90% interval for predicted labels (n,), and the same of pm25 if that is the label."""
        reach = np.outer([0, *self.error_range], predicted + self.regression.mean)
        values = np.maximum(predicted + reach, 0)
        indices = self.index(values)
        names = np.array([category.name for category in STANDARDS[self.standard].categories])
        table = pd.DataFrame({"aqi": indices[0], "category": names[category_of(indices[0], self.standard)]})
        table[["aqi_lo", "aqi_hi"]] = indices[1:].T
        if self.label == "pm25":
            table[["pm25", "pm25_lo", "pm25_hi"]] = values.T.round(1)
        return table

    def index(self, values: np.ndarray) -> np.ndarray:
        """Labels as AQI."""
        return np.rint(values) if self.label == "aqi" else aqi_index({"pm25": values.round(1)}, self.standard)

    def save(self, path: Path) -> None:
        arrays = asdict(self)
        save_arrays(path, **arrays.pop("regression"), **arrays)

    @classmethod
    def load(cls, path: Path) -> Self:
        arrays = load_arrays(path)
        try:
            regression = Regression(*(arrays[field.name] for field in fields(Regression)))
            return cls(
                str(arrays["label"]), str(arrays["standard"]), arrays["network"], regression, arrays["error_range"]
            )
        except KeyError as error:
            raise InputError(f"{path} has no {error}. Give a model from `airswarm vision train`.") from error
