"""What the model for real photos reads: Dense-MobileNet's embedding, with plain statistics beside it."""

import cv2
import numpy as np

from airswarm.learning.vision.features import haze_features
from airswarm.learning.vision.networks import BANDS, HazeNet
from airswarm.learning.vision.training import apply

_QUANTILES = np.array([0.02, 0.1, 0.3, 0.5, 0.7, 0.9, 0.98])
_TONES = 8
_TINT_NOISE = 0.3  # CIELAB units, added under the logarithm: less spread than this is rounding


def describe(photos: np.ndarray, network: HazeNet) -> tuple[np.ndarray, np.ndarray]:
    """Descriptors (n, d) of (n, 128, 128, 3) photos, and each column's share (d,): every block counts alike."""
    maps = np.stack([haze_features(photo) for photo in photos])
    colours = np.stack([_lab(photo) for photo in photos])
    coarse = maps[:, ::2, ::2].astype(np.float32)
    blocks = [_bands(coarse), _bands(colours), _quantiles(coarse), _quantiles(colours), _tones(colours)]
    blocks.append(apply(network.embed, maps))
    shares = np.concatenate([np.full(block.shape[1], 1 / block.shape[1] / len(blocks)) for block in blocks])
    return np.hstack(blocks), shares


def _lab(photo: np.ndarray) -> np.ndarray:
    half = cv2.resize(photo, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return cv2.cvtColor(half.astype(np.float32) / 255, cv2.COLOR_RGB2Lab)


def _channels(images: np.ndarray) -> np.ndarray:
    """(n, channels, pixels), row by row."""
    return np.ascontiguousarray(images.reshape(len(images), -1, images.shape[-1]).swapaxes(1, 2))


def _bands(images: np.ndarray) -> np.ndarray:
    """Mean and spread of each channel in each horizontal band."""
    bands = _channels(images).reshape(len(images), images.shape[-1] * BANDS, -1)
    return np.hstack([bands.mean(axis=2), bands.std(axis=2)])


def _quantiles(images: np.ndarray) -> np.ndarray:
    ranked = np.sort(_channels(images))
    return ranked[..., (_QUANTILES * ranked.shape[-1]).astype(int)].reshape(len(images), -1)


def _tones(colours: np.ndarray) -> np.ndarray:
    """Tint and its spread from the shadows up to the highlights, wherever in the picture they are."""
    channels = _channels(colours)
    order = np.argsort(channels[:, :1], kind="stable")
    tints = np.take_along_axis(channels[:, 1:], order, axis=2).reshape(len(colours), 2 * _TONES, -1)
    return np.hstack([tints.mean(axis=2), np.log(_TINT_NOISE + tints.std(axis=2))])
