"""The summary of `vision train`."""

from airswarm.results.summaries.section import Section, Summary


class PhotoScores(Section):
    rmse: float
    mae: float
    category_accuracy: float


class PhotoFederation(Section):
    by: str
    """The column that names the owners."""
    owners: int
    rounds: int
    bytes: int


class VisionSummary(Summary):
    label: str
    standard: str
    photos: int
    group: str | None
    sites: int = 1
    """That the model tells apart."""
    validation: PhotoScores
    """With each `group` held out whole, or else the same as `random_split`."""
    random_split: PhotoScores
    mean_baseline: PhotoScores
    unfamiliar: float = 0.0
    """The share of the validation's estimates that are mostly the mean label, as their site was not recognised."""
    federation: PhotoFederation | None
    skipped: list[str]
