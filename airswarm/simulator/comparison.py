"""What many runs say together: means, t-intervals and differences paired by seed."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import stdtrit

CONFIDENCE = 0.95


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
    def means(self) -> pd.DataFrame:
        """A row for each metric and setting that has a value: the factors, `metric`, `seeds`, `mean`, `lo`, `hi`.

        Then `pairs`, `difference`, `difference_lo` and `difference_hi`, over the seeds that the baseline has too.
        """
        factors = list(self.factors)
        others = [*(name for name in factors if name not in self.baseline), "seed"]
        runs = self.runs.reindex(columns=[*factors, "seed", *self.metrics])
        is_baseline = (runs[list(self.baseline)] == pd.Series(self.baseline, dtype=object)).all(axis=1)
        parts = []
        for metric in self.metrics:
            own = runs[[*factors, "seed"]].assign(value=runs[metric].astype(float)).dropna(subset="value")
            reference = own.loc[is_baseline[own.index], [*others, "value"]].rename(columns={"value": "reference"})
            own = own.assign(compared=~is_baseline).merge(reference, how="left", on=others)
            own["gap"] = (own["value"] - own["reference"]).where(own["compared"])
            groups = own.groupby(factors, sort=False)
            level = _interval(groups["value"], ["seeds", "mean", "lo", "hi"])
            gap = _interval(groups["gap"], ["pairs", "difference", "difference_lo", "difference_hi"])
            parts.append(level.join(gap).reset_index().assign(metric=metric))
        means = pd.concat(parts, ignore_index=True)
        return means[[*factors, "metric", *means.columns.drop([*factors, "metric"])]]

    def of(self, metric: str) -> pd.DataFrame:
        """The rows of `means` for one metric."""
        return self.means[self.means["metric"] == metric].reset_index(drop=True)


def _interval(groups: "pd.api.typing.SeriesGroupBy", names: list[str]) -> pd.DataFrame:
    count, mean = groups.count(), groups.mean()
    half = margin(groups.std().to_numpy(), count.to_numpy())
    return pd.concat([count, mean, mean - half, mean + half], axis=1, keys=names)
