"""Learning curves: a task's error after each round, with its interval over the seeds."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from airswarm.results.comparison import margin

AXES = {
    "round": "Round",
    "minutes": "Minutes into the run",
    "megabytes": "Traffic so far, MB",
    "joules": "Energy so far, J",
}


def learning_curves(rounds: pd.DataFrame, factors: Sequence[str]) -> pd.DataFrame:
    """From the `rounds` of all runs, a row for each task, setting and scored round: `seeds`, `rmse`, `lo` and `hi`.

    The other `AXES` are means over the seeds too. A curve ends with its shortest run, as the longer ones alone would
    bend it. Between settings the interval is a within-subject one (Cousineau 2005; Morey 2008), on ratios: one seed's
    air is harder than another's under every setting, and that would hide their differences.
    """
    curve = ["task", *factors]
    spent = rounds.groupby([*curve, "seed"], sort=False)[["bytes", "joules"]].cumsum()
    scored = rounds.assign(minutes=rounds["t_s"] / 60, megabytes=spent["bytes"] / 1e6, joules=spent["joules"])
    scored = scored.astype({"rmse": float}).dropna(subset="rmse").reset_index(drop=True)
    seeds = scored.groupby([*curve, "round"])["seed"].transform("size")
    scored = scored[seeds == seeds.groupby([scored[name] for name in curve]).transform("max")]

    logs = np.log(scored["rmse"].clip(lower=1e-300))
    above = logs - logs.groupby([scored[name] for name in (*curve, "round")]).transform("mean")
    settings = scored["task"].map(scored[curve].drop_duplicates()["task"].value_counts()).astype(int)
    hardness = np.exp(above.groupby([scored["task"], scored["seed"]]).transform("mean") * (settings > 1))
    scored = scored.assign(levelled=scored["rmse"] / hardness * np.sqrt(settings / (settings - 1).clip(lower=1)))

    groups = scored.groupby([*curve, "round"], sort=False)
    means = groups[["minutes", "megabytes", "joules", "rmse"]].mean().assign(seeds=groups.size())
    half = margin(groups["levelled"].std().to_numpy(), means["seeds"].to_numpy())
    return means.assign(lo=means["rmse"] - half, hi=means["rmse"] + half).reset_index()
