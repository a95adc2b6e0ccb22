"""`airswarm vision`"""

import sys
from pathlib import Path
from typing import Annotated

import typer

from airswarm.cli.options import Out, Overwrite
from airswarm.cli.progress import progress_bar

app = typer.Typer()
group = typer.Typer(help="Read air quality off photos.", no_args_is_help=True)
app.add_typer(group, name="vision")

MOST_NAMED = 20


@group.command()
def train(
    labels: Annotated[Path, typer.Argument(metavar="LABELS.csv", help="Columns file, and aqi or pm25.")],
    out: Out,
    group: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Validate on whole days, flights or sites, named here.")
    ] = None,
    federate: Annotated[str | None, typer.Option(metavar="COLUMN", help="Keep each owner's photos apart.")] = None,
    site: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Where each was taken; by default site, location or the like.")
    ] = None,
    label: Annotated[str | None, typer.Option(metavar="aqi|pm25", help="Which to learn, if there are both.")] = None,
    standard: Annotated[str, typer.Option(metavar="NAME", help="us, china, china-2012, india or eu.")] = "us",
    seed: Annotated[int, typer.Option(metavar="N", help="Deals the validation folds.")] = 0,
    overwrite: Overwrite = False,
) -> None:
    """Learn from labelled photos, and test on held-out ones."""
    from airswarm.api.vision import vision_train
    from airswarm.results.summaries.vision import PhotoScores

    with progress_bar() as progress:
        summary = vision_train(
            labels,
            group,
            federate=federate,
            site=site,
            label=label,
            standard=standard,
            seed=seed,
            out=out,
            overwrite=overwrite,
            progress=progress,
        ).summary
    skipped = summary.skipped
    for line in skipped[:MOST_NAMED]:
        print(f"airswarm: left out {line}", file=sys.stderr)
    if len(skipped) > MOST_NAMED:
        print(f"airswarm: and {len(skipped) - MOST_NAMED} more, named in {out / 'summary.json'}", file=sys.stderr)

    def show(title: str, scores: PhotoScores, note: str) -> None:
        print(f"{title:<15}RMSE {scores.rmse:.1f}, right category {scores.category_accuracy:.0%} ({note})")

    print(f"{'Photos':<15}{summary.photos}, labelled with {summary.label}")
    told = summary.sites if summary.sites > 1 else "taken as one; if there are several, --site helps to notice new ones"
    print(f"{'Sites':<15}{told}")
    if group:
        show("Held out", summary.validation, f"each {group} whole")
    show(
        "Random split",
        summary.random_split,
        "flatters, as one day's photos are near copies" + ("" if group else "; use --group"),
    )
    show("Mean label", summary.mean_baseline, "no photos")
    print(f"{'Unfamiliar':<15}{summary.unfamiliar:.0%} of held-out photos, which fell back on the mean label")
    if facts := summary.federation:
        print(f"{'Federated':<15}{facts.owners} owners, {facts.rounds} rounds, {facts.bytes / 1e6:.0f} MB")
    print(f"{'Report':<15}{out / 'report.html'}")


@group.command()
def predict(
    model: Annotated[Path, typer.Argument(metavar="DIR", help="A folder from `airswarm vision train`.")],
    photos: Annotated[list[str], typer.Argument(metavar="PHOTO...", help="JPEG or PNG files, or folders of them.")],
    out: Annotated[Path, typer.Option(metavar="F.csv", help="File for the predictions.")],
    site: Annotated[
        str | None,
        typer.Option(metavar="known|new", help="Whether training saw their site; by default each is judged."),
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Estimate the AQI of each photo."""
    from airswarm.api.vision import vision_predict
    from airswarm.learning.vision.fallback import UNFAMILIAR

    with progress_bar() as progress:
        table = vision_predict(model, photos, site=site, out=out, overwrite=overwrite, progress=progress)
    unread = table["aqi"].isna()
    for row in table[unread].itertuples():
        print(f"airswarm: cannot read {row.file}: {row.problem}", file=sys.stderr)
    print(f"Estimates for {(~unread).sum()} of {len(table)} photos are in {out}")
    if table["familiarity"].isna().all():
        print("This model cannot tell a photo unlike its training set, such as one of a new site. Train it again.")
    elif unlike := (table["familiarity"] < UNFAMILIAR).sum():
        print(
            f"Unlike the training photos: {unlike}. The model cannot read those, so they fall back on the mean label, "
            "within a wide interval. Train on labelled photos from their site or, if you did, pass --site known."
        )


@group.command()
def pretrain(
    out: Annotated[Path, typer.Option(metavar="F.npz", help="File for the weights.")],
    cities: Annotated[int, typer.Option(min=1, max=4000, help="Cities to render, at 25 photos each.")] = 480,
    epochs: Annotated[int, typer.Option(min=1, max=1000, help="Passes over the photos.")] = 20,
    overwrite: Overwrite = False,
) -> None:
    """Rebuild the shipped Dense-MobileNet from rendered cities."""
    from airswarm.api.vision import vision_pretrain

    with progress_bar() as progress:
        vision_pretrain(out, cities, epochs, overwrite=overwrite, progress=progress)
    print(f"The weights are in {out}")
