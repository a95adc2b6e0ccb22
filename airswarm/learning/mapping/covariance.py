"""The covariance behind every Gaussian process here, and its compiled loops.

It is a sum of terms, each Matérn 3/2 in space and exponential in time, with its own ranges and an amplitude that may
differ from sample to sample. A sample that is a mean over a region widens the ranges and lowers the variance as a
Gaussian blur would. That, and ranges that differ from sample to sample, take the form of Paciorek and Schervish (2006),
which keeps the matrix positive definite.
"""

from dataclasses import dataclass

import numpy as np
from numba import njit

compiled = njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
inlined = njit(cache=True, fastmath=True, error_model="numpy", inline="always")
ENDLESS = 1e12
"""A range over which nothing changes."""
_BLUR = 1.4  # a Matérn 3/2 range squared, over that of the closest Gaussian kernel


@dataclass(frozen=True, eq=False)
class Covariance:
    ranges: np.ndarray
    """(terms, 4) along the first and second axes and upwards in metres, and in seconds."""
    amplitudes: np.ndarray
    """(terms, n) standard deviations."""
    noise_var: np.ndarray
    """(n,)"""
    stretch: np.ndarray | None = None
    """(terms, n) multiples of the spatial ranges at each sample."""

    @property
    def stretches(self) -> np.ndarray:
        return np.ones_like(self.amplitudes) if self.stretch is None else self.stretch


@inlined
def decay(x: float) -> float:
    """exp(-x) for x >= 0, to 1e-8. Unlike the library's, it lets the compiler use vector instructions."""
    t = min(x, 40.0) * (-1 / 64)
    p = 1 + t * (1 + t * (1 / 2 + t * (1 / 6 + t * (1 / 24 + t * (1 / 120)))))
    p *= p
    p *= p
    p *= p
    p *= p
    p *= p
    return p * p


@inlined
def _correlation(dx: float, dy: float, dz: float, age: float, a: float, b: float, c: float, volume: float) -> float:
    """`a`, `b` and `c` are the squared ranges after blurring, and `volume` their product before it."""
    inverse = 1 / (a * b * c)
    r = np.sqrt(3 * (dx * dx * b * c + dy * dy * a * c + dz * dz * a * b) * inverse)
    return np.sqrt(volume * inverse) * (1 + r) * decay(r + age)


@compiled
def _add_row(
    point: np.ndarray,
    point_blur: np.ndarray,
    size: float,
    stretch: float,
    where: np.ndarray,
    blur: np.ndarray,
    ranges: np.ndarray,
    sizes: np.ndarray,
    stretches: np.ndarray,
    row: np.ndarray,
) -> None:
    """Add one term's covariance between a point and the columns of `where` (4, n) to `row`."""
    x, y, z, t = point[0], point[1], point[2], point[3]
    a, b, c, rate = ranges[0] ** 2, ranges[1] ** 2, ranges[2] ** 2, 1 / ranges[3]
    ax, ay, az = point_blur[0], point_blur[1], point_blur[2]
    xs, ys, zs, ts, bx, by, bz = where[0], where[1], where[2], where[3], blur[0], blur[1], blur[2]
    for j in range(len(row)):
        both, volume = (stretch * stretch + stretches[j] * stretches[j]) / 2, a * b * c * (stretch * stretches[j]) ** 3
        wide, long = a * both + _BLUR * (ax + bx[j]), b * both + _BLUR * (ay + by[j])
        tall = c * both + _BLUR * (az + bz[j])
        near = _correlation(x - xs[j], y - ys[j], z - zs[j], abs(t - ts[j]) * rate, wide, long, tall, volume)
        row[j] += size * sizes[j] * near


@compiled
def cross_covariance(
    points: np.ndarray,
    point_blur: np.ndarray,
    point_amplitudes: np.ndarray,
    point_stretches: np.ndarray,
    where: np.ndarray,
    blur: np.ndarray,
    ranges: np.ndarray,
    amplitudes: np.ndarray,
    stretches: np.ndarray,
    lower_only: bool,
) -> np.ndarray:
    """(q, n) between `points` (q, 4) and `where` (n, 4), whose blurs are (q, 3) and (n, 3) variances."""
    axes, blurs = where.T.copy(), blur.T.copy()
    matrix = np.zeros((len(points), len(where)))
    for i in range(len(points)):
        end = i + 1 if lower_only else len(where)
        row = matrix[i, :end]
        for term in range(len(ranges)):
            size, stretch = point_amplitudes[term, i], point_stretches[term, i]
            if size != 0:
                _add_row(
                    points[i],
                    point_blur[i],
                    size,
                    stretch,
                    axes,
                    blurs,
                    ranges[term],
                    amplitudes[term],
                    stretches[term],
                    row,
                )
    return matrix


@compiled
def conditionals(
    where: np.ndarray,
    blur: np.ndarray,
    ranges: np.ndarray,
    amplitudes: np.ndarray,
    stretches: np.ndarray,
    noise_var: np.ndarray,
    sets: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Regress the last sample of each row of `sets` (q, m + 1) on the others, where -1 stands for none.

    Returns the weights (q, m) and the variance that is left (q,).
    """
    count, size = sets.shape
    pairs = size * (size + 1) // 2
    weights, variance = np.zeros((count, size - 1)), np.empty(count)
    dx, dy, dz, dt = np.empty(pairs), np.empty(pairs), np.empty(pairs), np.empty(pairs)
    bx, by, bz, near = np.empty(pairs), np.empty(pairs), np.empty(pairs), np.empty(pairs)
    local, sizes, factor = np.empty((7, size)), np.empty(size), np.empty((size, size))
    spans, both, product = np.empty(size), np.empty(pairs), np.empty(pairs)
    flat = [term.min() >= ENDLESS for term in ranges]
    for row in range(count):
        members = sets[row]
        for i in range(size):
            for axis in range(4):
                local[axis, i] = where[members[i], axis]
            for axis in range(3):
                local[4 + axis, i] = _BLUR * blur[members[i], axis]
        k = 0
        for i in range(size):
            for j in range(i + 1):
                dx[k], dy[k] = local[0, i] - local[0, j], local[1, i] - local[1, j]
                dz[k], dt[k] = local[2, i] - local[2, j], abs(local[3, i] - local[3, j])
                bx[k], by[k], bz[k] = local[4, i] + local[4, j], local[5, i] + local[5, j], local[6, i] + local[6, j]
                factor[i, j] = 0
                k += 1
            factor[i, i] = noise_var[members[i]] if members[i] >= 0 else 1
        for term in range(len(ranges)):
            a, b, c, rate = ranges[term, 0] ** 2, ranges[term, 1] ** 2, ranges[term, 2] ** 2, 1 / ranges[term, 3]
            for i in range(size):
                sizes[i] = amplitudes[term, members[i]] if members[i] >= 0 else 0
            if not sizes.any():
                continue
            k = 0
            for i in range(size):
                spans[i] = stretches[term, members[i]]
                for j in range(i + 1):
                    both[k], product[k] = (spans[i] * spans[i] + spans[j] * spans[j]) / 2, spans[i] * spans[j]
                    k += 1
            for k in range(0 if flat[term] else pairs):
                wide, long, tall = a * both[k] + bx[k], b * both[k] + by[k], c * both[k] + bz[k]
                near[k] = _correlation(dx[k], dy[k], dz[k], dt[k] * rate, wide, long, tall, a * b * c * product[k] ** 3)
            k = 0
            for i in range(size):
                for j in range(i + 1):
                    factor[i, j] += sizes[i] * sizes[j] * (1.0 if flat[term] else near[k])
                    k += 1
        variance[row] = _regress_last(factor, weights[row])
    return weights, variance


@inlined
def _regress_last(matrix: np.ndarray, weights: np.ndarray) -> float:
    """Cholesky in place on the lower triangle; LAPACK's call overhead would dwarf a matrix this small."""
    size = len(matrix)
    left = 0.0
    for j in range(size):
        left = matrix[j, j]
        for k in range(j):
            left -= matrix[j, k] ** 2
        left = max(left, 1e-9 * matrix[j, j] + 1e-30)
        matrix[j, j] = 1 / np.sqrt(left)
        for i in range(j + 1, size):
            total = matrix[i, j]
            for k in range(j):
                total -= matrix[i, k] * matrix[j, k]
            matrix[i, j] = total * matrix[j, j]
    for j in range(size - 2, -1, -1):
        total = matrix[size - 1, j]
        for i in range(j + 1, size - 1):
            total -= matrix[i, j] * weights[i]
        weights[j] = total * matrix[j, j]
    return left


def unresolved_var(ranges: np.ndarray, amplitudes: np.ndarray, blur: np.ndarray) -> np.ndarray:
    """(n,) the variance of the field about its mean within each sample's blur."""
    kept = (1 + 2 * _BLUR * blur[:, :3] / ranges[:, None, :3] ** 2).prod(axis=2) ** -0.5
    return (amplitudes**2 * (1 - kept)).sum(axis=0)
