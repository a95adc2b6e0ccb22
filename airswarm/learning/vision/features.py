"""The six haze maps that the networks read instead of the photo."""

import cv2
import numpy as np

SIDE = 128
FEATURES = ("dark channel", "depth", "blue and saturation", "RMS contrast", "entropy", "sky smoothness")
FEATURE_MACS = 100 * SIDE**2
"""Roughly the operations that the six maps take."""

_WINDOW = (7, 7)
_PATCH = np.ones(_WINDOW, np.uint8)
_TILE = 8
_TILE_OF_PIXEL = np.add.outer(np.arange(SIDE) // _TILE * (SIDE // _TILE), np.arange(SIDE) // _TILE)
_SKY_BLUE_DEG = 220
_DEPTH_PRIOR = (0.121779, 0.959710, -0.780245)  # θ₀, θ₁, θ₂
_DEEPEST = 1.1  # just over the prior's depth for white, θ₀ + θ₁
_MOST_CONTRAST = 127.5  # grey levels: half of a window black, and half white
_SMOOTH_GRADIENT = 2  # grey levels a pixel, at which the sky's smoothness is a half


def haze_features(photo: np.ndarray) -> np.ndarray:
    """(128, 128, 6) uint8 maps in the order of `FEATURES`, from a (height, width, 3) uint8 RGB photo."""
    photo = cv2.resize(photo, (SIDE, SIDE), interpolation=cv2.INTER_AREA)
    colour = photo.astype(np.float32) / 255
    hue_deg, saturation, value = cv2.split(cv2.cvtColor(colour, cv2.COLOR_RGB2HSV))
    grey = cv2.cvtColor(photo, cv2.COLOR_RGB2GRAY)
    maps = [
        cv2.erode(value * (1 - saturation), _PATCH),  # the least of R, G and B (He, Sun and Tang 2009)
        cv2.erode(relative_depth(saturation, value), _PATCH) / _DEEPEST,
        0.5 + 0.5 * saturation * np.cos(np.radians(hue_deg - _SKY_BLUE_DEG)),
        # Haze multiplies contrast by the transmission, so its logarithm is linear in optical depth.
        np.log1p(rms_contrast(grey)) / np.log1p(_MOST_CONTRAST),
        local_entropy_bits(grey) / np.log2(_TILE**2),
        sky_mask(photo) / (1 + cv2.blur(_gradient(grey), _WINDOW) / _SMOOTH_GRADIENT),
    ]
    return np.rint(np.clip(cv2.merge([layer.astype(np.float32) for layer in maps]), 0, 1) * 255).astype(np.uint8)


def relative_depth(saturation: np.ndarray, value: np.ndarray) -> np.ndarray:
    """The colour attenuation prior of Zhu, Mai and Shao (2015), d = θ₀ + θ₁v + θ₂s: haze is bright and pale."""
    return _DEPTH_PRIOR[0] + _DEPTH_PRIOR[1] * value + _DEPTH_PRIOR[2] * saturation


def rms_contrast(grey: np.ndarray) -> np.ndarray:
    """The standard deviation of grey levels around each pixel."""
    mean = cv2.boxFilter(grey, cv2.CV_64F, _WINDOW)
    return np.sqrt(np.maximum(cv2.sqrBoxFilter(grey, cv2.CV_64F, _WINDOW) - mean**2, 0))


def local_entropy_bits(grey: np.ndarray) -> np.ndarray:
    """Entropy of all 256 grey levels in 8×8 tiles, interpolated back to (128, 128)."""
    bins = _TILE_OF_PIXEL * 256 + grey
    surprise = np.log2(_TILE**2 / np.bincount(bins.ravel())[bins].astype(np.float32))
    tiles = cv2.resize(surprise, (SIDE // _TILE,) * 2, interpolation=cv2.INTER_AREA)
    return cv2.resize(tiles, (SIDE, SIDE), interpolation=cv2.INTER_LINEAR)


def sky_mask(photo: np.ndarray) -> np.ndarray:
    """True where blue is above Otsu's threshold and joined to the top edge. In grey, a clear sky would be dark."""
    _, bright = cv2.threshold(cv2.extractChannel(photo, 2), 0, 1, cv2.THRESH_BINARY | cv2.THRESH_OTSU)
    count, regions = cv2.connectedComponents(bright, connectivity=4)
    is_sky = np.zeros(count, bool)
    is_sky[regions[0].astype(int)] = True
    is_sky[0] = False
    return is_sky[regions.astype(int)]


def _gradient(grey: np.ndarray) -> np.ndarray:
    """Grey levels per pixel."""
    return cv2.magnitude(cv2.Sobel(grey, cv2.CV_32F, 1, 0), cv2.Sobel(grey, cv2.CV_32F, 0, 1)) / 8


def feature_strip(photo: np.ndarray) -> np.ndarray:
    """(128, 7 × 128, 3) uint8 RGB: the photo, then its six maps."""
    maps = np.hstack(cv2.split(haze_features(photo)))
    small = cv2.resize(photo, (SIDE, SIDE), interpolation=cv2.INTER_AREA)
    return np.hstack([small, cv2.cvtColor(maps, cv2.COLOR_GRAY2RGB)])
