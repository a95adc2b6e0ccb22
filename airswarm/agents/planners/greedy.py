"""Fly to wherever the belief is most uncertain, whatever the distance."""

import numpy as np
import shapely

from airswarm.agents.planners.belief import believe
from airswarm.agents.planners.view import View

_APART_M = 200.0


class Greedy:
    """It has the informative planner's belief, but looks one point ahead and counts no cost."""

    def route(self, view: View) -> np.ndarray:
        belief, rng = believe(view), view.rng
        cells = belief.cells.reshape(-1, 2)
        anywhere = np.column_stack([cells, rng.uniform(view.floor_m, view.ceiling_m, len(cells))])
        in_plumes = belief.draws[:, ::4, :3].reshape(-1, 3) + np.append(view.downwind * 50, 0)
        points = np.vstack([anywhere, in_plumes])
        points = points[shapely.intersects_xy(view.airspace.free, points[:, 0], points[:, 1])]
        points = view.airspace.nearest(np.vstack([points, view.position]), view.ceiling_m)
        # A hidden source is one whose plume nobody has crossed; it would add about the background again.
        row, column = np.round(belief.to_cells(points)).astype(int).clip(0, len(belief.cells) - 1).T
        variance = belief.background**2 * belief.missed(belief.flown)[:, row, column].mean(0)
        variance *= rng.uniform(0.95, 1, len(points))
        for source, chance in enumerate(belief.weight):
            variance += chance * belief.predict(source, belief.probes(points)).var(0)
        for taken in [view.position, *(path[-1] for path in view.others.values() if len(path))]:
            variance *= 1e-9 + (np.linalg.norm(points - taken, axis=1) > min(_APART_M, 2 * belief.cell_m))
        return points[[np.argmax(variance)]]
