"""Gradient boosting on what kriging leaves.

Kriging is linear and the same everywhere. Real readings are not: the nearest two may come from one van and the third
from another, and a depot follows its own last hours more than its neighbours. Trees learn such rules from the record
itself, by predicting readings that are held out.
"""

import numpy as np

from airswarm.learning.mapping.records.spacetime import NEXT_SLOT, OWN_HISTORY, Kriged, SpaceTime, Targets

FOLDS = 5
_LISTED = 5  # neighbours that are each described
_DAY_S = 86_400
_CASES_PER_TREE, _MOST_TREES = 50, 200


def features(model: SpaceTime, targets: Targets, kriged: Kriged) -> np.ndarray:
    """(q, f) each target's neighbours in space and in time, mostly as differences from the kriged value."""
    panel, near = model.panel, kriged.near
    absent = np.where(near < 0, np.nan, 0)
    above = model.logs(near) - kriged.log[:, None] + absent
    moved = model.anomalies(targets, near) + (model.level.mean() + kriged.effect - kriged.log)[:, None] + absent
    distance_m = np.linalg.norm(panel.places[panel.site[near]] - targets.where[:, None, :3], axis=2) + absent
    gap_s = np.abs(panel.seconds[near] - targets.where[:, 3:]) + absent
    own = slice(-2 * OWN_HISTORY, None)
    same = slice(0, own.start - 2 * NEXT_SLOT)
    beside, listed = slice(same.stop, own.start, NEXT_SLOT), slice(0, min(_LISTED, near.shape[1] + same.stop))
    weight = np.nan_to_num((distance_m[:, same] + panel.cell_m) ** -2.0) + 1e-30
    around = np.nan_to_num(above[:, same])
    ranked = np.sort(above[:, listed], axis=1)
    middle = np.take_along_axis(ranked, np.isfinite(ranked).sum(axis=1, keepdims=True) // 2, axis=1)
    return np.column_stack(
        [
            *(kriged.log, kriged.variance, kriged.effect, targets.where, targets.where[:, 3] % _DAY_S),
            np.where(targets.site < 0, 0, panel.counts[targets.site] - (targets.hidden >= 0)),
            *(np.average(around**power, axis=1, weights=weight) for power in (1, 2)),
            *(ranked[:, 0], middle, np.fmax.reduce(ranked, axis=1)),
            *(above[:, listed], moved[:, listed][:, :2], distance_m[:, listed]),
            *(above[:, beside], distance_m[:, beside], above[:, own], gap_s[:, own]),
        ]
    )


class Boosted:
    """The mean of models that each left out one fold of the cases, so that every case has an honest prediction."""

    def __init__(self, cases: np.ndarray, errors: np.ndarray, fold: np.ndarray, seed: int) -> None:
        from sklearn.ensemble import HistGradientBoostingRegressor

        self._used = np.isfinite(cases).mean(axis=0) > 0.5
        cases, trees = cases[:, self._used], min(len(cases) // _CASES_PER_TREE, _MOST_TREES)
        self.out_of_fold, self._models = np.zeros(len(cases)), []
        for number in np.unique(fold):
            model = HistGradientBoostingRegressor(
                learning_rate=0.04,
                max_iter=trees,
                max_features=0.3,
                max_bins=63,
                early_stopping=False,
                random_state=seed,
            )
            given = fold != number
            self._models.append(model.fit(cases[given], errors[given]))
            self.out_of_fold[~given] = model.predict(cases[~given])

    def predict(self, cases: np.ndarray) -> np.ndarray:
        return np.mean([model.predict(cases[:, self._used]) for model in self._models], axis=0)
