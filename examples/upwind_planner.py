"""A planner of your own. It casts across the wind like a moth, and surges upwind when it smells something."""

import numpy as np
import pandas as pd

from airswarm.agents.planners.view import View


class Moth:
    def __init__(self) -> None:
        self.side = 1
        self.cast_m = 600.0

    def route(self, view: View) -> np.ndarray:
        """The next waypoints as (x_m, y_m, height_m). The fleet keeps them safe, and brings the UAV home in time."""
        if not view.airborne:
            # Start on the downwind side, each UAV in its own part of it.
            across_m = view.area.half_m.min() * ((2 * view.rank + 1) / len(view.team.pads) - 1)
            return np.array([[*(0.7 * view.area.half_m.min() * view.downwind + across_m * view.crosswind), 50]])
        readings = view.readings[view.readings["kind"] == "uav"]
        recent = readings[readings["time"] > view.now - pd.Timedelta(seconds=60)]
        near = recent[np.hypot(recent["x_m"] - view.position[0], recent["y_m"] - view.position[1]) < 700]
        centre = view.position[:2] - 100 * view.downwind
        if len(near) and near["pm25"].max() > 2 * readings["pm25"].median():
            peak = near.loc[near["pm25"].idxmax(), ["x_m", "y_m"]].to_numpy(float)
            centre, self.cast_m = peak - 150 * view.downwind, 150.0
        else:
            self.cast_m = min(2 * self.cast_m, 900.0)
        self.side = -self.side
        return np.array([[*(centre + self.side * self.cast_m * view.crosswind), view.rng.uniform(25, 80)]])
