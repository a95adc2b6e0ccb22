"""The haze network's error on photos that were taken after its last round."""

from typing import Any

import numpy as np

from airswarm.learning.accuracy import root_mean_square
from airswarm.learning.threads import one_thread
from airswarm.learning.vision.training import apply, read_outputs
from airswarm.simulator.scoring.truth import Truth
from airswarm.simulator.tasks.vision import VisionTask


def score(task: VisionTask, truth: Truth) -> dict[str, Any]:
    """RMSE in µg/m³ against the true mean along each line of sight, after the rounds and as shipped."""
    if not task.later:
        return {"rmse": None, "pretrained": None}
    model, rounds = task.model, task.rounds
    inputs = np.concatenate([task.inputs(shots) for shots in task.later])
    true_pm25 = np.concatenate([truth.haze[shots.t_s] for shots in task.later])
    swelling = np.concatenate([np.full(len(shots.ids), shots.swelling) for shots in task.later])

    def rmse(weights: np.ndarray) -> float:
        seen = read_outputs(apply(model.part(model.network(weights)), inputs))
        return root_mean_square(seen.pm25 / swelling - true_pm25)

    with one_thread():
        for row, weights in zip(rounds.rows, rounds.weights, strict=True):
            row["rmse"] = rmse(weights)
        return {"rmse": rounds.rows[-1]["rmse"], "pretrained": rmse(model.initial())}
