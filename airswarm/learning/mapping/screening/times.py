"""Times at which a device cannot have read: a few rows that a clock's fault put far from the rest.

Being few and far is not enough, since so is a short second outing. They must also stand amid other rows in the file,
or fit the record once moved by whole days, or be years out, or be only one or two rows.
"""

import numpy as np
import pandas as pd

from airswarm.learning.mapping.screening.runs import neighbours, runs_between

DAY_S = 86_400
_PAUSE_STEPS = 20
_BURST, _SHORT_BURST, _BLIP = 60, 12, 2  # rows
_MOST_SHARE, _MOVED_SHARE = 0.25, 0.1  # of a device's rows
_ADJACENT_STEPS = 4
_BRISK_S = 300  # a slower record has outages of many steps, and any time fits its cadence
_YEAR_S = 300 * DAY_S
_UNSET_S = pd.Timestamp("2001-01-02").timestamp()  # clocks that lost power restart in 1970, 1980, 2000 or 2001
_ORDERED_SHARE = 0.9


def usual_step_s(seconds: np.ndarray) -> float:
    """Between the distinct times of rising `seconds`; 0 if there are too few to tell."""
    steps_s = np.diff(seconds)
    steps_s = steps_s[steps_s > 0]
    return float(np.median(steps_s)) if len(steps_s) > 3 else 0


def stretches(seconds: np.ndarray, least_pause_s: float) -> tuple[np.ndarray, np.ndarray]:
    """Each row's stretch between pauses, by number, and whether it is one of a few short ones."""
    lengths = runs_between(np.diff(seconds) > max(_PAUSE_STEPS * usual_step_s(seconds), least_pause_s))[1]
    short = np.repeat(lengths <= min(_BURST, _MOST_SHARE * len(seconds)), lengths)
    return np.repeat(np.arange(len(lengths)), lengths), short & (short.mean() <= _MOST_SHARE)


def out_of_sequence(seconds: np.ndarray, stretch: np.ndarray, short: np.ndarray, source: pd.DataFrame) -> np.ndarray:
    """(n,) the `short` rows whose neighbouring lines share one stretch, in a file that is otherwise in order."""
    file = pd.factorize(source["file"])[0]
    order = np.lexsort((source["line"], file))
    signs = np.sign(np.diff(seconds[order][~short[order]]))
    if max(np.mean(signs >= 0), np.mean(signs <= 0)) < _ORDERED_SHARE:
        return np.zeros(len(seconds), bool)
    before, after = neighbours(~short[order])
    first, second = order[before.clip(0)], order[after.clip(max=len(order) - 1)]
    amid = (before >= 0) & (after < len(order)) & (stretch[first] == stretch[second]) & (file[first] == file[second])
    return short & amid[np.argsort(order)]


def misdated(seconds: np.ndarray, stretch: np.ndarray, short: np.ndarray, span_s: tuple[float, float]) -> np.ndarray:
    """(n,) the rows of `short` stretches outside `span_s`, that of all sound readings, that are no outing."""
    sound, step_s = seconds[~short], usual_step_s(seconds[~short])
    wrong = np.zeros(len(seconds), bool)
    outside_s = np.maximum(span_s[0] - seconds, seconds - span_s[1])
    for number in np.unique(stretch[short & (outside_s > 0)]):
        rows = slice(*np.searchsorted(stretch, [number, number + 1]))
        times = seconds[rows]
        unset = times[-1] < _UNSET_S < sound[0]
        years_out = outside_s[rows].min() > _YEAR_S and (len(times) <= _SHORT_BURST or unset)
        moved = len(times) <= max(_SHORT_BURST, _MOVED_SHARE * len(seconds)) and _fills_hole(times, sound, step_s)
        wrong[rows] = years_out or (step_s <= _BRISK_S and (len(times) <= _BLIP or moved))
    return wrong


def _fills_hole(times: np.ndarray, sound: np.ndarray, step_s: float) -> bool:
    """Whether whole days move `times` to just after or just before a sound reading, where the record has none."""
    room = np.diff(sound) > np.ptp(times) + 1.5 * step_s
    follows_s = times[0] - sound[np.append(room, True)]
    precedes_s = sound[np.append(True, room)] - times[-1]
    apart_s = np.append(follows_s, precedes_s) % DAY_S
    return bool(((apart_s > 0) & (apart_s <= _ADJACENT_STEPS * step_s)).any())
