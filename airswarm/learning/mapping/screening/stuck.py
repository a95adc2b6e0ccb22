"""Sensors that repeat one value while the air does not: the persistence test of quality control.

A repeated value is no fault in itself. Clean air reads 0, a saturated sensor its ceiling, and a coarse, held or
noise-free record changes seldom. So a run counts only against sensors that are otherwise seen to vary.
"""

from dataclasses import dataclass

import numpy as np

from airswarm.learning.mapping.screening.runs import runs_between

_LONG_RUN, _WHOLE_RUN = 12, 6  # rows; the second if they are all that the sensor gave
_FROZEN_RUN = 30  # for a value that the air might well have had
_USUAL_RUNS = 10  # a stuck run is this many times as long as the sensor's others
_FEWEST = 20  # witnesses
_NEARBY_ROWS, _MOST_PEERS = 50, 4000
_HELD_S = 2 * 3600  # an hourly value that is repeated on every row has changed by then
_NEAR_SHARE = 0.02
# How close the nearest readings come to a limit, as a share of the distance of the median from a ceiling or of the
# lower quartile from a floor. Given a day, any air comes fairly close to 0, so a floor must then be touched.
_TO_CEILING, _TO_FLOOR, _TO_LASTING_FLOOR = 0.4, 0.45, 0.06
_LASTING_S = 86_400
_DETACHED_RATIO, _VARIED = 2.0, 0.5
_BACKGROUND_SHARE, _PERIODS = 0.25, 8
_CROSSINGS, _RESTLESS_REPEATS = 4, 0.1
_JITTERS = 4  # a sensor that comes down to its floor comes this near to it
_NOISY_TURNS, _FINE_STEPS = 0.3, 1.5


@dataclass(frozen=True, eq=False)
class _Hold:
    """The long runs of one value in one device's readings."""

    value: float
    rows: np.ndarray
    """Of the whole table."""
    device_rows: np.ndarray
    runs: int
    around: np.ndarray
    """The device's varying readings before and after."""
    noisy: bool
    """Whether those resolve their own noise or never linger, so that a long repeat cannot be chance."""
    lowest: bool
    highest: bool
    moves: bool


def stuck(values: np.ndarray, seconds: np.ndarray, devices: list[np.ndarray], moves: list[bool]) -> np.ndarray:
    """(n,) which of one species' `values`, in order of time, are a stuck sensor's. `devices` holds each one's rows."""
    varying = np.isfinite(values)
    holds: list[_Hold] = []
    sharing: dict[float, int] = {}
    sensors = 0
    for rows, moving in zip(devices, moves, strict=True):
        rows = rows[varying[rows]]
        if len(rows) >= _WHOLE_RUN:
            sensors += 1
            own = values[rows]
            starts, lengths = runs_between(own[1:] != own[:-1])
            if (long := lengths >= min(_LONG_RUN, len(rows))).any():
                varying[rows[np.repeat(long, lengths)]] = False
                holds += _holds(own, rows, starts, lengths, moving)
                for value in np.unique(own[starts[long]]):
                    sharing[value] = sharing.get(value, 0) + 1
    found = np.zeros(len(values), bool)
    rng = np.random.default_rng(0)
    for hold in holds:
        common = sharing[hold.value] > max(1, sensors / 2)
        if not common and _is_stuck(hold, *_peers(hold, values, varying, rng), float(np.ptp(seconds[hold.rows]))):
            found[hold.rows] = True
    return found


def _holds(own: np.ndarray, rows: np.ndarray, starts: np.ndarray, lengths: np.ndarray, moves: bool) -> list[_Hold]:
    holds = []
    long_run = min(_LONG_RUN, len(own))
    live = np.flatnonzero(np.repeat(lengths < long_run, lengths))
    usual = np.median(np.delete(lengths, lengths.argmax())) if len(lengths) > 1 else 0
    odd = lengths >= max(long_run, _USUAL_RUNS * usual)
    levels = np.unique(own)
    resolution = np.diff(levels).min(initial=np.inf)
    by_value: dict[float, list[int]] = {}
    for run in np.flatnonzero(odd).tolist():
        by_value.setdefault(own[starts[run]], []).append(run)
    for value, runs in by_value.items():
        held = np.concatenate([rows[starts[run] : starts[run] + lengths[run]] for run in runs])
        near = np.searchsorted(live, starts[runs])[:, None] + np.arange(-_NEARBY_ROWS, _NEARBY_ROWS)
        around = own[live[np.unique(near[(near >= 0) & (near < len(live))])]]
        noisy = _is_noisy(around, value, resolution) or _passes_through(
            own, value, live[:: 1 + len(live) // _MOST_PEERS]
        )
        holds.append(_Hold(value, held, rows, len(runs), around, noisy, value == levels[0], value == levels[-1], moves))
    return holds


def _is_noisy(values: np.ndarray, level: float, resolution: float) -> bool:
    """Whether `values` jitter by more than their `resolution` where they come nearest to `level`."""
    if len(values) < _FEWEST:
        return False
    steps = np.diff(values)
    return bool(
        np.mean(steps[1:] * steps[:-1] < 0) > _NOISY_TURNS and _jitter(values, level) > _FINE_STEPS * resolution
    )


def _jitter(values: np.ndarray, level: float) -> float:
    """The usual step from the third of `values` that are nearest to `level`."""
    away = np.abs(values[:-1] - level)
    return float(np.median(np.abs(np.diff(values)[away <= np.quantile(away, 1 / 3)])))


def _passes_through(values: np.ndarray, level: float, live: np.ndarray) -> bool:
    """Whether a sensor whose `live` rows hardly ever repeat has crossed `level` several times without stopping."""
    rows = live[live > 0]
    now, before = values[rows] - level, values[rows - 1] - level
    return bool(np.count_nonzero(now * before < 0) >= _CROSSINGS and np.mean(now == before) < _RESTLESS_REPEATS)


def _peers(hold: _Hold, values: np.ndarray, varying: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, float]:
    """A sample of the varying readings that other devices took meanwhile, in order, and the share that vary."""
    drawn = rng.choice(hold.rows, _MOST_PEERS) + rng.integers(-_NEARBY_ROWS, _NEARBY_ROWS + 1, _MOST_PEERS)
    drawn = np.unique(drawn.clip(0, len(values) - 1))
    drawn = drawn[np.isfinite(values[drawn])]
    own = hold.device_rows
    drawn = drawn[own[np.searchsorted(own, drawn).clip(max=len(own) - 1)] != drawn]
    return values[drawn[varying[drawn]]], float(varying[drawn].sum() / max(len(drawn), 1))


def _is_stuck(hold: _Hold, peers: np.ndarray, varying_share: float, span_s: float) -> bool:
    value, long = hold.value, len(hold.rows) >= _FROZEN_RUN * hold.runs
    if hold.noisy and long and not (hold.lowest or hold.highest):
        return True
    witnesses = [among for among in (hold.around, peers) if len(among) >= _FEWEST]
    own_limit = len(hold.around) >= _FEWEST and _is_limit(value, hold.around, span_s)
    if own_limit and hold.lowest:
        own_limit = np.quantile(hold.around, _NEAR_SHARE) - value <= _JITTERS * _jitter(hold.around, value)
    # Air that rises or falls passes through any value, whereas a limit is met early and late.
    shared_limit = len(peers) >= _FEWEST and all(_is_limit(value, half, span_s) for half in np.array_split(peers, 2))
    if not witnesses or own_limit or shared_limit:
        return False
    detached = all(_is_detached(value, among) for among in witnesses)
    if len(hold.around) >= _FEWEST:
        saturated = hold.highest and hold.runs > 1
        return not saturated and (detached or (hold.noisy and long))
    if varying_share < 0.5:
        return False
    # What moves should meet some of what its peers met. A fixed site need only follow the background.
    backgrounds = [np.quantile(period, _BACKGROUND_SHARE) for period in np.array_split(peers, _PERIODS)]
    change = np.ptp(np.quantile(peers, [_NEAR_SHARE, 1 - _NEAR_SHARE]) if hold.moves else backgrounds)
    return detached or (long and (hold.moves or span_s > _HELD_S) and bool(change > _VARIED * abs(value)))


def _is_limit(value: float, others: np.ndarray, span_s: float) -> bool:
    """Whether the others come close to `value` from one side only, as to a floor or a ceiling."""
    if min(np.mean(others < value), np.mean(others > value)) > _NEAR_SHARE:
        return False
    shares = [_NEAR_SHARE, _BACKGROUND_SHARE, 0.5]
    near, quartile, median = np.quantile(np.abs(others - value), shares, method="lower")
    if value > np.median(others):
        return bool(near <= _TO_CEILING * median)
    return bool(near <= (_TO_LASTING_FLOOR if span_s > _LASTING_S else _TO_FLOOR) * quartile)


def _is_detached(value: float, others: np.ndarray) -> bool:
    low, high = np.quantile(others, [_NEAR_SHARE, 1 - _NEAR_SHARE])
    return bool((low > 0 and value < low / _DETACHED_RATIO) or value > _DETACHED_RATIO * max(high, -low))
