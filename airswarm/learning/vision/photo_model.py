"""The model for real photos, and its file."""

from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from airswarm.environment.aqi import STANDARDS, aqi_index, category_of
from airswarm.errors import InputError
from airswarm.learning.vision.fallback import Estimates, Fallback
from airswarm.learning.vision.regression import Regression
from airswarm.learning.vision.weights import load_arrays, save_arrays


def with_interval(predicted: np.ndarray, mean: np.ndarray, error_range: np.ndarray) -> Estimates:
    """A regression's `predicted` labels (n,) with the 90% interval that its held-out errors give."""
    lo, hi = np.maximum(predicted + np.outer(error_range, predicted + mean), 0)
    return Estimates(predicted, lo, hi, np.full(len(predicted), np.nan))


@dataclass(frozen=True, eq=False)
class PhotoModel:
    label: str
    """`aqi` or `pm25`."""
    standard: str
    network: np.ndarray
    """Kept with the model, which then outlives any change to the shipped weights."""
    regression: Regression
    error_range: np.ndarray
    """(2,) the 5% and 95% points of held-out errors, as shares of the prediction plus the mean label."""
    fallback: Fallback | None
    """None in a file that was saved without one."""

    def estimate(self, descriptors: np.ndarray, site: str | None = None) -> Estimates:
        """`site` is `known` or `new` where the user can say; otherwise each photo is judged by how it looks."""
        (predicted, recognition), mean = self.regression.predict(descriptors), self.regression.mean
        if site is not None:
            recognition = np.full(len(predicted), np.inf if site == "known" else -np.inf)
        plain = with_interval(predicted, mean, self.error_range)
        return self.fallback.applied(plain, recognition, mean) if self.fallback else plain

    def table(self, estimates: Estimates) -> pd.DataFrame:
        """aqi, category and the 90% interval, the same of pm25 if that is the label, and familiarity."""
        values = np.array([estimates.predicted, estimates.lo, estimates.hi])
        indices = self.index(values)
        names = np.array([category.name for category in STANDARDS[self.standard].categories])
        table = pd.DataFrame({"aqi": indices[0], "category": names[category_of(indices[0], self.standard)]})
        table[["aqi_lo", "aqi_hi"]] = indices[1:].T
        if self.label == "pm25":
            table[["pm25", "pm25_lo", "pm25_hi"]] = values.T.round(1)
        return table.assign(familiarity=estimates.familiarity.round(2))

    def index(self, values: np.ndarray) -> np.ndarray:
        """Labels as AQI."""
        return np.rint(values) if self.label == "aqi" else aqi_index({"pm25": values.round(1)}, self.standard)

    def save(self, path: Path) -> None:
        arrays = asdict(self)
        save_arrays(path, **arrays.pop("regression"), **(arrays.pop("fallback") or {}), **arrays)

    @classmethod
    def load(cls, path: Path) -> Self:
        arrays = load_arrays(path)
        try:
            arrays.setdefault("sites", np.zeros((len(arrays["weights"]), 0), np.float32))
            regression = Regression(*(arrays[field.name] for field in fields(Regression)))
            fallback = Fallback(arrays["thresholds"], arrays["span"]) if "thresholds" in arrays else None
            label, standard = str(arrays["label"]), str(arrays["standard"])
            return cls(label, standard, arrays["network"], regression, arrays["error_range"], fallback)
        except KeyError as error:
            raise InputError(f"{path} has no {error}. Give a model from `airswarm vision train`.") from error
