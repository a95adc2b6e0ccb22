"""Layers as pixels and as finer voxels."""

import numpy as np

from airswarm.viz.layers import Layer
from airswarm.viz.scales import UNKNOWN_RGB

AXES = ("x", "y", "height")


def resample(values: np.ndarray, layer: Layer, x: np.ndarray, y: np.ndarray, z: np.ndarray) -> np.ndarray:
    """(z, y, x) linear interpolation of an array on the layer's grid, held constant past the outer voxel centres."""
    values = values.astype(np.float32)
    for axis, (centres, wanted) in enumerate([(layer.grid.z, z), (layer.grid.y, y), (layer.grid.x, x)]):
        place = np.interp(wanted, centres, np.arange(len(centres)))
        below = place.astype(int)
        share = np.expand_dims((place - below).astype(np.float32), tuple({0, 1, 2} - {axis}))
        values = values.take(below, axis) * (1 - share) + values.take(below + 1, axis, mode="clip") * share
    return values


def slice_rgb(layer: Layer, box: np.ndarray, axis: str, at_m: float, pixels: int) -> np.ndarray:
    """(rows, columns, 3) bytes of a plane, with north or the sky at the top. Unknown air is hatched grey."""
    counts = np.maximum(pixels * np.ptp(box, axis=1) / np.ptp(box[:2], axis=1).max(), pixels / 4).astype(int)
    along = [
        low + (np.arange(count) + 0.5) / count * (high - low) for (low, high), count in zip(box, counts, strict=True)
    ]
    along[AXES.index(axis)] = np.array([at_m])
    values, known = (np.squeeze(resample(array, layer, *along))[::-1] for array in (layer.values, layer.known))
    return hatched(layer.scale.rgb(values, shaded=True), known < 0.5)


def hatched(rgb: np.ndarray, unknown: np.ndarray) -> np.ndarray:
    """(rows, columns, 3) bytes, faded and striped grey where `unknown`."""
    pixels = rgb.round().astype(np.uint8)
    stripes = np.add(*np.nonzero(unknown)) // max(2, max(unknown.shape) // 160) % 3 == 0
    pixels[unknown] = np.where(stripes[:, None], UNKNOWN_RGB, 0.16 * rgb[unknown] + 0.84 * 232).round()
    return pixels
