"""Positions for a sensor's log, from tracks of the same time."""

import itertools
from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from string import ascii_lowercase

import numpy as np

from airswarm.environment.motion import MOVING_M
from airswarm.environment.readers.clocks import likely_shift, mismatch
from airswarm.environment.readers.heights import above_ground, datum_of
from airswarm.environment.readers.log import Log, listing
from airswarm.environment.readers.options import ReadOptions
from airswarm.environment.readers.parts import Part, rows_by_code
from airswarm.environment.readers.series import Series, metres_apart, seconds, usual_step
from airswarm.environment.readers.stations import Stations
from airswarm.environment.readers.units import HEIGHTS
from airswarm.environment.readers.vocabulary import QUANTITIES, words
from airswarm.errors import InputError
from airswarm.wording import counted

_SHORT_GAP_S = 10.0  # or three of the track's usual steps, up to _LONGEST_STEP_S
_LONGEST_STEP_S = 120.0  # a log that is slower than this is a station's
_STANDING_M, _STANDING_S = 10.0, 600.0  # many receivers write nothing while they stand
_SAME_VEHICLE_M = 50.0  # how far two logs of one vehicle may differ, with their clocks a little apart


def is_track(part: Part) -> bool:
    """Whether a sheet gives positions and no pollutant, and is not a weather station's."""
    if part.species or "lat" not in part.values:
        return False
    if part.values.keys().isdisjoint(QUANTITIES) or "above_takeoff" in part.values:
        return True
    return any(
        travels(part.values["lat"][rows], part.values["lon"][rows], part.column(datum_of(part) or "")[rows])
        for rows in rows_by_code(part.devices).values()
    )


def travels(lat: np.ndarray, lon: np.ndarray, height_m: np.ndarray) -> bool:
    """Whether fixes, but for the farthest few, show a vehicle. A flight round a leak may span under `MOVING_M`."""
    lats, lons, heights = (
        np.nanquantile(axis, [0.03, 0.97]) if np.isfinite(axis).any() else np.zeros(2) for axis in (lat, lon, height_m)
    )
    return bool(max(metres_apart(lats[0], lons[0], lats[1], lons[1]), np.ptp(heights)) > MOVING_M / 2)


@dataclass(frozen=True, eq=False)
class _Track:
    """One vehicle's fixes."""

    part: Part
    options: ReadOptions
    log: Log

    @cached_property
    def _position(self) -> tuple[Series, Series, np.ndarray, float]:
        """Latitude, longitude without its jump at 180°, the longest gap to bridge after each fix, and the step."""
        at_s, lat, lon = seconds(self.part.times), self.part.values["lat"], self.part.values["lon"]
        north, east = Series.of(at_s, lat), Series.of(at_s, (lon - lon[0] + 180) % 360 - 180 + lon[0])
        step_s = min(north.step_s, _LONGEST_STEP_S)
        standing = metres_apart(north.values[1:], east.values[1:], north.values[:-1], east.values[:-1]) < _STANDING_M
        return north, east, np.where(standing, _STANDING_S, max(_SHORT_GAP_S, 3 * step_s)), step_s

    @cached_property
    def _height(self) -> Series:
        """Worked out only for a log that needs it, as it may take an option."""
        part = above_ground(replace(self.part, values=dict(self.part.values)), self.options, self.log)
        return Series.of(seconds(part.times), part.column("height_m"))

    @property
    def span_s(self) -> np.ndarray:
        return self._position[0].at_s[[0, -1]]

    @property
    def height_rank(self) -> int:
        return _rank(self.part)

    def place(self, at_s: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        north, east, bridged_s, step_s = self._position
        lat, lon = (axis.between(at_s, bridged_s, np.clip(step_s, 1, 2)) for axis in (north, east))
        return lat.round(9), np.where(np.abs(lon) > 180, lon - 360 * np.sign(lon), lon).round(9)

    def height(self, at_s: np.ndarray) -> np.ndarray:
        return self._height.between(at_s, _STANDING_S, _SHORT_GAP_S).round(3)

    def is_elsewhere(self, at_s: np.ndarray, lat: np.ndarray, lon: np.ndarray) -> bool | None:
        """Whether it was far from these places at these times; None if it has no fix at any of them."""
        rows = np.flatnonzero((at_s >= self.span_s[0]) & (at_s <= self.span_s[1]) & ~np.isnan(lat))
        rows = rows[:: max(1, len(rows) // 1000)]
        apart_m = metres_apart(*self.place(at_s[rows]), lat[rows], lon[rows]) if len(rows) else np.empty(0)
        return bool(np.nanmedian(apart_m) > _SAME_VEHICLE_M) if np.isfinite(apart_m).any() else None


def join_tracks(parts: list[Part], sheets: list[Part], stations: Stations, options: ReadOptions, log: Log) -> None:
    """Give the readings in `parts` the positions and heights that they lack, from the tracks in `sheets`."""
    tracks = []
    for sheet in sheets:
        fixed = sheet.take(~np.isnan(sheet.values["lat"] + sheet.values["lon"]))
        tracks += [_Track(fixed.take(rows), options, log) for rows in rows_by_code(fixed.devices).values()]
    tracks.sort(key=lambda track: track.height_rank)
    pairs = itertools.combinations(tracks, 2)
    rivals = [(a, b) for a, b in pairs if a.is_elsewhere(seconds(b.part.times), *map(b.part.column, ("lat", "lon")))]
    used: set[str] = set()
    missed = []
    for part in (part for part in parts if tracks and part.species and "x_m" not in part.values):
        wanted, found, files = _join(part, tracks, rivals, stations)
        used |= set(files)
        if files:
            log.say(part.file, f"{'Positions' if found else 'Heights'} by time from {listing(files, 3)}")
        if found < wanted:
            others = [track.part for track in tracks]
            shifted = not found or (found < wanted / 2 and likely_shift(part.times, others))
            cause = mismatch(part, others) if shifted else "they lie outside the track's times, or in its gaps"
            log.say(part.file, f"{wanted - found:,} of {counted(wanted, 'reading')} found no position: {cause}")
            missed += [f"no reading of {part.file} falls within a track: {cause}"] * (not found)
    if missed and not any(part.species and np.isfinite(part.column("lat")).any() for part in parts):
        raise InputError(missed[0])
    if unused := [sheet.file for sheet in sheets if sheet.file not in used]:
        log.say("", f"No pollutant was found in {listing(unused, 3)}, and no reading took a position from there")


def _join(
    part: Part, tracks: list[_Track], rivals: list[tuple[_Track, _Track]], stations: Stations
) -> tuple[int, int, list[str]]:
    """How many readings lacked a position, how many found one, and the files that gave any position or height."""
    lat, lon, height_m = np.array(part.column("lat")), np.array(part.column("lon")), np.full(len(part.lines), np.nan)
    wanted, found, files = 0, 0, []
    for code, rows in rows_by_code(part.devices).items():
        at_s, lacking = seconds(part.times[rows]), np.isnan(lat[rows])
        has_fixes = not lacking.all()
        listed = not has_fixes and stations.locate([part.names[code], *filter(None, part.aliases[code])]) is not None
        if listed or usual_step(np.sort(at_s)) > _LONGEST_STEP_S:
            continue
        near = [
            t for t in tracks if t.span_s[0] - _SHORT_GAP_S <= at_s.max() and at_s.min() <= t.span_s[1] + _SHORT_GAP_S
        ]
        if has_fixes:
            near = [track for track in near if track.is_elsewhere(at_s, lat[rows], lon[rows]) is False]
        else:
            near = _own_tracks(part, code, near, rivals)
        wanted += lacking.sum() if near or not has_fixes else 0
        if near and not has_fixes:
            _check_seconds(part.file, at_s)
        for track in near:
            _check_seconds(track.part.file, seconds(track.part.times))
            north, east = track.place(at_s)
            placed = ~np.isnan(north) & np.isnan(lat[rows])
            lat[rows[placed]], lon[rows[placed]] = north[placed], east[placed]
            raised = ~np.isnan(north) & np.isnan(height_m[rows]) & (track.height_rank < _rank(part))
            if raised.any():
                height_m[rows[raised]] = track.height(at_s[raised])
            found += placed.sum()
            files += [track.part.file] * bool(placed.any() or raised.any())
    if found:
        part.values |= {"lat": lat, "lon": lon}
    if not np.isnan(height_m).all():
        part.values = {name: part.values[name] for name in part.values if name not in HEIGHTS} | {"height_m": height_m}
    return int(wanted), int(found), list(dict.fromkeys(files))


def _check_seconds(file: str, at_s: np.ndarray) -> None:
    if not (at_s[:1000] % 60).any() and len(at_s) >= 3 * len(np.unique(at_s)):
        raise InputError(
            f"{file}: its times have lost their seconds, as when a spreadsheet saves a log, so they cannot be joined. "
            "Read the file as the instrument wrote it."
        )


def _rank(part: Part) -> int:
    return (*HEIGHTS, None).index(datum_of(part))


def _own_tracks(part: Part, code: int, near: list[_Track], rivals: list[tuple[_Track, _Track]]) -> list[_Track]:
    """Where vehicles were in different places at once, the tracks that share most of a device's name and path."""
    if not any(a in near and b in near for a, b in rivals):
        return near
    names = _words(part, code)
    shared = {track: (names & _words(track.part, track.part.devices[0])).total() for track in near}
    near = [track for track in near if shared[track] == max(shared.values())]
    for a, b in ((a, b) for a, b in rivals if a in near and b in near):
        raise InputError(
            f"{part.file} has no positions, and {a.part.file} and {b.part.file} are in different places at the same "
            "time. Put each sensor's log in a folder with its own track, or give the two a word or number in common."
        )
    return near


def _words(part: Part, code: int) -> Counter[str]:
    """Those of its device and path, with `drone2` also as `2`. Counted, as a folder may hold the same number."""
    path = Path(part.path)
    names = {part.names[code], path.stem}
    found = Counter([f"in {path.parent}"])
    for word in words(f"{' '.join(names)} {path.parent}"):
        found.update({word, word.lstrip(ascii_lowercase).lstrip("0")})
    return found
