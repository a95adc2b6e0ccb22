"""Planners that need no belief about the air."""

import numpy as np
from scipy.stats import qmc

from airswarm.agents.planners.view import View


class RandomWalk:
    """Flies to one random point after another."""

    blind = True

    def route(self, view: View) -> np.ndarray:
        return view.rng.uniform([*-view.area.half_m, view.floor_m], [*view.area.half_m, view.ceiling_m], (1, 3))


class Profile:
    """Vertical soundings from floor to ceiling, at sites spread evenly over the area and shared out by bearing."""

    blind = True

    def route(self, view: View) -> np.ndarray:
        if view.airborne:
            return np.empty((0, 3))
        uavs, half_m = len(view.team.pads), view.area.half_m
        column = np.array([[0, 0, view.floor_m], [0, 0, view.ceiling_m]])
        sounding_wh = view.cost_wh(column, column[::-1]).mean()
        # Halton points are evenly spread however many are taken, and each round of sorties takes new ones.
        sites = (2 * qmc.Halton(2, scramble=False).fast_forward(1 + 97 * view.sortie).random(40 * uavs) - 1) * half_m
        best = np.empty((0, 3))
        for each in range(1, 41):
            taken = sites[: each * uavs]
            sector = np.argsort(np.arctan2(*(taken - view.team.pads[:, :2].mean(0)).T)).reshape(uavs, each)[view.rank]
            tour = _nearest_first(view.pad[:2], taken[sector])
            # Up at one site and down at the next, so no height is climbed for nothing.
            waypoints = np.array(
                [[*site, z] for at, site in enumerate(tour) for z in column[:: -1 if at % 2 else 1, 2]]
            )
            path = np.vstack([view.pad, waypoints, view.pad])
            if len(best) and view.cost_wh(path[:-1], path[1:]).sum() + sounding_wh > view.energy_wh:
                break
            best = waypoints
        return best


def _nearest_first(start: np.ndarray, sites: np.ndarray) -> list[np.ndarray]:
    tour = [start]
    while len(sites):
        nearest = np.linalg.norm(sites - tour[-1], axis=1).argmin()
        tour, sites = [*tour, sites[nearest]], np.delete(sites, nearest, axis=0)
    return tour[1:]
