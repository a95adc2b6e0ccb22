"""How well each method predicts flights, sites or stretches of a track that it was not given."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from airswarm.environment.species import species_in
from airswarm.learning.accuracy import root_mean_square
from airswarm.learning.mapping.estimate import Z_90, Estimate, Job
from airswarm.learning.mapping.fit import fit_job, narrowed
from airswarm.learning.mapping.folds import Fold, by_blocks, deal_folds
from airswarm.learning.mapping.samples import Window, column, group_numbers, positions_of, seconds_from, tracks_of
from airswarm.learning.mapping.settings import MapSettings
from airswarm.learning.mapping.support import path_ends
from airswarm.progress import Progress, silent
from airswarm.streams import stream

BASELINES = "kriging", "log-kriging", "idw", "mean"
Scores = dict[str, dict[str, dict[str, float]]]
"""By pollutant and method: `rmse`, `mae` and `interval_90`."""
_MOST_ROWS, _MOST_ASKED = 60_000, 2500
_MOST_TIMES = 300  # of a long record, since the baselines are fitted to each
_AGES = -np.log((np.arange(6) + 0.5) / 6)  # equally likely ages, in lags, of the air that a slow sensor reports
_ALONG = (np.arange(12) + 0.5) / 12  # the points of an open path whose mean it reads
_ROAMING_SHARE, _ROAMING_M = 0.25, 5.0  # a track that spans this much of a small site moves, however short it is
_WEEK_S = 7 * 86_400


class Validation(NamedTuple):
    scores: Scores
    held_out: str
    """What was left out, in words."""


def validate(
    readings: pd.DataFrame,
    pollutants: Sequence[str],
    window: Window,
    settings: MapSettings,
    seed: int = 0,
    bounds: np.ndarray | None = None,
    progress: Progress = silent,
) -> Validation:
    """Deal the readings into folds and predict each fold from the rest. No scores if nothing can be left out."""
    rng = stream(seed, "validation")
    # Readings far from the window, such as an earlier outing's, play no part in the fit and so none in the folds.
    readings, asked = _trial_rows(narrowed(Job(readings, pollutants[0], window, settings)).readings, window, rng)
    measured = readings[list(pollutants)].notna().any(axis=1).to_numpy()
    folds, held_out = _folds(readings, measured, rng) if measured.any() else ([], "")
    methods = list(dict.fromkeys([settings.method, *BASELINES]))
    trials: dict[tuple[str, str], list[np.ndarray]] = {}
    for done, (held, hidden) in enumerate(folds):
        progress("Validating", done / len(folds))
        # Only the concentrations are hidden: a station's wind is no clue to its own reading.
        given = readings.assign(**{name: readings[name].mask(hidden) for name in species_in(readings)})
        test = readings.iloc[rng.permutation(np.flatnonzero(held & asked))[:_MOST_ASKED]]
        leading: Estimate | None = None
        for pollutant in pollutants:
            job = narrowed(Job(given, pollutant, window, settings, seed, bounds, leading))
            rows = test[test[pollutant].notna()]
            for method in methods if len(rows) else []:
                estimate = fit_job(job, method)
                leading = leading or estimate
                trials.setdefault((pollutant, method), []).append(_trial(estimate, rows, readings))

    scores: Scores = {}
    for (pollutant, method), parts in trials.items():
        error, covered = np.hstack(parts)
        if len(error):
            rmse, mae = root_mean_square(error), float(np.abs(error).mean())
            scores.setdefault(pollutant, {})[method] = {"rmse": rmse, "mae": mae, "interval_90": float(covered.mean())}
    return Validation(scores, held_out)


def _folds(readings: pd.DataFrame, measured: np.ndarray, rng: np.random.Generator) -> tuple[list[Fold], str]:
    """Folds of the `measured` rows, and what they leave out."""
    rows = readings[measured]
    (track, moves), places, ends = tracks_of(rows), positions_of(rows), path_ends(rows)
    by_track = pd.DataFrame(places).groupby(track)
    span_m = (by_track.max() - by_track.min()).max(axis=1).to_numpy()[track]
    moves = moves | (span_m > max(_ROAMING_SHARE * np.ptp(places, axis=0).max(), _ROAMING_M))
    track = group_numbers(track, *np.where(moves[:, None], 0, ends).T)
    seconds = seconds_from(rows["time"].iloc[0], rows["time"])
    folds = []
    for fold in deal_folds(track, seconds, moves, rng, lag_s=column(rows, "lag_s", 0).max()):
        folds.append(Fold(measured.copy(), measured.copy()))
        folds[-1].held[measured], folds[-1].hidden[measured] = fold
    paths = np.isfinite(ends[:, 0])
    kinds = {
        "stretches of the track" if by_blocks(track, moves) else "flights": moves,
        "sites": ~moves & ~paths,
        "paths": ~moves & paths,
    }
    return folds, " and ".join(name for name, among in kinds.items() if among.any())


def _trial_rows(readings: pd.DataFrame, window: Window, rng: np.random.Generator) -> tuple[pd.DataFrame, np.ndarray]:
    """The readings to work on, whole weeks of a large record, and which of them to predict."""
    seconds, span_s = seconds_from(window[0], readings["time"]), (window[1] - window[0]).total_seconds()
    if span_s > 2 * _WEEK_S:
        share = _MOST_ROWS / np.count_nonzero((seconds >= 0) & (seconds <= span_s))
        kept = seconds // _WEEK_S * 0.6180339887 % 1 <= share
        readings, seconds = readings[kept], seconds[kept]
    vague = np.isfinite(column(readings, "cell_m")) | np.isfinite(column(readings, "position_sd_m"))
    vague |= np.isfinite(column(readings, "end_x_m")) & np.isnan(path_ends(readings)[:, 0])
    asked = (seconds >= 0) & (seconds <= span_s) & ~vague
    hours = seconds // 3600
    return readings.reset_index(drop=True), asked & np.isin(
        hours, rng.permutation(np.unique(hours[asked]))[:_MOST_TIMES]
    )


def _trial(estimate: Estimate, rows: pd.DataFrame, tracks: pd.DataFrame) -> np.ndarray:
    """(2, n) errors at some `rows` of `tracks`, and whether each is in the interval, allowing for noise."""
    mean, _, lo, hi = np.mean([estimate.predict_at(*air) for air in _sensed_air(estimate.job, rows, tracks)], axis=0)
    error, noise = mean - column(rows, estimate.job.pollutant), Z_90 * estimate.noise_sd(mean)
    covered = np.abs(error) <= np.hypot(np.where(error > 0, mean - lo, hi - mean), noise)
    return np.array([error, covered])[:, np.isfinite(error)]


def _sensed_air(job: Job, rows: pd.DataFrame, tracks: pd.DataFrame) -> list[tuple[np.ndarray, np.ndarray]]:
    """Places (n, 3) and seconds (n,) over which each of `rows` is a mean.

    An open path reports the air along it, and a slow sensor where it has been.
    """
    fitted_s = float(np.median(column(job.readings, "lag_s", 0)))
    here, now_s = positions_of(rows), seconds_from(job.window[0], rows["time"])
    line = np.nan_to_num(path_ends(rows) - here)
    if not column(rows, "lag_s", fitted_s).any():
        return [(here + share * line, now_s) for share in (_ALONG if line.any() else [0])]
    track, moves = tracks_of(tracks)
    asked, seconds = tracks.index.get_indexer(rows.index), seconds_from(job.window[0], tracks["time"])
    lag_s, places = column(rows, "lag_s", fitted_s) * moves[asked], positions_of(tracks)
    # Tracks are laid end to end in time, so that one interpolation serves them all.
    first_s = pd.Series(seconds).groupby(track).transform("min").to_numpy()[asked]
    offsets_s, order = track * (np.ptp(seconds) + 1), np.lexsort((seconds, track))
    pasts_s = np.maximum(now_s - _AGES[:, None] * lag_s, first_s)
    line_s = (seconds + offsets_s)[order]
    been = [
        np.column_stack([np.interp(s + offsets_s[asked], line_s, axis) for axis in places[order].T]) for s in pasts_s
    ]
    been = [np.where(lag_s[:, None] > 0, place, here) for place in been]
    shares = _ALONG.reshape(len(_AGES), -1).mean(axis=1)
    return [(place + share * line, past_s) for place, share, past_s in zip(been, shares, pasts_s, strict=True)]
