"""The shape of a plume: a reflected Gaussian about a centre line that tilts, curves, veers and meanders.

Everything is on the wind's axes. Time is told by the `run`, the metres of air that have passed at 10 m.
Receptors are (8, n): x, y, z, run, and the xx, yy, zz and xy second moments of their extent.
The `path` is (3, m), every `PATH_STEP_M` of run: sideways displacement, its slope, and mean over present speed.
"""

import numpy as np

from airswarm.learning.mapping.covariance import compiled, decay, inlined

PATH_STEP_M = 25.0

# The air: what all plumes share. Lengths, SHEAR and DRIFT are logarithms.
AIR = range(15)
(
    TURN,  # slope of the centre line against the reported wind
    VEER,  # more of it for each 100 m of height
    WIDTH,  # σy 500 m downwind
    DEPTH,  # σz 500 m downwind
    CONVECTION,  # the distance beyond which σz grows faster again
    LID,  # the mixing height
    SHEAR,  # 0 is a wind that grows as the fourth root of height
    DRIFT,  # the true speed over the reported one
    LEAN,  # logit of how far the air's path follows the receptor's height and not the plume's
    WIDTH_BY_HEIGHT,
    DEPTH_BY_HEIGHT,
    WIDTH_MEMORY,  # the distance at which σy goes from growing as x to growing as √x
    DEPTH_MEMORY,
    FIRST_WIDTH,  # σy at the source
    FIRST_DEPTH,
) = AIR

# A source. RISE is the log of its height plus `SUNK_M`, which leaves room for one on the ground. STRENGTH is the log of
# its rate over the wind speed, in µg/m. Four quirks follow, then the log of its own σ on the ground. The last two are
# chosen, not refined: the run at which it was turned on, or 0, and its kind.
X, Y, RISE, STRENGTH, TILT, CURVE, WIDER, DEEPER, GIRTH, ONSET, KIND = range(11)
PER_SOURCE = 11
KINDS = STACK, LEAK, AREA = range(3)
SUNK_M = 12.0
_NUDGE = 1e-5
_EDGE = 2.56  # makes the upwind end fade as that of a plume from a Gaussian source does


def widened(sources: np.ndarray) -> np.ndarray:
    """Plumes as high but wider. A plume that is slightly misplaced is most wrong at its edges, as these are high."""
    return sources + 0.3 * np.array([0, 0, 0, 2, 0, 0, 1, 1, 0, 0, 0])


@compiled
def kind_of(source: np.ndarray) -> int:
    return round(source[KIND])


@inlined
def _grown(distance: float, at_500_m2: float, memory: float) -> float:
    """Taylor's law: the variance grows as the square of distance at first, and in proportion to it later."""
    return at_500_m2 * distance * distance * (memory + 500) / (250_000 * (memory + distance))


def head_start_m(air: np.ndarray) -> float:
    """How far a plume from a point would run to be as wide as plumes are at their source."""
    distances_m, law = np.geomspace(1, 2000, 50), (np.exp(2 * air[WIDTH]), np.exp(air[WIDTH_MEMORY]))
    grown_m2 = [_grown(distance_m, *law) for distance_m in distances_m]
    return float(np.interp(np.exp(2 * air[FIRST_WIDTH]), grown_m2, distances_m))


@compiled
def _plume(air: np.ndarray, source: np.ndarray, path: np.ndarray, receptors: np.ndarray, out: np.ndarray) -> None:
    """Write one plume's µg/m³ at the receptors to `out`, and the run at which that air set out to their last row."""
    x, y, height, strength = source[X], source[Y], np.exp(source[RISE]) - SUNK_M, np.exp(source[STRENGTH])
    tilt, curve, veer = air[TURN] + source[TILT], source[CURVE] / 1000, air[VEER] / 100
    width2, depth2 = np.exp(2 * (air[WIDTH] + source[WIDER])), np.exp(2 * (air[DEPTH] + source[DEEPER]))
    width_memory, depth_memory = np.exp(air[WIDTH_MEMORY]), np.exp(air[DEPTH_MEMORY])
    convection, first_width2 = np.exp(-air[CONVECTION]), np.exp(2 * air[FIRST_WIDTH]) + np.exp(2 * source[GIRTH])
    first_depth2, over_lid, shear = np.exp(2 * air[FIRST_DEPTH]), np.exp(-air[LID]), np.exp(air[SHEAR])
    drift, lean, last = np.exp(air[DRIFT]), 1 / (1 + np.exp(-air[LEAN])), path.shape[1] - 1.001
    by_height_y, by_height_z = air[WIDTH_BY_HEIGHT] / 2, air[DEPTH_BY_HEIGHT] / 2
    rough_depth2 = depth2 / (1 + 500 * convection)
    count = len(out)
    onset = source[ONSET] if source[ONSET] > 1 else -1e9
    xs, ys, zs, runs, set_out = receptors[0], receptors[1], receptors[2], receptors[3], receptors[8]
    blur_x, blur_y, blur_z, blur_xy = receptors[4], receptors[5], receptors[6], receptors[7]
    downwind, level, carried, behind = np.empty(count), np.empty(count), np.empty(count), np.empty(count)
    aside, slope, crowding, pace = np.empty(count), np.empty(count), np.empty(count), np.empty(count)

    for i in range(count):
        downwind[i] = max(xs[i] - x, 0.0)
        risen = np.sqrt(height * height + 0.3 * min(_grown(downwind[i], depth2, depth_memory), 250_000.0) + 16)
        level[i] = risen + lean * (zs[i] - risen)
        carried[i] = max(1 + shear * (np.sqrt(np.sqrt(risen / 10)) - 1), 0.3)
    for i in range(count):
        pace[i] = drift * max(1 + shear * (np.sqrt(np.sqrt(level[i] / 10)) - 1), 0.3)
        set_out[i] = runs[i] - downwind[i] / pace[i]
    # Table look-ups stand in a loop of their own, so that the loops around it can use vector instructions.
    for i in range(count):
        now, then = min(max(runs[i] / PATH_STEP_M, 0.0), last), min(max(set_out[i] / PATH_STEP_M, 0.0), last)
        j, k = np.uint32(now), np.uint32(then)
        now, then = now - j, then - k
        shift = path[0, j] + now * (path[0, j + 1] - path[0, j]) - path[0, k] - then * (path[0, k + 1] - path[0, k])
        aside[i] = ys[i] - y - pace[i] * shift
        slope[i] = path[1, k] + then * (path[1, k + 1] - path[1, k])
        crowding[i] = path[2, k] + then * (path[2, k + 1] - path[2, k])
    for i in range(count):
        s, heading = downwind[i], tilt + veer * (level[i] - 60)
        slope[i] += heading
        aside[i] -= s * (heading + curve * s) + slope[i] * (xs[i] - x - s)
        level[i] = np.sqrt(np.sqrt(level[i] / 50)) - 1
    # The distance travelled is that to the nearest point of the slanting centre line.
    for i in range(count):
        m = slope[i]
        shrink = 1 / (1 + m * m)
        along = ((xs[i] - x) * (1 + m * m) + m * aside[i]) * np.sqrt(shrink)
        edge2 = _EDGE * (first_width2 + max(blur_x[i] + m * (2 * blur_xy[i] + m * blur_y[i]), 0.0) * shrink)
        downwind[i] = (along + np.sqrt(along * along + edge2)) / 2
        behind[i] = 0.69 * max(1 - along / np.sqrt(edge2), 0.0) ** 2
    for i in range(count):
        s, m = downwind[i] * (1 + by_height_y * level[i]) ** 2, slope[i]
        blur = max(blur_y[i] + m * (m * blur_x[i] - 2 * blur_xy[i]), 0.0)
        across = 1 / ((first_width2 + _grown(s, width2, width_memory)) * (1 + m * m) + blur)
        on = min(max(0.5 + (set_out[i] - onset) / (100 + s / 2), 0.0), 1.0)
        peak = on * strength * crowding[i] / carried[i] * np.sqrt(across / (2 * np.pi))
        aside[i] = peak * decay(aside[i] * aside[i] * across / 2 + behind[i])
    for i in range(count):
        s, z = downwind[i] * (1 + by_height_z * level[i]) ** 2, zs[i]
        spread2 = first_depth2 + _grown(s, rough_depth2, depth_memory) * (1 + s * convection) + blur_z[i]
        up = 1 / spread2
        free = np.sqrt(up / (2 * np.pi)) * (decay((z - height) ** 2 * up / 2) + decay((z + height) ** 2 * up / 2))
        mixed = (2 * spread2 * over_lid * over_lid) ** 2  # the weight of a plume that fills the mixed layer evenly
        out[i] = aside[i] * (free + mixed * over_lid) / ((1 + mixed) * (1 + (((z * over_lid) ** 4) ** 2) ** 2))


@compiled
def _gather(receptors: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Some receptors, with a spare last row."""
    some = np.empty((9, len(rows)))
    for field in range(8):
        for i in range(len(rows)):
            some[field, i] = receptors[field, rows[i]]
    return some


@compiled
def _downwind(air: np.ndarray, source: np.ndarray, doubt: float, path: np.ndarray, receptors: np.ndarray) -> np.ndarray:
    """The receptors in a cone that holds the plume however it meanders."""
    margin2 = np.exp(2 * air[FIRST_WIDTH]) + np.exp(2 * source[GIRTH]) + doubt + 100
    opening = 4.5 * np.exp(air[WIDTH] + source[WIDER]) / 500 + min(np.abs(path[1]).max(), 1.0) + 0.2
    tilt = air[TURN] + source[TILT]
    rows, count = np.empty(receptors.shape[1], np.int64), 0
    for i in range(len(rows)):
        s = receptors[0, i] - source[X]
        outside = max(-s / 2, abs(receptors[1, i] - source[Y] - tilt * s) - opening * s, 0.0)
        rows[count] = i
        count += outside * outside < 16 * (margin2 + receptors[4, i] + receptors[5, i])
    return rows[:count]


@compiled
def each_plume(
    air: np.ndarray, sources: np.ndarray, doubts: np.ndarray, path: np.ndarray, receptors: np.ndarray, runs: np.ndarray
) -> np.ndarray:
    """(sources, n) µg/m³, as a mean over the receptors' own runs plus each of `runs`.

    Each source is smeared by its row of `doubts` (sources, 3), which are variances along x, y and z.
    """
    plumes = np.zeros((len(sources), receptors.shape[1]))
    for k in range(len(sources)):
        reached = _downwind(air, sources[k], doubts[k, 0] + doubts[k, 1], path, receptors)
        for start in range(0, len(reached), 512):
            rows = reached[start : start + 512]
            some, value = _gather(receptors, rows), np.empty(len(rows))
            for axis in range(3):
                some[4 + axis] += doubts[k, axis]
            for run in runs:
                for i in range(len(rows)):
                    some[3, i] = receptors[3, rows[i]] + run
                _plume(air, sources[k], path, some, value)
                for i in range(len(rows)):
                    plumes[k, rows[i]] += value[i] / len(runs)
    return plumes


@compiled
def add_slopes(
    air: np.ndarray,
    sources: np.ndarray,
    path: np.ndarray,
    receptors: np.ndarray,
    matters: np.ndarray,
    wiggles: np.ndarray,
    by_air: np.ndarray,
    by_wiggle: np.ndarray,
    by_source: np.ndarray,
) -> None:
    """Add the plumes' derivatives to the `by_` arrays (n, parameters), where `matters` (sources, n) is set.

    `wiggles` (m, w) are displacements that can be added to the path.
    """
    for k in range(len(sources)):
        rows = np.flatnonzero(matters[k])
        some, base, moved = _gather(receptors, rows), np.empty(len(rows)), np.empty(len(rows))
        _plume(air, sources[k], path, some, base)
        set_out = some[8].copy()
        for p in range(len(air) + (ONSET if kind_of(sources[k]) == AREA else GIRTH)):
            other_air, other = air.copy(), sources[k].copy()
            if p < len(air):
                other_air[p] += _NUDGE
                target, place = by_air, p
            else:
                other[p - len(air)] += _NUDGE
                target, place = by_source, k * PER_SOURCE + p - len(air)
            _plume(other_air, other, path, some, moved)
            for i in range(len(rows)):
                target[rows[i], place] += (moved[i] - base[i]) / _NUDGE
        for i in range(len(rows)):
            now = min(max(int(some[3, i] / PATH_STEP_M + 0.5), 0), len(wiggles) - 1)
            then = min(max(int(set_out[i] / PATH_STEP_M + 0.5), 0), len(wiggles) - 1)
            pace = max(some[0, i] - sources[k, X], 0.0) / max(some[3, i] - set_out[i], 1.0)
            sideways = by_source[rows[i], k * PER_SOURCE + Y] * pace
            for w in range(wiggles.shape[1]):
                by_wiggle[rows[i], w] += sideways * (wiggles[now, w] - wiggles[then, w])
