import numpy as np
import pytest
from PIL import Image

from airswarm import InputError
from airswarm.learning.vision.photos import load_photo, read_labels

UPRIGHT = Image.merge("RGB", [Image.linear_gradient("L").rotate(turn) for turn in (0, 90, 0)]).resize((640, 480))
TURN = Image.Transpose


def gap(path, expected=UPRIGHT):
    return np.abs(load_photo(path) - np.asarray(expected.convert("RGB").resize((128, 128)), float)).mean()


@pytest.mark.parametrize("suffix", ["jpg", "png"])
@pytest.mark.parametrize(
    ("tag", "stored"), [(2, TURN.FLIP_LEFT_RIGHT), (3, TURN.ROTATE_180), (6, TURN.ROTATE_90), (8, TURN.ROTATE_270)]
)
def test_exif_turns_a_photo_upright(tmp_path, suffix, tag, stored):
    exif = Image.Exif()
    exif[0x0112] = tag
    UPRIGHT.transpose(stored).save(tmp_path / f"a.{suffix}", exif=exif)
    assert gap(tmp_path / f"a.{suffix}") < 2


@pytest.mark.parametrize(
    ("mode", "suffix"), [("L", "jpg"), ("CMYK", "jpg"), ("RGBA", "png"), ("P", "png"), ("LA", "png")]
)
def test_every_colour_mode_reads(tmp_path, mode, suffix):
    UPRIGHT.convert(mode).save(tmp_path / f"a.{suffix}")
    assert gap(tmp_path / f"a.{suffix}", UPRIGHT.convert(mode)) < 3


def test_sixteen_bit_grey_keeps_its_tones(tmp_path):
    grey = UPRIGHT.convert("L")
    Image.fromarray(np.asarray(grey).astype(np.uint16) * 257).save(tmp_path / "a.png")
    assert gap(tmp_path / "a.png", grey) < 1


@pytest.mark.parametrize("size", [(1, 1), (3000, 20), (4000, 3000)])
def test_any_size_reads(tmp_path, size):
    UPRIGHT.resize(size).save(tmp_path / "a.jpg")
    assert gap(tmp_path / "a.jpg", UPRIGHT.resize(size)) < 4


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("file,aqi\na.jpg,40\nb.jpg,high\n", "line 3: aqi is 'high'"),
        ("file,aqi\na.jpg,-999\n", "line 2: aqi is -999"),
        ("file,aqi\n,40\nb.jpg,3\n", "line 2: file is blank"),
        ("file,smog\na.jpg,40\n", "Call it aqi or pm25"),
        ("files,aqi\na.jpg,40\n", "Did you mean 'files'"),
    ],
)
def test_a_bad_table_is_refused_with_its_line(tmp_path, text, message):
    (tmp_path / "labels.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        read_labels(tmp_path / "labels.csv", None)


def test_a_table_from_a_european_windows_spreadsheet(tmp_path):
    (tmp_path / "labels.csv").write_bytes("File;PM2.5;Day\r\nfotos\\é.jpg;12,5;1\r\n".encode("utf-8-sig"))
    table, label = read_labels(tmp_path / "labels.csv", None, group="day")
    assert (label, *table.iloc[0][["path", "label"]]) == ("pm25", tmp_path / "fotos" / "é.jpg", 12.5)


def test_a_black_frame_is_refused(tmp_path):
    Image.new("RGB", (64, 48), (3, 3, 3)).save(tmp_path / "cap.png")
    with pytest.raises(InputError, match="too dark"):
        load_photo(tmp_path / "cap.png")
