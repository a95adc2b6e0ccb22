"""What the readings say of each source: whether it is there, from where it was seen, and how much it gives."""

from typing import NamedTuple

import numpy as np

from airswarm.learning.mapping.least_squares import Fit
from airswarm.learning.mapping.owner import Owner
from airswarm.learning.mapping.plumes.births import plume_signal
from airswarm.learning.mapping.plumes.forward import PlumeModel
from airswarm.learning.mapping.plumes.search import Search

CLEAR_GAIN = 15.0
"""Twice the log of the factor by which a source must make the readings likelier."""
FEWEST_READINGS = 3
"""That must bear a source out. Fewer may be a passing lorry, or a fault."""
_DRAWS = 120


class Support(NamedTuple):
    """Each has a row for each source."""

    gain: np.ndarray
    """Twice the log of the Bayes factor against the best fit without it."""
    readings: np.ndarray
    """The effective number of samples that it explains."""
    balance: np.ndarray
    """The excess measured in its plume over that modelled."""
    seen_from: np.ndarray
    """(sources, 2) on the straightened axes, the nearest receptor that met a good part of its plume."""
    covariance: np.ndarray
    """(sources, 4, 4) by Laplace's approximation, of x and y on the map and the logarithms of the height and rate."""

    @property
    def sure(self) -> np.ndarray:
        return (self.gain > CLEAR_GAIN) & (self.readings >= FEWEST_READINGS)


def support_of(search: Search, fit: Fit, rng: np.random.Generator) -> Support:
    model, count = search.model, search.count(fit)
    gain = [search.best_of([model.changed(fit.vector, k)], 8).cost - fit.cost for k in range(count)]
    sums, seen_from, nearest_m = (
        np.array(part) for part in zip(*(owner_support(owner, fit.vector) for owner in search.owners), strict=True)
    )
    seen_from = seen_from[nearest_m.argmin(axis=0), np.arange(count)]
    return summed_support(model, fit, np.array(gain), sums.sum(axis=0), seen_from, rng)


def owner_support(owner: Owner, vector: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """One owner's part of the sums (4, sources), and its nearest receptor in each plume with the distance to it."""
    signal, shift = plume_signal(owner), owner.weights.shift
    plumes = signal.model.parameters(vector)
    background, excess, gains = owner.parts(vector)
    each, expected = signal.each(plumes).T * gains, background + excess
    better = (owner.residuals(expected - each)[0] ** 2 - owner.residuals(expected)[0] ** 2).clip(0)
    better = np.sqrt(better) * np.abs(owner.weights.whitener.diagonal())

    # The score of a Tweedie (3/2) likelihood, which is unbiased however patchy the plume.
    weights = each / (excess + shift) ** 1.5 * (owner.samples.stated_var == 0)
    sums = better.sum(axis=1), (better**2).sum(axis=1), weights @ (owner.samples.value - background), weights @ excess

    receptors = signal.receptors(plumes)
    at_receptors = signal.model.plumes(plumes, receptors)
    met = at_receptors > np.minimum(2 * owner.weights.model.clean_sd, 0.3 * at_receptors.max(axis=1, keepdims=True))
    apart_m = np.where(met, np.linalg.norm(receptors[:, :2] - plumes.sources[:, None, :2], axis=2), np.inf)
    seen_from = np.where(met.any(axis=1)[:, None], receptors[apart_m.argmin(axis=1), :2], plumes.sources[:, :2])
    return np.array(sums), seen_from, apart_m.min(axis=1)


def summed_support(
    model: PlumeModel, fit: Fit, gain: np.ndarray, sums: np.ndarray, seen_from: np.ndarray, rng: np.random.Generator
) -> Support:
    explained, squares, measured, modelled = sums
    balance = np.clip((measured + 1e-12) / (modelled + 1e-12), 0.5, 3)
    draws = np.array([model.placed(model.parameters(draw)) for draw in fit.draws(_DRAWS, rng)])
    covariance = np.array([np.cov(draws[:, k].T) for k in range(len(gain))])
    return Support(gain, explained**2 / (squares + 1e-30), balance, seen_from, covariance)
