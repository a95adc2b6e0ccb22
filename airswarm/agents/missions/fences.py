"""A geofence that shuts out the no-fly zones, leaves the route free, and fits in an autopilot's memory."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import shapely

from airswarm.agents.flight.airspace import piece_at
from airswarm.agents.missions.mission import Fence
from airswarm.environment.projection import Projection

MAX_POINTS = 70
"""What ArduPilot stores. A circle takes the room of two."""
REACH_M = 5000.0
"""Zones are fenced up to this far from the route."""
_LEEWAY_M = 5.0  # between the route and a fence; ArduPilot stops 2 m short of one
_MARGINS_M = (600.0, 150.0, 40.0)
_ROUND = 0.97  # a zone that fills this share of the circle round it is fenced as that circle
_SLACK_M = 1.5


@dataclass
class _Draft:
    """Rings are complex x + iy, not closed, and have the forbidden ground on their left."""

    inside: list[np.ndarray]
    """One ring or none."""
    outside: list[np.ndarray]
    circles: list[tuple[shapely.Point, float]]

    @property
    def points(self) -> int:
        return sum(map(len, self.inside + self.outside)) + 2 * len(self.circles)


def build_fence(zones: list[shapely.Geometry], xy: np.ndarray, projection: Projection) -> Fence:
    """For the route `xy` (k, 2). Where outlines are simplified, the fenced ground only grows."""
    route = shapely.linestrings(xy)
    shapely.prepare(route)
    parts = shapely.get_parts(np.array(zones, object))
    for draft in _drafts(parts[shapely.dwithin(route, parts, REACH_M)], route):
        if 4 * len(draft.inside + draft.outside) + 2 * len(draft.circles) <= MAX_POINTS:
            _thin(draft, route)
        if draft.points <= MAX_POINTS:
            break
    left_out = 0
    draft.outside.sort(key=lambda ring: route.distance(_polygon(ring)))
    while draft.points > MAX_POINTS:
        _thin(draft, route)
        if draft.points > MAX_POINTS:
            # The ring round the route goes first, as it takes the most room.
            left_out += 1
            (draft.inside or draft.outside or draft.circles).pop()

    def clockwise(ring: np.ndarray) -> np.ndarray:
        return np.column_stack(projection.to_lat_lon(ring.real, ring.imag)).round(7)

    circles = [(*map(float, np.round(projection.to_lat_lon(at.x, at.y), 7)), radius) for at, radius in draft.circles]
    return Fence(
        clockwise(draft.inside[0]) if draft.inside else None,
        [clockwise(ring[::-1]) for ring in draft.outside],
        circles,  # type: ignore[arg-type]
        left_out,
    )


def _drafts(parts: np.ndarray, route: shapely.LineString) -> Iterator[_Draft]:
    """The zones' own outlines; then, for when those are too many, ever closer rings round the route."""
    centres = shapely.centroid(shapely.minimum_bounding_circle(parts))
    radii_m = np.ceil(shapely.minimum_bounding_radius(parts))
    is_round = shapely.area(parts) > _ROUND * np.pi * shapely.minimum_bounding_radius(parts) ** 2
    is_round &= shapely.distance(route, centres) > radii_m + _LEEWAY_M
    start = shapely.get_coordinates(route)[0]
    window = route.envelope.buffer(REACH_M, join_style="mitre")

    def draft(ground: shapely.Geometry, ringed: bool, as_circles: np.ndarray) -> _Draft:
        shut = shapely.union_all([shapely.Polygon(), *parts[~as_circles]]).intersection(ground.envelope)
        if shapely.get_num_coordinates(shut) > 2 * MAX_POINTS:
            shut = shut.buffer(1.05 * _SLACK_M, join_style="mitre", mitre_limit=1.5).simplify(_SLACK_M)
        patches = [patch for patch in shapely.get_parts(shut) if patch.area > 0]
        pen = shapely.Polygon(piece_at(ground.difference(shut), start).exterior)
        ringed = ringed or any(shapely.Polygon(patch.exterior).contains(route) for patch in patches)
        outlines = [shapely.Polygon(patch.exterior) for patch in patches]
        if ringed:
            outlines = [outline for outline in outlines if pen.contains(outline.representative_point())]
            outlines = [outline for outline in outlines if not outline.intersects(route)]
        near = as_circles & (shapely.dwithin(pen, centres, radii_m) | (not ringed))
        circles = list(zip(centres[near], radii_m[near].tolist(), strict=True))
        return _Draft([_ring(pen)[::-1]] * ringed, [_ring(outline) for outline in _merged(outlines, route)], circles)

    yield draft(window, False, is_round)
    for margin_m in _MARGINS_M:
        yield draft(route.buffer(margin_m, 2), True, is_round & False)


def _merged(outlines: list[shapely.Polygon], route: shapely.LineString) -> list[shapely.Polygon]:
    """When there are too many, neighbours share a convex hull where the route does not run between them."""
    if 4 * len(outlines) <= MAX_POINTS * 0.75:
        return outlines
    groups: list[shapely.Polygon] = []
    for outline in outlines:
        hulls = shapely.convex_hull(shapely.union(np.array(groups, object), outline))
        growth = shapely.area(hulls) - shapely.area(np.array(groups, object))
        growth[shapely.dwithin(route, hulls, _LEEWAY_M)] = np.inf
        if np.isfinite(growth).any():
            groups[growth.argmin()] = hulls[growth.argmin()]
        else:
            groups.append(outline)
    return groups


def _thin(draft: _Draft, route: shapely.LineString) -> None:
    """Take corners away, each time the one that adds least forbidden ground, until the fence fits or none can go."""
    rings = [(group, row) for group in (draft.inside, draft.outside) for row in range(len(group))]
    steps = [_cheapest(group[row], route) for group, row in rings]
    while draft.points > MAX_POINTS and min((cost for cost, _ in steps), default=np.inf) < np.inf:
        best = int(np.argmin([cost for cost, _ in steps]))
        group, row = rings[best]
        group[row] = steps[best][1]
        steps[best] = _cheapest(group[row], route)


def _cheapest(ring: np.ndarray, route: shapely.LineString) -> tuple[float, np.ndarray]:
    """The area added, and the ring with one corner fewer: a notch is filled, or two sides are run on to meet."""
    if len(ring) <= 3:
        return np.inf, ring
    before, after, beyond = np.roll(ring, 1), np.roll(ring, -1), np.roll(ring, -2)
    coming, side, going = ring - before, after - ring, beyond - after
    notch = _cross(coming, side) <= 0
    meet = ~notch & (_cross(side, going) > 0) & (_cross(coming, going) > 1e-9)
    tip = ring + coming * _cross(side, going) / np.where(meet, _cross(coming, going), 1)
    third = np.where(notch, before, tip)
    area = np.where(notch | meet, np.abs(_cross(side, third - ring)) / 2, np.inf)
    for row in np.argsort(area)[: np.isfinite(area).sum()]:
        if shapely.dwithin(route, _polygon(np.array([ring[row], after[row], third[row]])), _LEEWAY_M):
            continue
        thinner = ring.copy()
        if not notch[row]:
            thinner[(row + 1) % len(ring)] = tip[row]
        thinner = np.delete(thinner, row)
        if _polygon(thinner).is_valid:
            return float(area[row]), thinner
    return np.inf, ring


def _cross(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return (first.conj() * second).imag


def _ring(polygon: shapely.Polygon) -> np.ndarray:
    """Its outline, anticlockwise, without the corners that lie in line."""
    return shapely.get_coordinates(shapely.orient_polygons(polygon.simplify(0.01)).exterior)[:-1] @ np.array([1, 1j])


def _polygon(ring: np.ndarray) -> shapely.Polygon:
    return shapely.polygons(np.column_stack([ring.real, ring.imag]))
