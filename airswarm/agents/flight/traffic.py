"""Separation: every UAV in the air holds a booked timetable down to its pad, and no two bookings come close."""

import numpy as np

from airswarm.agents.flight.rules import Flight


class Traffic:
    """The bookings. A UAV that cannot book a new flight keeps its old one, so there is always a safe way home."""

    def __init__(self, separation_m: float) -> None:
        self.separation_m = separation_m
        self._legs = np.empty((0, 9))  # owner, from_s, to_s, position at time zero (3), velocity (3)

    def book(self, owner: int, flight: Flight, now_s: float) -> bool:
        """Replace the owner's booking with `flight`, unless it comes too near another's."""
        others = self._legs[(self._legs[:, 0] != owner) & (self._legs[:, 2] > now_s)]
        from_s, to_s = flight.times_s[:-1], flight.times_s[1:]
        velocity = np.diff(flight.points, axis=0) / (to_s - from_s)[:, None]
        origin = flight.points[:-1] - velocity * from_s[:, None]
        legs = np.column_stack([np.full(len(from_s), owner), from_s, to_s, origin, velocity])
        if _least_distance_m(legs, others) < self.separation_m:
            return False
        self._legs = np.vstack([others, legs])
        return True

    def cancel(self, owner: int) -> None:
        self._legs = self._legs[self._legs[:, 0] != owner]


def _least_distance_m(legs: np.ndarray, others: np.ndarray) -> float:
    """The closest approach, in continuous time, between one flight's consecutive legs and any of `others`."""
    first = np.searchsorted(legs[:, 2], others[:, 1], side="left")
    counts = np.maximum(np.searchsorted(legs[:, 1], others[:, 2], side="right") - first, 0)
    theirs = np.repeat(others, counts, axis=0)
    mine = legs[np.repeat(first - np.cumsum(counts) + counts, counts) + np.arange(counts.sum())]
    gap, closing = mine[:, 3:6] - theirs[:, 3:6], mine[:, 6:] - theirs[:, 6:]
    nearest_s = -(gap * closing).sum(1) / np.maximum((closing * closing).sum(1), 1e-12)
    nearest_s = nearest_s.clip(np.maximum(mine[:, 1], theirs[:, 1]), np.minimum(mine[:, 2], theirs[:, 2]))
    return float(np.linalg.norm(gap + closing * nearest_s[:, None], axis=1).min(initial=np.inf))
