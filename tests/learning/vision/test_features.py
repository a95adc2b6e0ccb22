import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from airswarm.learning.vision.features import haze_features, local_entropy_bits, relative_depth, rms_contrast, sky_mask


def test_depth_follows_the_published_colour_attenuation_prior():
    assert relative_depth(np.array([0.1, 0.6]), np.array([0.8, 0.5])) == pytest.approx([0.81152, 0.13349], abs=1e-5)


def test_a_plain_sky_blue_photo():
    # Hue 220°, saturation 0.75, value 0.784.
    maps = haze_features(np.full((90, 160, 3), (50, 100, 200), np.uint8))
    assert maps.shape == (128, 128, 6)
    assert maps[64, 64].tolist() == [50, round(255 * 0.28932 / 1.1), round(255 * 0.875), 0, 0, 255]


def test_entropy_counts_every_grey_level():
    tile = np.arange(64, dtype=np.uint8).reshape(8, 8)
    np.testing.assert_allclose(local_entropy_bits(np.tile(tile, (16, 16))), 6, atol=1e-5)
    np.testing.assert_allclose(local_entropy_bits(np.tile(tile % 2, (16, 16))), 1, atol=1e-5)


def test_contrast_is_the_windows_standard_deviation():
    grey = np.random.default_rng(0).integers(0, 256, (128, 128), np.uint8)
    assert rms_contrast(grey)[20, 30] == pytest.approx(grey[17:24, 27:34].std())


def test_the_sky_is_the_blue_at_the_top_and_not_a_white_wall():
    photo = np.full((128, 128, 3), 40, np.uint8)
    photo[:50], photo[80:100, 20:60] = (40, 90, 200), 250
    assert sky_mask(photo)[:50].all()
    assert not sky_mask(photo)[50:].any()


@given(st.integers(0, 1000), st.floats(0.1, 0.7))
def test_a_veil_raises_the_dark_channel_and_lowers_contrast_and_entropy(seed, transmission):
    scene = np.random.default_rng(seed).integers(0, 200, (128, 128, 3), np.uint8)
    veiled = (scene * transmission + 220 * (1 - transmission)).astype(np.uint8)
    dark, depth, _, contrast, entropy, _ = haze_features(veiled).mean((0, 1)) - haze_features(scene).mean((0, 1))
    assert min(dark, depth) > 0 > max(contrast, entropy)
