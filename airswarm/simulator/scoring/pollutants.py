"""The nowcast's error on readings that were made after its last round."""

from typing import Any

import numpy as np

from airswarm.learning.accuracy import root_mean_square
from airswarm.learning.nowcast import Examples
from airswarm.learning.nowcast_references import Examine, TrainPooled
from airswarm.simulator.scoring.truth import Truth
from airswarm.simulator.tasks.pollutants import PollutantsTask
from airswarm.streams import stream

SCORED_DEVICES = 1000


def score(task: PollutantsTask, truth: Truth) -> dict[str, Any]:
    """RMSE over all targets, beside persistence and, if asked, centralised and local-only training."""
    model, rounds = task.model, task.rounds
    sample = np.sort(stream(model.seed, "scored devices").permutation(task.context.members)[:SCORED_DEVICES])
    parts = truth.inspect(Examine(model, task.test_from_s / model.step_s), sample)
    train, test = (Examples(*map(np.concatenate, zip(*(part[i] for part in parts), strict=True))) for i in (0, 1))
    if not len(test.x):
        return {"rmse": None, "persistence": None}
    persistence = root_mean_square(test.change)
    for row, weights in zip(rounds.rows, rounds.weights, strict=True):
        row.update(rmse=root_mean_square(model.errors(weights, test)), persistence=persistence)
    errors = model.errors(rounds.federation.weights, test)
    scores = {"rmse": root_mean_square(errors), "persistence": persistence}
    if model.settings.references:
        scores["local_only"] = root_mean_square(np.concatenate([part[2] for part in parts]))
        [pooled] = truth.inspect(TrainPooled(model, train), sample[:1])
        scores["centralised"] = root_mean_square(model.errors(pooled, test))
    by_target = zip(model.settings.targets, errors.T, test.change.T, strict=True)
    return {**scores, "targets": {name: _target_scores(error, change) for name, error, change in by_target}}


def _target_scores(error: np.ndarray, change: np.ndarray) -> dict[str, float]:
    return {
        "rmse": root_mean_square(error),
        "mae": float(np.abs(error).mean()),
        "persistence": root_mean_square(change),
    }
