"""Training the model for real photos, with the cross-validation that calibrates its intervals and its fallback."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from airswarm.environment.aqi import category_of
from airswarm.learning.accuracy import root_mean_square
from airswarm.learning.vision.album import Album
from airswarm.learning.vision.fallback import SHARES, Estimates, Fallback, unknown_span
from airswarm.learning.vision.owners import Owners
from airswarm.learning.vision.photo_model import PhotoModel, with_interval
from airswarm.learning.vision.regression import fit_regression
from airswarm.progress import Progress
from airswarm.streams import stream

FOLDS = 5
NEW_DAYS_ONE_SITE, NEW_DAYS_SEVERAL = (0.75, 0.95, 0.9, 0.97), (0.37, 0.58, 0.47, 0.69)
"""The fallback's thresholds on new days of real photos, without and with sites to tell apart. They cap those from
validation: where sites are plainly distinct, or held-out photos near copies, even the least recognised are known."""
CONFIDENCE = 0.95


class HeldOut(NamedTuple):
    """For each photo (n,), from a model that saw nothing of its fold."""

    folds: np.ndarray
    predicted: np.ndarray
    """By the regression alone."""
    recognition: np.ndarray
    mean: np.ndarray
    """Of the labels that it did see."""


class Fitted(NamedTuple):
    model: PhotoModel
    owners: Owners
    folds: np.ndarray
    validation: Estimates
    """With whole groups held out, if there are groups."""
    random_split: Estimates
    mean_baseline: np.ndarray


def fit_photo_model(album: Album, standard: str, seed: int, progress: Progress) -> Fitted:
    """Cross-validate, calibrate on the held-out errors and recognition, and fit to all the photos."""
    table = album.table
    labels = table["label"].to_numpy(float)
    owner = pd.factorize(table["owner"])[0] if "owner" in table else np.zeros(len(table))
    shuffled = deal_folds(table["file"].to_numpy(), stream(seed, "random folds"))
    # Federated and pooled fits agree, so a split that is not the one reported takes the quicker.
    grouped = random = cross_validate(album, shuffled, 0 * owner if "group" in table else owner, progress)
    trusted = random
    if "group" in table:
        groups = table["group"].to_numpy()
        grouped = cross_validate(album, deal_folds(groups, stream(seed, "folds")), owner, progress)
        if beats_the_mean(grouped, labels, groups):  # so photos as strange as a new group's can be trusted
            trusted = grouped
    usual = NEW_DAYS_SEVERAL if album.sites.any() else NEW_DAYS_ONE_SITE
    thresholds = np.minimum(np.quantile(trusted.recognition, SHARES), usual)
    fallback = Fallback(thresholds, unknown_span(labels, album.label, standard))
    errors = error_range(grouped.predicted, labels)

    owners = Owners(owner)
    regression = fit_regression(album.descriptors, album.shares, labels, album.sites, owners)
    model = PhotoModel(album.label, standard, album.network, regression, errors, fallback)
    validation, flattered = (
        fallback.applied(with_interval(held.predicted, held.mean, errors), held.recognition, held.mean)
        for held in (grouped, random)
    )
    return Fitted(model, owners, grouped.folds, validation, flattered, grouped.mean)


def deal_folds(groups: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """(n,) up to `FOLDS` folds that keep each group whole."""
    group, names = pd.factorize(groups, sort=True)
    return (rng.permutation(len(names)) % FOLDS)[group]


def cross_validate(album: Album, folds: np.ndarray, owner: np.ndarray, progress: Progress) -> HeldOut:
    descriptors, labels = album.descriptors, album.table["label"].to_numpy(float)
    held = HeldOut(folds, *np.empty((3, len(labels))))
    for fold in np.unique(folds):
        progress("Validating", fold / (folds.max() + 1))
        seen = folds != fold
        model = fit_regression(descriptors[seen], album.shares, labels[seen], album.sites[seen], Owners(owner[seen]))
        held.predicted[~seen], held.recognition[~seen] = model.predict(descriptors[~seen])
        held.mean[~seen] = model.mean
    return held


def beats_the_mean(held: HeldOut, labels: np.ndarray, groups: np.ndarray) -> bool:
    """A one-sided paired t-test, over groups, that the regression's RMSE is below that of the mean label."""
    errors = pd.DataFrame({"mean": held.mean - labels, "regression": held.predicted - labels})
    rmse = np.sqrt(errors.pow(2).groupby(groups).mean())
    gains = rmse["mean"] - rmse["regression"]
    return bool(gains.mean() > stdtrit(len(gains) - 1, CONFIDENCE) * gains.sem())


def error_range(predicted: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """(2,) the 5% and 95% points of held-out errors, as shares of the prediction plus the mean label."""
    return np.quantile((labels - predicted) / np.maximum(predicted + labels.mean(), 1e-9), [0.05, 0.95])


def scores(model: PhotoModel, predicted: np.ndarray, labels: np.ndarray) -> dict[str, float]:
    classes = [category_of(model.index(values), model.standard) for values in (predicted, labels)]
    return {
        "rmse": root_mean_square(predicted - labels),
        "mae": float(np.abs(predicted - labels).mean()),
        "category_accuracy": float(np.mean(classes[0] == classes[1])),
    }
