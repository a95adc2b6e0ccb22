"""Air quality from real photos."""

from collections.abc import Iterable
from contextlib import nullcontext
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from airswarm.environment.aqi.index import standard_named
from airswarm.errors import InputError
from airswarm.learning.vision.album import Album, describe_files, photo_files, read_album
from airswarm.learning.vision.fallback import UNFAMILIAR
from airswarm.learning.vision.photo_model import PhotoModel
from airswarm.learning.vision.validation import Fitted, fit_photo_model, scores
from airswarm.learning.vision.weights import FORMAT, save_arrays
from airswarm.progress import Progress, silent
from airswarm.results.folders import result_file, result_folder, write_summary
from airswarm.results.summaries.vision import PhotoFederation, PhotoScores, VisionSummary
from airswarm.results.tables import write_csv

MODEL_FILE = "model.npz"


class Trained(NamedTuple):
    model: PhotoModel
    validation: pd.DataFrame
    """A row a photo: file, group, fold, its label, and the estimate and familiarity by a model blind to its fold."""
    summary: VisionSummary


def vision_train(
    labels: str | Path,
    group: str | None = None,
    *,
    federate: str | None = None,
    site: str | None = None,
    label: str | None = None,
    standard: str = "us",
    seed: int = 0,
    out: str | Path | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
) -> Trained:
    """Learn from a table with `file` and `aqi` or `pm25`, whose paths start at the table's folder.

    Validation holds out whole values of the column `group`. Each value of the column `federate` is an owner whose
    photos stay apart. The column `site`, by default one called site or the like, helps the model to notice a new place.
    With `out`, that folder gets the model, `validation.csv` and `report.html`.
    """
    standard_named(standard)
    with nullcontext() if out is None else result_folder(out, overwrite, kind="vision", inputs=[labels]) as folder:
        album = read_album(Path(labels), label, group, federate, site, progress)
        fitted = fit_photo_model(album, standard, seed, progress)
        validation = album.table.filter(["file", "group"]).assign(
            fold=fitted.folds,
            **{album.label: album.table["label"].astype(float)},
            predicted=fitted.validation.predicted.round(1),
            familiarity=fitted.validation.familiarity.round(2),
        )
        trained = Trained(fitted.model, validation.reset_index(drop=True), _summary(album, fitted, group, federate))
        if folder is not None:
            _write(trained, list(album.table["path"]), folder)
    return trained


def vision_predict(
    model: str | Path | Trained | PhotoModel,
    photos: str | Path | Iterable[str | Path],
    *,
    site: str | None = None,
    out: str | Path | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
) -> pd.DataFrame:
    """A row for each photo, in order: file, aqi, category, the 90% interval, familiarity, and `problem` if needed.

    A photo unlike those of training has a familiarity near 0, and gets the mean label within a wide interval.
    `site`, "known" or "new", says for all the photos what the model would otherwise judge for each.
    `model` is a folder from `vision_train`, or its result. A folder among the `photos` stands for those under it.
    """
    if site not in (None, "known", "new"):
        raise InputError(f"--site is known or new, not '{site}'. Leave it out to have each photo judged.")
    saved = None
    if isinstance(model, Trained):
        model = model.model
    elif not isinstance(model, PhotoModel):
        saved = Path(model) if Path(model).is_file() else Path(model) / MODEL_FILE
        model = PhotoModel.load(saved)
    if site == "new" and model.fallback is None:
        raise InputError("this model was saved with no interval for a new site. Train it again.")
    files = photo_files(photos)
    with nullcontext() if out is None else result_file(out, overwrite, inputs=[saved, *files]) as draft:
        descriptors, _, problems = describe_files([Path(file) for file in files], model.network, progress)
        table = model.table(model.estimate(descriptors, site))
        table = table.set_axis(np.flatnonzero(problems == "")).reindex(range(len(files)))
        table.insert(0, "file", files)
        if any(problems):
            table["problem"] = problems
        if draft is not None:
            write_csv(table, draft)
    return table


def vision_pretrain(
    out: str | Path, cities: int, epochs: int, *, overwrite: bool = False, progress: Progress = silent
) -> None:
    """Train Dense-MobileNet on rendered cities, and write its weights."""
    from airswarm.simulator.pretraining import pretrain

    with result_file(out, overwrite) as draft:
        save_arrays(draft, network=pretrain(cities, epochs, progress))


def _summary(album: Album, fitted: Fitted, group: str | None, federate: str | None) -> VisionSummary:
    def scored(predicted: np.ndarray) -> PhotoScores:
        return PhotoScores.of(scores(fitted.model, predicted, album.table["label"].to_numpy(float)))

    owners, federation = fitted.owners, None
    if federate:
        federation = PhotoFederation(by=federate, owners=len(owners.rows), rounds=owners.rounds, bytes=owners.bytes)
    return VisionSummary(
        kind="vision",
        label=album.label,
        standard=fitted.model.standard,
        photos=len(album.table),
        group=group,
        sites=int(album.sites.max()) + 1,
        validation=scored(fitted.validation.predicted),
        random_split=scored(fitted.random_split.predicted),
        mean_baseline=scored(fitted.mean_baseline),
        unfamiliar=float(np.mean(fitted.validation.familiarity < UNFAMILIAR)),
        federation=federation,
        skipped=album.skipped,
    )


def _write(trained: Trained, paths: list[Path], folder: Path) -> None:
    from airswarm.viz.vision_report import vision_page

    trained.model.save(folder / MODEL_FILE)
    write_csv(trained.validation, folder / "validation.csv")
    write_summary(folder, FORMAT, trained.summary)
    (folder / "report.html").write_text(vision_page(trained.summary, trained.validation, paths), encoding="utf-8")
