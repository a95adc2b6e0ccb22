import numpy as np
import pandas as pd
import pytest

from airswarm.learning.vision.album import Album
from airswarm.learning.vision.fallback import unknown_span
from airswarm.learning.vision.validation import fit_photo_model
from airswarm.progress import silent

COLUMNS, DAYS, SHOTS = 24, 12, 2


def photos_of(sites, seed):
    """Each site has its own look and its own level, which are unrelated; a day's shots are near copies."""
    rng, parts, descriptors = np.random.default_rng(seed), [], []
    for site in sites:
        own = np.random.default_rng(site)
        look, level = own.normal(size=COLUMNS), own.uniform(40, 300)
        days = np.repeat(np.arange(DAYS), SHOTS)
        descriptors.append(look + rng.normal(0, 0.4, (DAYS, COLUMNS))[days] + rng.normal(0, 0.02, (len(days), COLUMNS)))
        parts.append(
            pd.DataFrame(
                {"site": site, "group": site * DAYS + days, "label": level * rng.lognormal(0, 0.1, DAYS)[days]}
            )
        )
    table = pd.concat(parts, ignore_index=True)
    return table.assign(file=table.index), np.vstack(descriptors)


def rmse(predicted, table):
    return np.sqrt(np.mean((predicted - table["label"]) ** 2))


@pytest.mark.parametrize("lacking", [[], ["site"], ["group"], ["site", "group"]])
def test_new_sites_get_the_mean_within_an_interval_that_holds_and_known_ones_keep_their_skill(lacking):
    table, descriptors = photos_of(range(4), seed=0)
    album = Album(table.drop(columns=lacking), "aqi", None, descriptors, np.full(COLUMNS, 1 / COLUMNS), [])
    model, mean = fit_photo_model(album, "us", 0, silent).model, table["label"].mean()

    new, looks = photos_of(range(10, 30), seed=1)
    estimates = model.estimate(looks)
    assert estimates.familiarity.mean() < 0.15
    assert rmse(estimates.predicted, new) < 1.01 * rmse(mean, new)
    assert new["label"].between(estimates.lo, estimates.hi).mean() > 0.9

    known, looks = photos_of(range(4), seed=2)
    estimates = model.estimate(looks)
    assert estimates.familiarity.mean() > 0.9
    assert rmse(estimates.predicted, known) < 1.02 * rmse(model.estimate(looks, "known").predicted, known)
    assert rmse(estimates.predicted, known) < 0.6 * rmse(mean, known)
    assert (model.estimate(looks, "known").familiarity == 1).all()
    assert model.estimate(looks, "new").predicted == pytest.approx(mean)


@pytest.mark.parametrize(
    ("labels", "label", "standard", "span"),
    [
        ([60, 60], "aqi", "us", [28, 350]),
        ([20, 20], "pm25", "us", [5, 250]),
        ([400, 400], "pm25", "us", [5, 500]),
        ([450, 450], "aqi", "china-2012", [8, 500]),
    ],
)
def test_a_new_sites_interval_spans_outdoor_air_and_passes_the_labels_within_the_scale(labels, label, standard, span):
    assert unknown_span(np.array(labels), label, standard).tolist() == span
