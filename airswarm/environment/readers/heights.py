"""Heights above ground, from heights above take-off, barometric altitudes and altitudes above sea level."""

import numpy as np
import pandas as pd

from airswarm.environment.readers.log import Log
from airswarm.environment.readers.options import ReadOptions
from airswarm.environment.readers.parts import Part, rows_by_code
from airswarm.environment.readers.units import HEIGHTS
from airswarm.errors import InputError

_LIMITS_M = (-50, 40_000)
_NEW_FLIGHT = np.timedelta64(5, "m")
_GROUND_READINGS = 3  # at either end of a flight; their median is the ground's level
_SAME_LEVEL_M = 10.0  # what a barometer or a satellite fix may drift in a flight
_STILL_SHARE = 0.98
_SCALE_M_PER_K = 287.05 / 9.80665  # R / g of dry air


def datum_of(part: Part) -> str | None:
    """Which of `HEIGHTS` gives the part's height."""
    return next((name for name in HEIGHTS if name in part.values), None)


def altitude_from_pressure(pressure_hpa: np.ndarray, temperature_c: float) -> np.ndarray:
    """Metres above the level of 1013.25 hPa, by the hypsometric equation z = (R T / g) ln(p₀ / p)."""
    with np.errstate(invalid="ignore", divide="ignore"):
        return (
            _SCALE_M_PER_K
            * (temperature_c + 273.15)
            * np.log(1013.25 / np.where(pressure_hpa > 0, pressure_hpa, np.nan))
        )


def above_ground(part: Part, options: ReadOptions, log: Log) -> Part:
    """The part with `height_m` as its only height, and without the rows whose height cannot be right."""
    raw = {name: part.values.pop(name) for name in HEIGHTS[1:] if name in part.values}
    faults = {}
    if raw:
        height_m, how = _convert(part, raw, options)
        if height_m is None:
            log.say(part.file, f"{part.height_source} never changes at a site, so it is not read as a height")
        else:
            log.say(part.file, f"height_m: {part.height_source}, {how}")
            lost = np.isnan(height_m) & ~np.isnan(next(iter(raw.values())) + part.column("lat"))
            faults["outside the elevation file"] = lost
            part.values["height_m"] = np.where(np.isnan(height_m), part.column("height_m"), height_m).round(6)
    if "height_m" not in part.values:
        return part
    height_m = part.values["height_m"]
    faults["impossible height_m"] = wrong = (height_m < _LIMITS_M[0]) | (height_m > _LIMITS_M[1])
    if wrong.sum() > np.isfinite(height_m).sum() / 2:
        row = np.argmax(wrong)
        raise InputError(
            f"{part.file} line {part.lines[row]}: height_m {height_m[row]:g} is impossible, as are most. "
            "Check --ground-m, --terrain and --units height_m=."
        )
    for reason, rows in faults.items():
        log.set_aside(part.file, part.lines[rows], reason)
    bad = np.any(list(faults.values()), axis=0)
    return part.take(~bad) if bad.any() else part


def _convert(part: Part, raw: dict[str, np.ndarray], options: ReadOptions) -> tuple[np.ndarray | None, str]:
    datum, level = next(iter(raw.items()))
    if datum == "above_takeoff" and not options.terrain:
        return level, "above the take-off point, over level ground"
    if datum != "above_takeoff" and isinstance(options.ground_m, float) and not options.terrain:
        return level - options.ground_m, f"less {options.ground_m:g} m"
    if datum != "above_takeoff" and _stands_still(part, level):
        return None, ""
    if datum == "altitude" and options.terrain and options.ground_m != "takeoff":
        return level - _ground(part, options), f"less the ground in {options.terrain.name}"
    ground_m = _ground(part, options) if options.terrain else np.zeros(len(level))
    height_m = np.full(len(level), np.nan)
    for rows in _flights(part, ~np.isnan(level + ground_m)):
        ends = [rows[:_GROUND_READINGS], rows[-_GROUND_READINGS:]] if len(rows) > 30 else [rows[:1], rows[-1:]]
        start, end = (np.median(level[side]) for side in ends)
        if datum == "above_takeoff":
            pad, zero = ends[int(abs(start) > _SAME_LEVEL_M > abs(end))], 0.0
            if min(abs(start), abs(end)) > _SAME_LEVEL_M and "altitude" in raw:
                # The log holds no take-off, but its altitude tells how high that was.
                height_m[rows] = raw["altitude"][rows] - ground_m[rows]
                continue
        else:
            # A log that ends lower than it starts began in the air.
            pad, zero = (ends[1], end) if end < start - _SAME_LEVEL_M else (ends[0], start)
            lowest = zero <= np.quantile(level[rows], 0.05) + _SAME_LEVEL_M or options.terrain
            if options.ground_m != "takeoff" and not (datum == "barometric" and lowest and _moves(part, rows)):
                raise InputError(
                    f"{part.file}: {part.height_source} may be above sea level or above ground. Give the ground's "
                    "height above sea level with --ground-m, or --ground-m 0 if it is above ground already, or "
                    "--ground-m takeoff if the log starts on the ground, or an elevation file with --terrain. "
                    "For a walk or a drive, leave it out with --columns altitude="
                )
        height_m[rows] = level[rows] - zero + np.median(ground_m[pad]) - ground_m[rows]
    over = f"over the ground in {options.terrain.name}" if options.terrain else "over level ground"
    return height_m, f"counted from where each flight starts or ends, {over}"


def _ground(part: Part, options: ReadOptions) -> np.ndarray:
    from airswarm.environment.terrain import read_terrain

    assert options.terrain
    lat, lon = part.column("lat"), part.column("lon")
    if np.isnan(lat).all():
        raise InputError(f"{part.file}: --terrain needs latitudes and longitudes. Give a track or --position.")
    ground_m = read_terrain(options.terrain.expanduser(), lat, lon).at(lat, lon)
    if (outside := np.isnan(ground_m) & ~np.isnan(lat)).sum() > np.isfinite(lat).sum() / 10:
        raise InputError(
            f"{part.file} line {part.lines[np.argmax(outside)]} lies outside {options.terrain}, as do "
            f"{outside.sum() - 1:,} more. Give an elevation file, or a folder of them, that covers the whole survey."
        )
    return ground_m


def _flights(part: Part, known: np.ndarray) -> list[np.ndarray]:
    """The `known` rows of each device in order, split where it is silent. A stray date does not make a flight."""
    flights = []
    for rows in rows_by_code(part.devices).values():
        rows = rows[known[rows]]
        if len(rows) and np.mean(np.append(np.diff(part.times[rows]) < np.timedelta64(0), False)) > 0.1:
            rows = rows[np.argsort(part.times[rows], kind="stable")]
        steps = np.diff(part.times[rows])
        if len(steps):
            silent = steps > max(_NEW_FLIGHT, 5 * np.median(steps))
            back = steps < -_NEW_FLIGHT
            flights += np.split(rows, np.flatnonzero(silent & ~np.roll(back, 1) & ~np.roll(back, -1)) + 1)
        elif len(rows):
            flights.append(rows)
    return flights


def _moves(part: Part, rows: np.ndarray) -> bool:
    """A barometer that stays in one place follows the weather."""
    return any(len(np.unique(part.values[name][rows])) > 2 for name in ("lat", "x_m") if name in part.values)


def _stands_still(part: Part, level: np.ndarray) -> bool:
    """Whether an altitude is the fixed elevation of stations. A few bad fixes do not move one."""
    frame = pd.DataFrame(
        {"level": level} | {n: part.values[n] for n in ("lat", "lon", "x_m", "y_m") if n in part.values}
    )
    moved = (frame - frame.groupby(part.devices).transform("median")).abs().gt(0).any(axis=1)
    return len(level) > 1 and moved.mean() <= 1 - _STILL_SHARE
