"""The one screening step: what it sets aside, and the notes that name each file and line."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from airswarm.environment.motion import MOVING_M
from airswarm.environment.readers.log import Log, quote
from airswarm.learning.mapping.screening import times
from airswarm.learning.mapping.screening.positions import LEVEL, UPWARD, far_from_crowd, off_track, zeroed
from airswarm.learning.mapping.screening.spikes import spikes
from airswarm.learning.mapping.screening.stuck import stuck

Source = Callable[[np.ndarray], pd.DataFrame]
"""The `file` and `line` of rows, by their labels."""
_EARTH_M = 6_371_000.0
_FEWEST = 5  # rows that make a track. Devices with fewer are judged together, as a crowd.
_PAUSE_S, _CROWD_PAUSE_S = 600, 20 * 3600
_MOST_STRAYS = 12
_OTHER_CONTINENT_M = 2e6  # nearer than this, a site with a single reading may be a far station


@dataclass(frozen=True, eq=False)
class Screened:
    table: pd.DataFrame
    """Without the rows that were set aside, and with spikes and a stuck sensor's values missing."""
    notes: list[str]


def screen(table: pd.DataFrame, names: Sequence[str], source: Source) -> Screened:
    """Screen a table of readings that is sorted by time and has a position in every row, and its species `names`.

    Each device is judged on its own rows, so time and memory grow in proportion to the table.
    """
    log = Log()

    def report(rows: np.ndarray, reason: str, quantity: str = "") -> None:
        if len(rows):
            for file, lines in source(table.index[np.sort(rows)].to_numpy()).groupby("file", sort=False)["line"]:
                log.set_aside(str(file), lines.to_numpy(), reason, quantity)

    seconds = _seconds(table["time"])
    devices = _rows_by_device(table["device"])
    sound = np.ones(len(table), bool)

    def set_aside(found: list[np.ndarray], reason: str) -> None:
        rows = np.concatenate([np.zeros(0, int), *found])
        report(rows, reason)
        sound[rows] = False
        if len(rows):
            devices[:] = [own[sound[own]] for own in devices]

    geographic = bool(table["lat"].notna().any())
    axes = [table[name].to_numpy(float) for name in (("lat", "lon") if geographic else ("x_m", "y_m"))]
    if geographic:
        set_aside([np.flatnonzero(zeroed(axes[0]) | zeroed(axes[1]))], "a latitude or longitude of 0")
    set_aside(
        _wrong_times(seconds, devices, lambda rows: source(table.index[rows].to_numpy())), "a time far from the rest"
    )

    def level(rows: np.ndarray) -> np.ndarray:
        return _on_sphere(axes[0][rows], axes[1][rows]) if geographic else np.column_stack([a[rows] for a in axes])

    travelling = [rows for rows in devices if len(rows) < _FEWEST or any(np.ptp(axis[rows]) for axis in axes)]
    set_aside(_wrong_places(level, seconds, travelling, upward=False), "a position far off the device's track")
    heights = table["height_m"].to_numpy(float)
    raised = [rows[np.isfinite(heights[rows])] for rows in devices]
    raised = [rows for rows in raised if len(rows) < _FEWEST or np.ptp(heights[rows])]
    set_aside(_wrong_places(lambda rows: heights[rows, None], seconds, raised, upward=True), "an impossible height")

    devices = [rows for rows in devices if len(rows) >= _FEWEST]
    moves = [any(np.ptp(a[rows]) for a in axes) and np.ptp(level(rows), axis=0).max() > MOVING_M for rows in devices]
    mended = {}
    for name in names:
        values = table[name].to_numpy(float)
        if (found := stuck(values, seconds, devices, moves)).any():
            mended[name] = np.where(found, np.nan, values)
            owners = [rows[0] for rows in devices if found[rows].any()]
            who = quote(table["device"].iloc[owners[0]]) if len(owners) == 1 else f"{len(owners):,} sensors"
            held = np.unique(values[found])
            report(np.flatnonzero(found), f"{who} stuck at {f'{held[0]:g}' if len(held) == 1 else 'one value'}", name)
        values = mended.get(name, values)
        if len(lone := spikes(values, seconds, devices)):
            mended[name] = values.copy()
            mended[name][lone] = np.nan
            report(lone, "a lone spike far above all other readings", name)
    kept = table.assign(**mended)
    return Screened(kept if sound.all() else kept[sound], log.notes())


def _seconds(stamps: pd.Series) -> np.ndarray:
    """(n,) since 1970."""
    index = pd.DatetimeIndex(stamps)
    return index.asi8 / (np.timedelta64(1, "s") / np.timedelta64(1, index.unit))


def _rows_by_device(device: pd.Series) -> list[np.ndarray]:
    codes, names = pd.factorize(device, use_na_sentinel=False)
    codes = codes.astype(np.min_scalar_type(len(names)))  # short integers are sorted in linear time
    return np.split(np.argsort(codes, kind="stable").astype(np.int32), np.cumsum(np.bincount(codes))[:-1])


def _on_sphere(lat: np.ndarray, lon: np.ndarray) -> np.ndarray:
    """(n, 3) metres from the Earth's centre, in which the date line and the poles are no jumps."""
    lat, lon = np.radians(lat), np.radians(lon)
    return _EARTH_M * np.column_stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)])


def _tracks_and_crowd(devices: list[np.ndarray]) -> tuple[list[np.ndarray], np.ndarray]:
    crowd = np.sort(np.concatenate([np.zeros(0, int), *(rows for rows in devices if len(rows) < _FEWEST)]))
    return [rows for rows in devices if len(rows) >= _FEWEST], crowd


def _wrong_times(seconds: np.ndarray, devices: list[np.ndarray], source: Source) -> list[np.ndarray]:
    tracks, crowd = _tracks_and_crowd(devices)
    doubted, ends_s = [], []
    for rows, pause_s in [*((rows, _PAUSE_S) for rows in tracks), (crowd, _CROWD_PAUSE_S)]:
        if len(rows):
            stretch, short = times.stretches(seconds[rows], pause_s)
            ends_s += list(seconds[rows[~short][[0, -1]]])
            doubted += [(rows, pause_s)] if short.any() else []
    found = []
    for rows, pause_s in doubted:
        stretch, short = times.stretches(seconds[rows], pause_s)
        wrong = times.misdated(seconds[rows], stretch, short, (min(ends_s), max(ends_s)))
        found.append(rows[wrong | times.out_of_sequence(seconds[rows], stretch, short, source(rows))])
    return found


def _wrong_places(
    places: Callable[[np.ndarray], np.ndarray], seconds: np.ndarray, devices: list[np.ndarray], upward: bool
) -> list[np.ndarray]:
    motion = UPWARD if upward else LEVEL
    tracks, crowd = _tracks_and_crowd(devices)
    found = []
    if len(crowd) >= _FEWEST:
        found.append(crowd[far_from_crowd(places(crowd), motion, _MOST_STRAYS, 0 if upward else _OTHER_CONTINENT_M)])
    for rows in tracks:
        instants = 1 + int(np.count_nonzero(np.diff(seconds[rows])))
        if instants > len(rows) / 2 or _is_one_track(places(rows), seconds[rows], motion.slack_m):
            found.append(rows[off_track(places(rows), seconds[rows], motion)])
        else:  # many sites under one name, of which a real one is heard from again and again
            lone_m = 0 if upward or instants >= _FEWEST else _OTHER_CONTINENT_M
            found.append(rows[far_from_crowd(places(rows), motion, min(_MOST_STRAYS, max(1, instants // 3)), lone_m)])
    return found


def _is_one_track(places: np.ndarray, seconds: np.ndarray, slack_m: float) -> bool:
    """Whether rows that share their times are a fast logger's, which are together, rather than many sites'."""
    step_m = np.linalg.norm(np.diff(places, axis=0), axis=1)
    return bool(0 < times.usual_step_s(seconds) <= 1 and np.median(step_m) < slack_m)
