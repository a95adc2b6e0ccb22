"""What the sensors should read, given the sources, the air, the background and the sensors' own gains."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from airswarm.learning.mapping.baseline import Baseline
from airswarm.learning.mapping.plumes import shape
from airswarm.learning.mapping.plumes.flow import Flow, straightened
from airswarm.learning.mapping.plumes.theories import THEORIES
from airswarm.learning.mapping.sensed import Sensed

NOW = np.zeros(1)
_FIXED = 1e-9
# Groups of parameters whose prior spread is itself learnt from the readings, with the spread to start from.
SPREADS = {"bend": 0.05, "wiggle": 0.03, "device": 0.07, "tilt": 0.015, "width": 0.05}


@dataclass(frozen=True, eq=False)
class Guess:
    """One explanation of the readings."""

    shared: np.ndarray
    """The air, the wiggles, the bends, the background and the gains, in that order."""
    sources: np.ndarray
    """(k, PER_SOURCE)"""
    theory: int

    @property
    def vector(self) -> np.ndarray:
        return np.concatenate([self.shared, self.sources.ravel()])

    @property
    def kinds(self) -> np.ndarray:
        return self.sources[:, shape.KIND].round().astype(int)

    def moved(self, step: np.ndarray) -> Self:
        vector = self.vector + step
        shared, sources = np.split(vector, [len(self.shared)])
        return type(self)(shared, sources.reshape(self.sources.shape), self.theory)

    def under(self, theory: int) -> Self:
        """With another theory's usual law of spread."""
        shared, law = self.shared.copy(), slice(shape.WIDTH_MEMORY, len(shape.AIR))
        shared[law] = THEORIES[theory, law, 0]
        return replace(self, shared=shared, theory=theory)

    def with_sources(self, *sources: np.ndarray) -> Self:
        return replace(self, sources=np.vstack(sources))

    def changed(self, k: int, *sources: np.ndarray) -> Self:
        """With `sources` in place of source `k`."""
        return self.with_sources(self.sources[:k], *sources, self.sources[k + 1 :])

    def without(self, k: int) -> Self:
        return self.changed(k)


class Model:
    def __init__(self, sensed: Sensed, flow: Flow, baseline: Baseline) -> None:
        samples, self.response = sensed.samples, sensed.response
        self.samples, self.flow, self.baseline = samples, flow, baseline
        self.where, self.blur = sensed.inlets.turned(flow.angle)
        self._receptors, self._bends = flow.receptors(self.where, self.blur), flow.bends(self.where)
        self._profiles, self._exposures = baseline.profiles(self.where), baseline.exposures(samples)
        parts = len(shape.AIR), flow.wiggles.shape[1], self._bends.shape[1]
        edges = np.cumsum([0, *parts, self._profiles.shape[1], self._exposures.shape[1]])
        self.air, self.wiggle, self.bend, self.background, self.gain = map(slice, edges[:-1], edges[1:])
        self._faint = 0.003 * samples.typical

        self._shared_prior = np.vstack(
            [THEORIES[0], [0, 0.2], np.tile([0, 1], (parts[1] + parts[2] - 1, 1)), baseline.prior]
        )
        self._shared_group = np.full(edges[-1], "", "U8")
        self._shared_group[self.wiggle.start + 1 : self.wiggle.stop] = "wiggle"
        self._shared_group[self.bend] = "bend"
        self._shared_group[edges[-1] - len(baseline.devices) :] = "device"
        # A source that doubles the usual concentration over a cross-section in proportion to the area is typical.
        strength = np.log(baseline.typical * 2 * np.pi * (0.02 * flow.size_m) ** 2)
        place = np.column_stack([flow.box.mean(axis=0), 0.35 * np.ptp(flow.box, axis=0)])
        quirks = [0, 1], [0, 0.5], [0, 1], [0, 1.5]
        aloft, low, point = [np.log(50), 0.6], [np.log(shape.SUNK_M + 2), 0.1], [-3, _FIXED]
        self.source_priors = np.array(
            [
                [*place, rise, [strength, 1.2], *quirks, girth, [0, _FIXED], [kind, _FIXED]]
                for kind, (rise, girth) in enumerate(
                    [(aloft, point), (low, point), (low, [np.log(flow.size_m / 25), 0.5])]
                )
            ]
        )
        """(kinds, PER_SOURCE, 2) means and standard deviations."""
        self._source_group = np.array(["", "", "", "", "tilt", "tilt", "width", "width", "", "onset", ""])

    def prior(self, guess: Guess, spreads: dict[str, float]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The mean, standard deviation and group of each parameter of a guess."""
        count = len(guess.sources)
        mean, sd = np.vstack([self._shared_prior, *self.source_priors[guess.kinds]]).T
        mean[self.air], sd[self.air] = THEORIES[guess.theory].T
        group = np.concatenate([self._shared_group, *[self._source_group] * count])
        mean[group == "onset"] = guess.sources[:, shape.ONSET]  # it is tried by the search, and not refined
        for name, spread in spreads.items():
            sd[group == name] *= spread
        return mean, sd, group

    def blank(self, theory: int) -> Guess:
        return Guess(self._shared_prior[:, 0], np.empty((0, shape.PER_SOURCE)), 0).under(theory)

    def as_kind(self, source: np.ndarray, kind: int) -> np.ndarray:
        """A source in the same place and as strong, but as high and wide as is usual for `kind`."""
        source, own = source.copy(), [shape.RISE, shape.GIRTH, shape.KIND]
        source[own] = self.source_priors[kind, own, 0]
        return source

    def plumes(self, guess: Guess, doubt_m: float = 0) -> np.ndarray:
        """(k, n) each source's µg/m³ at the inlets, smeared by `doubt_m` over the ground and by half of it upwards."""
        air, sources, path, receptors = self._setting(guess)
        doubts = np.full((len(sources), 3), doubt_m**2) * [1, 1, 0.25]
        return shape.each_plume(air, sources, doubts, path, receptors, NOW)

    def envelope(self, guess: Guess, doubt_m: float) -> np.ndarray:
        """(n,) the size of the errors to expect of plumes whose sources may be `doubt_m` astray."""
        wide = replace(guess, sources=shape.widened(guess.sources))
        return self.response @ np.maximum(self.plumes(wide), self.plumes(wide, doubt_m)).sum(axis=0)

    def unseen_m(self, guess: Guess) -> np.ndarray:
        """(k,) from each source to the nearest inlet at which its plume is a good part of the air."""
        met = self.plumes(guess) > 0.5 * self.baseline.typical
        return np.where(met, self.distances_m(guess), np.inf).min(axis=1)

    def distances_m(self, guess: Guess) -> np.ndarray:
        """(k, n) from the sources to the inlets, over the ground."""
        x, y = self._setting(guess)[3][:2]
        return np.hypot(x - guess.sources[:, [shape.X]], y - guess.sources[:, [shape.Y]])

    def behind(self, guess: Guess, rows: np.ndarray, distances_m: np.ndarray) -> np.ndarray:
        """(rows × distances, 3) x, y and height of sources whose centre lines would pass through some inlets."""
        air, _, path, receptors = self._setting(guess)
        x, y, z, run = receptors[:4, rows, None]
        pace, runs = (z.clip(10) / 10) ** 0.2, np.arange(path.shape[1]) * shape.PATH_STEP_M
        meander = pace * (np.interp(run, runs, path[0]) - np.interp(run - distances_m / pace, runs, path[0]))
        aside = meander + distances_m * (air[shape.TURN] + air[shape.VEER] * (z - 60) / 100)
        return np.stack(np.broadcast_arrays(x - distances_m, y - aside, z), axis=-1).reshape(-1, 3)

    def gains(self, guess: Guess) -> np.ndarray:
        return np.exp(self._exposures @ guess.shared[self.gain])

    def expected(self, guess: Guess, plumes: np.ndarray) -> np.ndarray:
        return self.gains(guess) * (self._profiles @ guess.shared[self.background] + self.response @ plumes.sum(axis=0))

    def slopes(self, guess: Guess, plumes: np.ndarray) -> np.ndarray:
        """(n, parameters) the derivatives of `expected`."""
        slopes = np.zeros((len(self.samples), len(guess.shared) + guess.sources.size))
        by_source = slopes[:, len(guess.shared) :]
        if len(guess.sources):
            by_air, by_wiggle = slopes[:, self.air], slopes[:, self.wiggle]
            shape.add_slopes(
                *self._setting(guess), plumes > self._faint, self.flow.wiggles, by_air, by_wiggle, by_source
            )
            # Bending the streamlines at a receptor is the same as moving every source sideways.
            slopes[:, self.bend] = by_source[:, shape.Y :: shape.PER_SOURCE].sum(axis=1)[:, None] * self._bends
            slopes = self.response @ slopes if self.response.nnz > len(slopes) else slopes
        slopes[:, self.background] = self._profiles
        gains = self.gains(guess)
        slopes[:, self.gain] = self._exposures * (self.expected(guess, plumes) / gains)[:, None]
        slopes *= gains[:, None]
        return slopes

    def _setting(self, guess: Guess) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        receptors = straightened(self._receptors, self._bends @ guess.shared[self.bend])
        return guess.shared[self.air], guess.sources, self.flow.path(guess.shared[self.wiggle]), receptors
