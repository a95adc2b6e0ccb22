"""The covariance of what a survey's background and plumes leave unexplained."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from airswarm.learning.mapping.covariance import Covariance, unresolved_var
from airswarm.learning.mapping.likelihood import TAILS, Neighbourhoods, fit_covariance
from airswarm.learning.mapping.samples import CAMERA, Samples

(PATCH_SD, PATCH_M, PATCH_ASPECT, PATCH_UP_M, PATCH_S, STREET_SD, STREET_M, NOISE_SD, NOISE_SHARE) = range(9)
(PLUME_NOISE, GUST_SHARE, GUST_M, GUST_S) = range(9, 13)
(PLUME_SHARE, PLUME_ALONG_M, PLUME_ACROSS_M, PLUME_UP_M, PLUME_S) = range(13, 18)
TERMS = 4
_STREET_UP_M = 20.0
_LASTING_S = 20_000.0
# A Gaussian blur stands in for the mean over a cell, a line of sight or merged readings. Where that is wider than a
# plume's peak, it errs by this share of the plume.
_SWEPT_SHARE, _PEAK_M = 0.5, 40.0


@dataclass(frozen=True, eq=False)
class Leftover:
    """Patches in the background, small ones near the ground, and in proportion to the plumes, gusts and lasting errors.

    A real plume flickers, and a slow sensor draws each flicker out. Without the gusts, one may pass for a source.
    """

    prior: np.ndarray
    """(parameters, 2) medians, and standard deviations of the logs."""
    parameters: np.ndarray

    @classmethod
    def usual(cls, typical: float, size_m: float) -> Self:
        patches = [0.12 * typical, 1], [size_m / 6, 0.8], [1, 0.4], [200, 0.6], [4000, 1.5]
        street, noise = ([0.05 * typical, 1], [size_m / 30, 0.4]), ([0.06 * typical, 1], [0.06, 0.7])
        gusts = [0.06, 0.8], [0.05, 0.8], [50, 0.5], [40, 0.5]
        plume = [0.12, 0.4], [size_m / 12, 0.5], [size_m / 35, 0.5], [60, 0.5], [1000, 1.5]
        prior = np.array([*patches, *street, *noise, *gusts, *plume])
        return cls(prior, prior[:, 0].copy())

    @property
    def ranges(self) -> np.ndarray:
        patch_m, aspect, up_m, patch_s, street_m = self.parameters[
            [PATCH_M, PATCH_ASPECT, PATCH_UP_M, PATCH_S, STREET_M]
        ]
        street = [street_m, street_m, 2 * _STREET_UP_M, _LASTING_S]
        gusts = self.parameters[[GUST_M, GUST_M, GUST_M, GUST_S]]
        return np.array(
            [[patch_m * aspect, patch_m / aspect, up_m, patch_s], street, gusts, self.parameters[PLUME_ALONG_M:]]
        )

    def amplitudes(self, height_m: np.ndarray, plume: np.ndarray) -> np.ndarray:
        """(TERMS, n)"""
        patch_sd, street_sd, *shares = self.parameters[[PATCH_SD, STREET_SD, GUST_SHARE, PLUME_SHARE]]
        return np.array(
            [np.full(len(plume), patch_sd), street_sd * np.exp(-height_m / _STREET_UP_M), *np.outer(shares, plume)]
        )

    def noise_sd(self, level: np.ndarray) -> np.ndarray:
        """Of one reading by a typical sensor in a concentration of `level`."""
        return self.parameters[NOISE_SD] + self.parameters[NOISE_SHARE] * level.clip(0)

    def among(self, samples: Samples, blur: np.ndarray, plume: np.ndarray, level: np.ndarray) -> Covariance:
        ranges, amplitudes = self.ranges, self.amplitudes(samples.where[:, 2], plume)
        noise_var = samples.noisiness * self.noise_sd(level) ** 2
        noise_var += samples.stated_var + (self.parameters[PLUME_NOISE] * plume) ** 2 / samples.count
        extent_m2 = (blur[:, 0] + blur[:, 1]) * ((samples.grade >= CAMERA) | (samples.count > 1))
        noise_var += (_SWEPT_SHARE * plume) ** 2 * extent_m2 / (extent_m2 + _PEAK_M**2)
        if samples.astray.any():
            noise_var = noise_var + samples.astray * (unresolved_var(ranges, amplitudes, blur) + plume**2)
        return Covariance(ranges, amplitudes, noise_var)


def fit_leftover(
    start: Leftover,
    samples: Samples,
    near: Neighbourhoods,
    residual: np.ndarray,
    plume: np.ndarray,
    level: np.ndarray,
    steps: int,
) -> Leftover:
    """Fit to the `residual` of a trend that stands at `level`, of which `plume` is in plumes; all are (n,)."""
    free = np.arange(len(start.parameters) if plume.any() else PLUME_NOISE)

    def with_free(parameters: np.ndarray) -> Leftover:
        return replace(start, parameters=np.concatenate([parameters, start.parameters[len(free) :]]))

    def build(parameters: np.ndarray) -> Covariance:
        return with_free(parameters).among(samples, near.blur, plume, level)

    first = start.parameters[free]
    return with_free(fit_covariance(build, start.prior[free], near, residual, start=first, steps=steps, tails=TAILS)[0])
