"""How well each method predicts whole flights and sites that it was not given."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from airswarm.environment.pollutants import POLLUTANTS
from airswarm.learning.accuracy import root_mean_square
from airswarm.learning.mapping.estimate import Z_90, Estimate, Job
from airswarm.learning.mapping.fit import fit_job, narrowed
from airswarm.learning.mapping.samples import Window, column, positions_of, seconds_from, tracks_of
from airswarm.learning.mapping.settings import MapSettings
from airswarm.progress import Progress, silent
from airswarm.streams import stream

BASELINES = "kriging", "log-kriging", "idw", "mean"
Scores = dict[str, dict[str, dict[str, float]]]
"""By pollutant and method: `rmse`, `mae` and `interval_90`."""
_MOST_FOLDS = 6
_MOST_ROWS, _MOST_ASKED = 60_000, 2500
_MOST_TIMES = 300  # of a long record, since the baselines are fitted to each
_AGES = -np.log((np.arange(6) + 0.5) / 6)  # equally likely ages, in lags, of the air that a slow sensor reports
_WEEK_S = 7 * 86_400


def validate(
    readings: pd.DataFrame,
    pollutants: Sequence[str],
    window: Window,
    settings: MapSettings,
    seed: int = 0,
    bounds: np.ndarray | None = None,
    progress: Progress = silent,
) -> Scores:
    """Deal the flights and sites into folds and predict each fold from the rest. Empty if there is only one."""
    rng = stream(seed, "validation")
    readings, asked = _trial_rows(readings.reset_index(drop=True), window, rng)
    track = tracks_of(readings)[0]
    tracks = rng.permutation(np.unique(track[asked]))
    folds = [np.isin(track, tracks[start::_MOST_FOLDS]) for start in range(min(len(tracks), _MOST_FOLDS))]
    methods = list(dict.fromkeys([settings.method, *BASELINES]))
    trials: dict[tuple[str, str], list[np.ndarray]] = {}
    for done, held in enumerate(folds if track.max() else []):
        progress("Validating", done / len(folds))
        # Only the concentrations are hidden: a station's wind is no clue to its own reading.
        given = readings.assign(**{name: readings[name].mask(held) for name in POLLUTANTS if name in readings})
        test = readings.iloc[rng.permutation(np.flatnonzero(held & asked))[:_MOST_ASKED]]
        leading: Estimate | None = None
        for pollutant in pollutants:
            job = narrowed(Job(given, pollutant, window, settings, seed, bounds, leading))
            rows = test[test[pollutant].notna()]
            for method in methods if len(rows) else []:
                estimate = fit_job(job, method)
                leading = leading or estimate
                trials.setdefault((pollutant, method), []).append(_trial(estimate, rows, readings[held]))

    scores: Scores = {}
    for (pollutant, method), parts in trials.items():
        error, covered = np.hstack(parts)
        if len(error):
            rmse, mae = root_mean_square(error), float(np.abs(error).mean())
            scores.setdefault(pollutant, {})[method] = {"rmse": rmse, "mae": mae, "interval_90": float(covered.mean())}
    return scores


def _trial_rows(readings: pd.DataFrame, window: Window, rng: np.random.Generator) -> tuple[pd.DataFrame, np.ndarray]:
    """The readings to work on, whole weeks of a large record, and which of them to predict."""
    seconds, span_s = seconds_from(window[0], readings["time"]), (window[1] - window[0]).total_seconds()
    if span_s > 2 * _WEEK_S:
        share = _MOST_ROWS / np.count_nonzero((seconds >= 0) & (seconds <= span_s))
        kept = seconds // _WEEK_S * 0.6180339887 % 1 <= share
        readings, seconds = readings[kept], seconds[kept]
    vague = sum(np.isfinite(column(readings, name)) for name in ("cell_m", "end_x_m", "position_sd_m")) > 0
    asked = (seconds >= 0) & (seconds <= span_s) & ~vague
    hours = seconds // 3600
    return readings, asked & np.isin(hours, rng.permutation(np.unique(hours[asked]))[:_MOST_TIMES])


def _trial(estimate: Estimate, rows: pd.DataFrame, tracks: pd.DataFrame) -> np.ndarray:
    """(2, n) errors at some `rows` of `tracks`, and whether each is in the interval, allowing for noise."""
    mean, _, lo, hi = np.mean([estimate.predict_at(*air) for air in _sensed_air(estimate.job, rows, tracks)], axis=0)
    error, noise = mean - column(rows, estimate.job.pollutant), Z_90 * estimate.noise_sd(mean)
    covered = np.abs(error) <= np.hypot(np.where(error > 0, mean - lo, hi - mean), noise)
    return np.array([error, covered])[:, np.isfinite(error)]


def _sensed_air(job: Job, rows: pd.DataFrame, tracks: pd.DataFrame) -> list[tuple[np.ndarray, np.ndarray]]:
    """Places (n, 3) and seconds (n,) over which each of `rows` is a mean: a slow sensor reports where it has been."""
    track, moves = tracks_of(tracks)
    asked, seconds = tracks.index.get_indexer(rows.index), seconds_from(job.window[0], tracks["time"])
    fitted_s = np.median(column(job.readings, "lag_s", 0))
    lag_s, places = (column(tracks, "lag_s", fitted_s) * moves)[asked], positions_of(tracks)
    if not lag_s.any():
        return [(places[asked], seconds[asked])]
    # Tracks are laid end to end in time, so that one interpolation serves them all.
    first_s = pd.Series(seconds).groupby(track).transform("min").to_numpy()[asked]
    offsets_s, order = track * (np.ptp(seconds) + 1), np.lexsort((seconds, track))
    pasts_s = np.maximum(seconds[asked] - _AGES[:, None] * lag_s, first_s)
    line_s = (seconds + offsets_s)[order]
    return [
        (np.column_stack([np.interp(past_s + offsets_s[asked], line_s, axis) for axis in places[order].T]), past_s)
        for past_s in pasts_s
    ]
