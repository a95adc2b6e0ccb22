"""Robust aggregation: rules that outvote false updates, at the price of reading each one."""

import math
from typing import Protocol

import numpy as np

from airswarm.errors import InputError
from airswarm.learning.federation.settings import AGGREGATIONS, TaskSettings
from airswarm.plugins import load_plugin


class Rule(Protocol):
    """Made as `Class(settings)`."""

    def combine(self, updates: np.ndarray) -> np.ndarray:
        """One update (size,) in place of the mean of `updates` (k, size)."""


class _Tolerant:
    def __init__(self, settings: TaskSettings) -> None:
        self._share = settings.tolerance

    def _false(self, updates: np.ndarray) -> int:
        """f, the most of `updates` that are taken to be false."""
        return math.ceil(self._share * len(updates) - 1e-9)


class Median(_Tolerant):
    """Of each value by itself (Yin et al. 2018)."""

    def combine(self, updates: np.ndarray) -> np.ndarray:
        return np.median(updates, axis=0)


class TrimmedMean(_Tolerant):
    """The mean of each value without its f highest and f lowest (Yin et al. 2018)."""

    def combine(self, updates: np.ndarray) -> np.ndarray:
        cut = min(self._false(updates), (len(updates) - 1) // 2)
        return np.sort(updates, axis=0)[cut : len(updates) - cut].mean(axis=0)


class Krum(_Tolerant):
    """The update with the least sum of squared distances to its k - f - 2 nearest (Blanchard et al. 2017)."""

    def combine(self, updates: np.ndarray) -> np.ndarray:
        return updates[self._ranked(updates)[0]]

    def _ranked(self, updates: np.ndarray) -> np.ndarray:
        """The k - f best rows, best first. Among few updates f is lowered, as the rule needs k ≥ 2f + 3."""
        count, squares = len(updates), np.vecdot(updates, updates)
        false = max(0, min(self._false(updates), (count - 3) // 2))
        distances = np.sort(squares[:, None] + squares - 2 * updates @ updates.T, axis=1)
        return np.argsort(distances[:, 1 : count - false - 1].sum(axis=1), kind="stable")[: count - false]


class MultiKrum(Krum):
    """The mean of the k - f updates that Krum ranks best."""

    def combine(self, updates: np.ndarray) -> np.ndarray:
        return updates[self._ranked(updates)].mean(axis=0)


def rule_of(settings: TaskSettings) -> Rule | None:
    """None for the mean, which needs only the sum."""
    if settings.aggregation == "mean":
        return None
    kind = load_plugin(settings.aggregation, AGGREGATIONS)
    if not callable(getattr(kind, "combine", None)):
        raise InputError(f"the aggregation '{settings.aggregation}' has no method combine(self, updates). Add it.")
    return kind(settings)
