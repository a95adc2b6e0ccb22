"""Air quality from real photos."""

from collections.abc import Iterable
from contextlib import nullcontext
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from airswarm.environment.aqi import category_of
from airswarm.environment.aqi.index import standard_named
from airswarm.errors import InputError
from airswarm.learning.accuracy import root_mean_square
from airswarm.learning.vision.owners import Owners
from airswarm.learning.vision.photo_model import PhotoModel, cross_validate, deal_folds, describe_files, error_range
from airswarm.learning.vision.photos import SUFFIXES, read_labels
from airswarm.learning.vision.regression import fit_regression
from airswarm.learning.vision.weights import FORMAT, get_weights, pretrained, save_arrays
from airswarm.progress import Progress, silent
from airswarm.results.folders import result_file, result_folder, write_summary
from airswarm.results.tables import write_csv
from airswarm.streams import stream

FEWEST_PHOTOS = 10
MODEL_FILE = "model.npz"


class Trained(NamedTuple):
    model: PhotoModel
    validation: pd.DataFrame
    """A row a photo: file, group, fold, its label, and what a model blind to its fold predicted."""
    summary: dict[str, Any]


def vision_train(
    labels: str | Path,
    group: str | None = None,
    *,
    federate: str | None = None,
    label: str | None = None,
    standard: str = "us",
    seed: int = 0,
    out: str | Path | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
) -> Trained:
    """Learn from a table with `file` and `aqi` or `pm25`, whose paths start at the table's folder.

    Validation holds out whole values of the column `group`. Each value of the column `federate` is an owner whose
    photos stay apart. With `out`, that folder gets the model, `validation.csv` and `report.html`.
    """
    standard_named(standard)
    with nullcontext() if out is None else result_folder(out, overwrite) as folder:
        table, label = read_labels(Path(labels), label, group=group, owner=federate)
        skipped = [f"{name} (line {line}): no {label}" for line, name in table["file"][table["label"].isna()].items()]
        table = table.dropna(subset="label")
        _check_enough(table, labels, group, federate)
        network = get_weights(pretrained())
        described = describe_files(list(table["path"]), network, progress)
        for (line, name), problem in zip(table["file"].items(), described.problems, strict=True):
            skipped += [f"{name} (line {line}): {problem}"] * bool(problem)
        table = table[described.problems == ""]
        _check_enough(table, labels, group, federate)

        values = table["label"].to_numpy(float)
        owner = pd.factorize(table["owner"])[0] if federate else np.zeros(len(table))
        shuffled = deal_folds(table["file"].to_numpy(), stream(seed, "random folds"))
        folds = deal_folds(table["group"].to_numpy(), stream(seed, "folds")) if group else shuffled
        predicted = cross_validate(described, values, folds, owner, progress)
        # Federated and pooled fits agree, so the split that is only there for comparison takes the quicker.
        flattered = cross_validate(described, values, shuffled, 0 * owner, progress) if group else predicted
        owners = Owners(owner)
        regression = fit_regression(described.descriptors, described.shares, values, owners)
        model = PhotoModel(label, standard, network, regression, error_range(predicted, values))

        unaided = np.array([values[folds != fold].mean() for fold in range(folds.max() + 1)])[folds]
        summary = {
            "kind": "vision",
            "label": label,
            "standard": standard,
            "photos": len(table),
            "group": group,
            "validation": _scores(model, predicted, values),
            "random_split": _scores(model, flattered, values),
            "mean_baseline": _scores(model, unaided, values),
            "federation": federate
            and {"by": federate, "owners": len(owners.rows), "rounds": owners.rounds, "bytes": owners.bytes},
            "skipped": skipped,
        }
        validation = table.filter(["file", "group"]).assign(fold=folds, **{label: values}, predicted=predicted.round(1))
        trained = Trained(model, validation.reset_index(drop=True), summary)
        if folder is not None:
            _write(trained, list(table["path"]), folder)
    return trained


def vision_predict(
    model: str | Path | Trained | PhotoModel,
    photos: str | Path | Iterable[str | Path],
    *,
    out: str | Path | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
) -> pd.DataFrame:
    """A row for each photo, in order: file, aqi, category, the 90% interval, and `problem` if any is unreadable.

    `model` is a folder from `vision_train`, or its result. A folder among the `photos` stands for those under it.
    """
    if isinstance(model, Trained):
        model = model.model
    elif not isinstance(model, PhotoModel):
        model = PhotoModel.load(Path(model) if Path(model).is_file() else Path(model) / MODEL_FILE)
    files = [file for given in ([photos] if isinstance(photos, str | Path) else photos) for file in _files(given)]
    if not files:
        raise InputError("no photos were given. Name JPEG or PNG files, or a folder of them.")
    with nullcontext() if out is None else result_file(out, overwrite) as draft:
        descriptors, _, problems = describe_files([Path(file) for file in files], model.network, progress)
        table = model.table(model.regression.predict(descriptors))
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


def _files(given: str | Path) -> list[str]:
    if not Path(given).is_dir():
        return [str(given)]
    found = [path for path in Path(given).rglob("*") if path.suffix.lower() in SUFFIXES and path.name[0] != "."]
    if not found:
        raise InputError(f"{given} holds no JPEG or PNG files. Name the photos, or their folder.")
    return sorted(map(str, found))


def _check_enough(table: pd.DataFrame, labels: str | Path, group: str | None, federate: str | None) -> None:
    if len(table) < FEWEST_PHOTOS:
        raise InputError(f"{labels} has {len(table)} readable photos with a label. Give {FEWEST_PHOTOS} or more.")
    for key, name, job in (("group", group, "hold out"), ("owner", federate, "federate with")):
        if name and table[key].nunique() < 2:
            raise InputError(
                f"{labels}: every photo has the same {name}, so there is nothing to {job}. Choose another."
            )


def _scores(model: PhotoModel, predicted: np.ndarray, labels: np.ndarray) -> dict[str, float]:
    classes = [category_of(model.index(values), model.standard) for values in (predicted, labels)]
    return {
        "rmse": root_mean_square(predicted - labels),
        "mae": float(np.abs(predicted - labels).mean()),
        "category_accuracy": float(np.mean(classes[0] == classes[1])),
    }


def _write(trained: Trained, paths: list[Path], folder: Path) -> None:
    from airswarm.viz.vision_report import vision_page

    trained.model.save(folder / MODEL_FILE)
    write_csv(trained.validation, folder / "validation.csv")
    write_summary(folder, FORMAT, trained.summary)
    (folder / "report.html").write_text(vision_page(trained.summary, trained.validation, paths), encoding="utf-8")
