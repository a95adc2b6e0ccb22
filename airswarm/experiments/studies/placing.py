"""How well the simulation's server could place a simulated phone, from nothing but what it was sent."""

import numpy as np
import pandas as pd

from airswarm.environment.truth.world import World
from airswarm.experiments.trials import Row
from airswarm.results.summaries.section import Section
from airswarm.scenarios.schema import Scenario
from airswarm.simulator.run import simulate

SMOOTHING_S = (30, 60, 120, 240, 480, 960, np.inf)
NEAR_M = 100


def sharing(scenario: Scenario, world: World) -> list[Row]:
    """The summary, and the median error of the server's guesses: for all phones, and for those that stay put."""
    results = simulate(scenario, world=world)
    truth = results.tracks.query("kind == 'phone' and t_s > 0")
    errors_m = np.linalg.norm(guess_places(results.readings, truth[["device", "time"]]) - truth[["x_m", "y_m"]], axis=1)
    still = truth.groupby("device")[["x_m", "y_m"]].transform("std").max(axis=1).to_numpy() < 1
    sources = results.summary.sources
    placed = {
        "error_m": np.median(errors_m),
        "still_error_m": np.median(errors_m[still]) if still.any() else None,
        "within_100_m": np.mean(errors_m <= NEAR_M),
    }
    found = sources.found / sources.true if sources.true else None
    return [Section.of({**results.summary, "placed": placed, "share_found": found}).dotted()]


def guess_places(received: pd.DataFrame, asked: pd.DataFrame) -> np.ndarray:
    """(n, 2) where each `device` in `asked` was at its `time`, by the readings that the server `received`.

    A phone that reports positions is tracked by them. Any other is put where the crowd is, or at the centre.
    """
    guesses = np.tile(_crowd_centre(received[received["kind"] == "cell"]), (len(asked), 1))
    reports, rows_of = received[received["kind"] == "phone"], asked.groupby("device").indices
    blurred = "position_sd_m" in reports and reports["position_sd_m"].gt(0).any()
    for device, own in reports.groupby("device"):
        if (rows := rows_of.get(device)) is not None:
            first = own["time"].iloc[0]
            sent_s, at_s = (
                (times - first).dt.total_seconds().to_numpy() for times in (own["time"], asked["time"].iloc[rows])
            )
            xy = own[["x_m", "y_m"]].to_numpy()
            guesses[rows] = (
                _smoothed(sent_s, xy, at_s)
                if blurred
                else np.column_stack([np.interp(at_s, sent_s, axis) for axis in xy.T])
            )
    return guesses


def _smoothed(sent_s: np.ndarray, xy: np.ndarray, at_s: np.ndarray) -> np.ndarray:
    """A running mean of the reports, as wide as best predicts each from the others: all of them if it stays put."""

    def mean(gaps_s: np.ndarray, width_s: float) -> np.ndarray:
        logs = -np.square(np.nan_to_num(gaps_s) / width_s) / 2 - 1e30 * np.isnan(gaps_s)
        weights = np.exp(logs - logs.max(axis=1, keepdims=True))
        return weights @ xy / weights.sum(axis=1, keepdims=True)

    others_s = np.where(np.eye(len(xy), dtype=bool), np.nan, sent_s[:, None] - sent_s)
    width_s = min(SMOOTHING_S, key=lambda width_s: np.linalg.norm(mean(others_s, width_s) - xy, axis=1).mean())
    return mean(at_s[:, None] - sent_s, width_s)


def _crowd_centre(cells: pd.DataFrame) -> np.ndarray:
    """The middle of the cells, of which the fuller have the smaller errors. It is the same guess for everyone."""
    if cells.empty:
        return np.zeros(2)
    error = cells.filter(like="_error").dropna(axis=1).iloc[:, 0]
    return np.average(cells[["x_m", "y_m"]].to_numpy(), axis=0, weights=error.to_numpy() ** -2)
