"""Planners that need no belief about the air."""

import numpy as np

from airswarm.agents.planners.view import View


class RandomWalk:
    """Flies to one random point after another."""

    blind = True

    def route(self, view: View) -> np.ndarray:
        return view.rng.uniform([*-view.area.half_m, view.floor_m], [*view.area.half_m, view.ceiling_m], (1, 3))
