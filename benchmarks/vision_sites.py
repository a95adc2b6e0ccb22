"""Real photos of a site, or of days, that neither training nor its calibration saw. Needs AIRSWARM_DATA.

Each model is trained as `vision train --group day` trains it. "Regression alone" is `predict --site known`.
"""

import os
from pathlib import Path

import numpy as np
import pandas as pd

from airswarm.learning.vision.album import read_album
from airswarm.learning.vision.fallback import UNFAMILIAR
from airswarm.learning.vision.validation import fit_photo_model
from airswarm.progress import silent

UNTUNED = ["Delhi", "Dimapur", "Oragadam"]  # never the new site while the fallback and its constants were chosen

labels = Path(os.environ["AIRSWARM_DATA"]) / "photos" / "labels.csv"
album, table = read_album(labels, "aqi", "day", None, "site", silent), pd.read_csv(labels)


def held_out(column):
    parts = []
    for _, rows in table.groupby(column):
        seen = ~table.index.isin(rows.index)
        training = album._replace(table=album.table[seen], descriptors=album.descriptors[seen])
        model = fit_photo_model(training, "us", 0, silent).model
        ours, plain = (model.estimate(album.descriptors[~seen], site) for site in (None, "known"))
        alone = {"plain": plain.predicted, "plain_lo": plain.lo, "plain_hi": plain.hi}
        parts.append(rows.assign(mean=float(model.regression.mean), **ours._asdict(), **alone))
    return pd.concat(parts)


def row(name, rows):
    errors = [f"{np.sqrt(np.mean((rows[key] - rows['aqi']) ** 2)):.1f}" for key in ("predicted", "plain", "mean")]
    intervals = [
        f"{rows['aqi'].between(rows[lo], rows[hi]).mean():.0%} ({(rows[hi] - rows[lo]).mean():.0f})"
        for lo, hi in (("lo", "hi"), ("plain_lo", "plain_hi"))
    ]
    unfamiliar = f"{(rows['familiarity'] < UNFAMILIAR).mean():.0%}"
    print("|", " | ".join([name, str(len(rows)), unfamiliar, *errors, *intervals]), "|")


print("| Held out | Photos | Unfamiliar | RMSE | Regression alone | Mean label | In interval (width) | Alone |")
print("|---|--:|--:|--:|--:|--:|--:|--:|")
sites, days = held_out("site"), held_out("fold")
for site, rows in sites.groupby("site"):
    row(site, rows)
for name, rows in (("Sites", sites), ("Days at known sites", days)):
    row(f"{name}: all", rows)
    row(f"{name}: the three not tuned on", rows[rows["site"].isin(UNTUNED)])
