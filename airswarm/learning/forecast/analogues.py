"""A spatio-temporal nearest-neighbour forecast in the manner of AQNet, for comparison.

It finds the past moments, at any station, that most resemble the present in the station's own recent course, its
neighbours' and the time of day, and predicts the mean of what followed them.
"""

import numpy as np
from scipy.spatial import KDTree

from airswarm.learning.forecast.model import Forecaster
from airswarm.learning.forecast.panel import Panel
from airswarm.learning.forecast.training import changes_to_learn

_ANALOGUES, _MOST_MOMENTS, _QUERIES = 64, 100_000, 20_000
_LIKENESS = ("level", "change", "anomaly 48", "neighbours", "district change")


def analogue_forecast(model: Forecaster, panel: Panel, start: int) -> np.ndarray:
    """(stations, steps from `start`, targets, horizons), on the graph and the training period of `model`."""
    inputs, design, unseen = model.inputs(panel)[0], model.design, model.first_unseen(panel)
    past = changes_to_learn(panel, inputs, design)[:, : unseen - max(design.leads)]
    forecasts = []
    for target, name in enumerate(design.targets):
        wanted = {"day sine", "day cosine", *(f"{name} {feature}" for feature in _LIKENESS)}
        states = inputs.features[..., [i for i, known in enumerate(inputs.names) if known in wanted]].float().numpy()
        stations, steps = np.nonzero(np.isfinite(past[:, :, target]).any(axis=-1))
        kept = np.argsort(steps, kind="stable")[-_MOST_MOMENTS:]
        tree, sequels = KDTree(states[stations[kept], steps[kept]]), past[stations[kept], steps[kept], target]
        known, sequels = np.isfinite(sequels), np.nan_to_num(sequels)
        queries = states[:, start:].reshape(-1, states.shape[-1])
        change = []
        for part in np.array_split(queries, -(-len(queries) // _QUERIES)):
            nearest = tree.query(part, np.arange(min(_ANALOGUES, tree.n)) + 1, eps=1)[1]
            change.append(sequels[nearest].sum(axis=1) / np.maximum(known[nearest].sum(axis=1), 1))
        level, scale = inputs.level[:, start:, target, None], inputs.scale[:, start:, target, None]
        forecasts.append(level + scale * np.concatenate(change).reshape(*level.shape[:2], -1))
    return design.unscaled(np.stack(forecasts, axis=2))
