import numpy as np
import pandas as pd
import pytest
from PIL import Image

import airswarm
from airswarm import InputError
from airswarm.environment.aqi import aqi_index
from airswarm.simulator.photo_sets import photograph_city


@pytest.fixture(scope="module")
def album(tmp_path_factory):
    """Rendered photos of eight cities, a damaged one and one without a label."""
    folder, rows = tmp_path_factory.mktemp("album"), []
    for city in range(9100, 9108):
        for shot, (photo, pm25, *_) in zip(range(8), photograph_city(city), strict=False):
            Image.fromarray(photo).save(folder / f"{city}-{shot}.jpg")
            rows.append((f"{city}-{shot}.jpg", pm25, city, f"<agency {city % 3}>"))
    (folder / "cut<b>.jpg").write_bytes((folder / "9100-0.jpg").read_bytes()[:900])
    rows += [("cut<b>.jpg", 50, 9100, "x"), ("9100-1.jpg", None, 9100, "x")]
    pd.DataFrame(rows, columns=["file", "pm25", "city", "agency"]).to_csv(folder / "labels.csv", index=False)
    return folder


@pytest.fixture(scope="module")
def trained(album):
    return airswarm.vision_train(album / "labels.csv", "city", out=album / "model")


def test_validation_holds_out_whole_groups_and_beats_the_mean(trained):
    assert trained.validation.groupby("group")["fold"].nunique().max() == 1
    assert trained.summary["validation"]["rmse"] < 0.8 * trained.summary["mean_baseline"]["rmse"]


def test_unusable_rows_are_named_and_stay_text_in_the_page(album, trained):
    no_label, damaged = trained.summary["skipped"]
    assert no_label == "9100-1.jpg (line 67): no pm25"
    assert damaged.startswith("cut<b>.jpg (line 66): it is damaged")
    assert "cut&lt;b&gt;.jpg" in (album / "model" / "report.html").read_text(encoding="utf-8")


def test_federating_changes_the_bytes_and_not_the_answer(album, trained):
    federated = airswarm.vision_train(album / "labels.csv", "city", federate="agency")
    assert federated.summary["federation"]["owners"] == 3
    np.testing.assert_allclose(federated.validation["predicted"], trained.validation["predicted"], atol=0.5)


def test_the_command_predicts_as_the_model_in_memory_and_names_what_it_cannot_read(album, trained, cli, tmp_path):
    photos = [album / "9101-0.jpg", album / "nowhere.png", album / "labels.csv", album / "9102-0.jpg"]
    done = cli("vision", "predict", album / "model", *photos, "--out", "aqi.csv")
    assert done.returncode == 0
    assert "nowhere.png: No such file" in done.stderr
    assert "labels.csv: it is not a JPEG or PNG" in done.stderr
    table = pd.read_csv(tmp_path / "aqi.csv")
    assert list(table["file"]) == list(map(str, photos))
    np.testing.assert_array_equal(table["pm25"], airswarm.vision_predict(trained, photos)["pm25"])
    np.testing.assert_array_equal(table["aqi"], aqi_index({"pm25": table["pm25"]}, "us"))
    assert (table["aqi_lo"] < table["aqi_hi"]).tolist() == [True, False, False, True]


def test_a_picture_unlike_any_in_training_gets_the_mean_label(trained, tmp_path):
    Image.fromarray(np.random.default_rng(0).integers(0, 256, (64, 64, 3), np.uint8)).save(tmp_path / "noise.png")
    row = airswarm.vision_predict(trained, tmp_path / "noise.png").iloc[0]
    assert row["familiarity"] == 0
    assert row["pm25"] == pytest.approx(trained.validation["pm25"].mean(), abs=0.1)
    assert row["pm25_lo"] <= 5 and row["pm25_hi"] >= 250


def test_a_model_saved_without_a_fallback_predicts_as_it_did(album, trained, tmp_path):
    released = ["format", "centre", "rates", "weights", "mean", "label", "standard", "network", "error_range"]
    with np.load(album / "model" / "model.npz") as arrays:
        np.savez(tmp_path / "model.npz", **{name: arrays[name] for name in released})
    table, plain = (
        airswarm.vision_predict(model, album / "9101-0.jpg", site=site)
        for model, site in ((tmp_path, None), (trained, "known"))
    )
    pd.testing.assert_frame_equal(table, plain.assign(familiarity=np.nan))


@pytest.mark.parametrize(
    ("change", "message"),
    [({"format": 99}, "model format 99"), ({"weights": np.array([print], object)}, "not a whole model")],
)
def test_a_newer_or_pickled_model_is_refused(album, trained, tmp_path, change, message):
    np.savez(tmp_path / "model.npz", **{**np.load(album / "model" / "model.npz"), **change})
    with pytest.raises(InputError, match=message):
        airswarm.vision_predict(tmp_path, album / "9101-0.jpg")


def test_no_readable_photo_is_an_error_that_leaves_no_file(trained, tmp_path):
    with pytest.raises(InputError, match=r"cannot read .*nowhere\.jpg"):
        airswarm.vision_predict(trained, tmp_path / "nowhere.jpg", out=tmp_path / "aqi.csv")
    assert not any(tmp_path.iterdir())


def test_pretraining_writes_weights_of_the_shipped_shape(tmp_path):
    from airswarm.api.vision import vision_pretrain
    from airswarm.learning.vision.weights import SHIPPED, load_arrays

    vision_pretrain(tmp_path / "weights.npz", cities=1, epochs=1)
    assert load_arrays(tmp_path / "weights.npz")["network"].shape == load_arrays(SHIPPED)["network"].shape


def test_real_photos_of_unseen_days_beat_extra_trees(data):
    summary = airswarm.vision_train(data / "photos" / "labels.csv", "fold").summary
    assert summary["sites"] == 8
    assert summary["random_split"]["rmse"] < summary["validation"]["rmse"] < 77.1
