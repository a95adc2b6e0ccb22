"""Parallel lanes across the wind, as close together as the team's energy allows, at varied heights."""

import math
from dataclasses import replace

import numpy as np
import shapely
from shapely.affinity import scale

from airswarm.agents.planners.view import View

_GOLDEN = (math.sqrt(5) - 1) / 2
_STEP_M = 50.0
# Turns, roofs and the pilot's margin take the rest.
_USABLE = 0.96
_HEIGHT_SHARES = (0.1, 0.75)


class Lawnmower:
    """Lays one track over the whole area for each round of sorties, and flies its own share of it."""

    blind = True

    def route(self, view: View) -> np.ndarray:
        if view.airborne:
            return np.empty((0, 3))
        key = f"lanes {view.sortie}"
        if key not in view.notes:
            # Later rounds keep the first one's wind, so that their lanes fall between its lanes.
            wind_speed, wind_dir = view.notes.setdefault("lane wind", (view.wind_speed, view.wind_dir))
            view.notes[key] = lay_lanes(replace(view, wind_speed=wind_speed, wind_dir=wind_dir))
        return view.notes[key][view.rank]


def lay_lanes(view: View) -> list[np.ndarray]:
    """Each team member's waypoints, on the densest track that they can fly between them."""
    left_s = view.window_s[1] - view.t_s
    energy_wh = _USABLE * min(view.energy_wh, max(left_s, 300) * view.performance.cruise_w / 3600)
    energies_wh = energy_wh * view.team.reach_m / view.team.reach_m[view.rank]
    ground = view.airspace.free.convex_hull.intersection(shapely.box(*-view.area.half_m, *view.area.half_m))
    if ground.area == 0:
        return [np.empty((0, 3))] * len(energies_wh)
    blocks = sorted({1, 2, max(1, round(math.sqrt(len(energies_wh))))})
    layouts = [_densest(ground, count, energies_wh, view) for count in blocks]
    if min(spacing_m for spacing_m, _ in layouts) > math.sqrt(ground.area) / 6:
        # With so few lanes, flying out to the edges may cost more than it shows.
        smaller = [
            scale(ground, share, share, origin=tuple(view.team.pads[:, :2].mean(0))) for share in (0.85, 0.7, 0.5)
        ]
        layouts += [_densest(part, count, energies_wh, view) for part in smaller for count in blocks]
    spacing_m, shares = min(layouts, key=lambda layout: _remoteness_m(ground, layout[1], view))
    # Energy that is left over goes on flying the stretch again, backwards and between its lanes.
    between = np.append(-view.downwind * spacing_m / 4, 0)
    return [np.vstack([share, share[::-1] + between]) for share in shares]


def _densest(
    ground: shapely.Polygon, blocks: int, energies_wh: np.ndarray, view: View
) -> tuple[float, list[np.ndarray]]:
    """The closest spacing at which the team can fly the whole track, and their shares of it."""
    total_m = energies_wh.sum() * 3600 / view.performance.cruise_w * view.performance.cruise_m_s
    widest_m = math.sqrt(ground.area)
    # Lanes alone would use all the energy at this spacing, so the answer is wider.
    spacing_m = min(max(ground.area / total_m, 5.0), widest_m)
    while True:
        shares, missed = _share_out(_track(ground, spacing_m, blocks, view), energies_wh, view)
        if not missed or spacing_m > widest_m:
            return spacing_m, shares
        spacing_m *= 1.02 + missed / 4


def _remoteness_m(ground: shapely.Polygon, shares: list[np.ndarray], view: View) -> float:
    """The mean distance from the ground to the nearest flight, counting the ways out and home."""
    flights = [np.vstack([pad, share, pad])[:, :2] for pad, share in zip(view.team.pads, shares, strict=True)]
    spots = np.random.default_rng(0).uniform(ground.bounds[:2], ground.bounds[2:], (1500, 2))
    return shapely.distance(shapely.MultiLineString(flights), shapely.points(spots)).mean()


def _track(ground: shapely.Polygon, spacing_m: float, blocks: int, view: View) -> np.ndarray:
    """(k, 3) the corners of a track that mows each of `blocks` side by side, up the wind and down it in turn."""
    axes = np.column_stack([view.downwind, view.crosswind])
    turned = shapely.transform(ground, lambda xy: xy @ axes)
    first_m, right_m, last_m, left_m = turned.bounds
    # A lane sees what lies upwind of it, so the first lies near the downwind edge. Later sorties fly in between.
    along_m = np.arange(
        last_m - min(spacing_m, last_m - first_m) * ((0.3 + _halving(view.sortie)) % 1), first_m, -spacing_m
    )
    low, high = _HEIGHT_SHARES
    heights_m = view.floor_m + (view.ceiling_m - view.floor_m) * (
        low + (high - low) * ((_GOLDEN * np.arange(len(along_m)) + view.sortie / 2) % 1)
    )
    edges_m = np.linspace(right_m, left_m, blocks + 1)
    corners = []
    for block in range(blocks):
        lanes = shapely.linestrings([[(at_m, edges_m[block]), (at_m, edges_m[block + 1])] for at_m in along_m])
        ends_m = shapely.bounds(shapely.intersection(lanes, turned))[:, [1, 3]]
        rows = np.flatnonzero(ends_m[:, 1] > ends_m[:, 0])[:: -1 if block % 2 else 1]
        for number, row in enumerate(rows):
            # The turns sample the ends of the lanes, which can therefore stop short of the edge.
            inset_m = min(spacing_m / 4, np.ptp(ends_m[row]) / 4)
            ends = (ends_m[row] + [inset_m, -inset_m])[:: -1 if number % 2 else 1]
            corners += [(*(axes @ [along_m[row], end_m]), heights_m[row]) for end_m in ends]
    return np.array(corners)


def _halving(number: int) -> float:
    """0, 1/2, 1/4, 3/4, 1/8...: each falls in the middle of a widest gap."""
    return int(f"{number:b}"[::-1], 2) / 2 ** max(number.bit_length(), 1)


def _share_out(track: np.ndarray, energies_wh: np.ndarray, view: View) -> tuple[list[np.ndarray], float]:
    """Cut the track into a stretch for each UAV, as long as it can fly from its pad. Also the share left over."""
    corner_m = np.append(0, np.cumsum(np.linalg.norm(np.diff(track, axis=0), axis=1)))
    along_m = np.union1d(corner_m, np.arange(0, corner_m[-1], max(_STEP_M, corner_m[-1] / 50 / len(energies_wh))))
    points = np.column_stack([np.interp(along_m, corner_m, axis) for axis in track.T])
    spent_wh = np.interp(along_m, corner_m, np.append(0, np.cumsum(view.cost_wh(track[:-1], track[1:]))))
    is_corner, pads = np.isin(along_m, corner_m), view.team.pads
    order = np.argsort(np.linalg.norm(pads[:, None, :2] - track[:, :2], axis=2).argmin(1), kind="stable")
    shares, first = [np.empty((0, 3))] * len(pads), 0
    for rank in order:
        limit_wh = spent_wh[first] + energies_wh[rank] - view.cost_wh(pads[rank], points[first])[0]
        rows = np.arange(first, np.searchsorted(spent_wh, limit_wh))
        rows = rows[spent_wh[rows] + view.cost_wh(points[rows], pads[rank]) <= limit_wh]
        if len(rows) and rows[-1] > first:
            turns = first + np.flatnonzero(is_corner[first : rows[-1]])
            shares[rank], first = points[np.union1d(turns, [first, rows[-1]])], rows[-1]
    missed = 1 - along_m[first] / along_m[-1]
    # A UAV with no stretch in reach still heads for the nearest lane, and flies it for as long as it can.
    for rank in [rank for rank, share in enumerate(shares) if not len(share)]:
        nearest = int(np.linalg.norm(points - pads[rank], axis=1).argmin())
        ahead = slice(nearest, None, -1 if rank % 2 else 1)
        shares[rank] = np.vstack([points[nearest], points[ahead][is_corner[ahead]][:20]])
    return shares, missed
