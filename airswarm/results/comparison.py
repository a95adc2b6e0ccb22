"""What many runs say together: means, t-intervals and differences paired by seed."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtrit

CONFIDENCE = 0.95
DETECTION = "sources.detection_min"


def margin(sd: np.ndarray | float, count: np.ndarray | int, sides: int = 2) -> np.ndarray:
    """How far Student's 95% interval, or its bound on one side, lies from a mean. NaN for a single value."""
    return stdtrit(np.asarray(count, float) - 1, 1 - (1 - CONFIDENCE) / sides) * sd / np.sqrt(np.maximum(count, 1))


def front(cost: np.ndarray, loss: np.ndarray) -> np.ndarray:
    """(n,) whether no other point is as low in both and lower in one. A point with a NaN is off the front."""
    cost_gap, loss_gap = cost[:, None] - cost, loss[:, None] - loss
    beaten = (cost_gap >= 0) & (loss_gap >= 0) & ((cost_gap > 0) | (loss_gap > 0))
    return ~beaten.any(axis=1) & np.isfinite(cost) & np.isfinite(loss)


@dataclass(frozen=True, eq=False)
class Comparison:
    """Settings, each run on the same seeds."""

    runs: pd.DataFrame
    """A row a run: the `factors` as text, `seed`, and numbers."""
    factors: tuple[str, ...]
    """The columns that tell one setting from another."""
    metrics: Mapping[str, str]
    """The columns to compare, with their titles."""
    baseline: Mapping[str, str] = field(default_factory=dict)
    """Values of some factors. A setting is compared with the one that has these, and is otherwise the same."""

    @cached_property
    def undetected(self) -> pd.Series:
        """For each run, whether its setting ever missed so many sources that its time to detection is "never"."""
        scores = self.runs.reindex(columns=["sources.true", DETECTION]).astype(float)
        never = scores["sources.true"].gt(0) & scores[DETECTION].isna()
        return never.groupby([self.runs[name] for name in self.factors], dropna=False).transform("any")

    @cached_property
    def means(self) -> pd.DataFrame:
        """A row for each metric and setting that has a value: the factors, `metric`, `seeds`, `mean`, `lo`, `hi`.

        Then `pairs`, `difference`, `difference_lo` and `difference_hi`, over the seeds that the baseline has too.
        """
        factors = list(self.factors)
        others = [*(name for name in factors if name not in self.baseline), "seed", "metric"]
        wide = self.runs.reindex(columns=[*factors, "seed", *self.metrics])
        if DETECTION in wide:  # a mean of the other seeds would reward a setting for its misses
            wide[DETECTION] = wide[DETECTION].mask(self.undetected)
        long = wide.melt([*factors, "seed"], var_name="metric", value_name="_value").astype({"_value": float})
        long = long.dropna(subset="_value")
        is_baseline = (long[list(self.baseline)] == pd.Series(self.baseline, dtype=object)).all(axis=1)
        reference = long[others].merge(long.loc[is_baseline, [*others, "_value"]], how="left", on=others)["_value"]
        groups = long.assign(_gap=(long["_value"] - reference.to_numpy()).mask(is_baseline)).groupby(
            [*factors, "metric"], sort=False
        )
        level = _interval(groups["_value"], ["seeds", "mean", "lo", "hi"])
        gap = _interval(groups["_gap"], ["pairs", "difference", "difference_lo", "difference_hi"])
        return pd.concat([level, gap], axis=1).reset_index()

    def of(self, metric: str) -> pd.DataFrame:
        """The rows of `means` for one metric."""
        return self.means[self.means["metric"] == metric].reset_index(drop=True)


class Chapter(NamedTuple):
    """One part of a study."""

    title: str
    claim: str
    reported: pd.DataFrame
    """A paper's own figures."""
    comparison: Comparison | None
    skipped: str


def _interval(groups: "pd.api.typing.SeriesGroupBy", names: list[str]) -> pd.DataFrame:
    count, mean = groups.count(), groups.mean()
    half = margin(groups.std().to_numpy(), count.to_numpy())
    return pd.concat([count, mean, mean - half, mean + half], axis=1, keys=names)
