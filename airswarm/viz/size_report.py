"""The report of `size`."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from airswarm.results.summaries.experiments import SizeSummary
from airswarm.viz import page
from airswarm.viz.charts import BASELINE, INK, SERIES, chart
from airswarm.viz.comparison_blocks import failures
from airswarm.viz.paper import Paper
from airswarm.wording import counted

_COUNTS = ["drones", "docks", "sensors"]
_BOUND = "The bound is one-sided, at 95%, on the mean over seeds."


def verdict_table(mixes: pd.DataFrame) -> pd.DataFrame:
    """A row a mix, with each target's mean and bound in the weather where it does worst."""
    rows = []
    for title, own in mixes.groupby("mix", sort=False):
        first = own.iloc[0]
        row = {"Mix": title, **{name.capitalize(): page.number(first[name]) for name in [*_COUNTS, "cost"]}}
        for key, scores in own.groupby("key", sort=False):
            worst = scores.sort_values("slack", kind="stable").iloc[0]
            row[f"{key}, mean (bound)"] = f"{page.number(worst['mean'])} ({page.number(worst['bound'])})"
        rows.append({**row, "Meets": page.number(own["meets"].all())})
    return pd.DataFrame(rows)


def write_size_report(
    folder: Path, summary: SizeSummary, mixes: pd.DataFrame, runs: pd.DataFrame, titles: Mapping[str, str]
) -> None:
    paper, answer, met = Paper(), mixes.iloc[0], summary.met
    searched = runs[runs["eased"] == ""]
    prices = ", ".join(f"{name} {page.number(price)}" for name, price in summary.prices.items())
    most = ", ".join(f"{count} {name}" for name, count in summary.max.items())
    budget = f", for {page.number(summary.budget)} or less" if summary.budget else ""
    details = mixes[["mix", "weather", "key", "mean", "bound", "sorties", "meets"]].rename(columns=str.capitalize)
    charts = []
    for target in summary.targets:
        key = target.key
        tried = _tried(searched, key, target.at_least)
        drawn = _cost_chart(tried, key, titles[key], target.value, answer)
        caption = "Means in the worst weather tried. Most mixes had only the first two seeds."
        charts.append(paper.figure(f"cost {key}", drawn, tried, "Every mix that was tried", caption))
    paper.html = page.render_page(
        f"Sizing {summary.name}",
        page.headlines(
            page.Headline("Cheapest mix" if met else "Closest mix", page.number(answer["cost"]), note=summary.answer),
            page.Headline(
                "Target", "Met" if met else "Not met", note=f"in {counted(len(summary.weathers), 'weather')}"
            ),
            page.Headline("Runs", f"{summary.runs:,}", note=f"{summary.failed or 'None'} failed"),
        ),
        page.notice("" if met else f"No mix of up to {most}{budget} meets the target."),
        page.bullets(summary.limits, "What binds"),
        page.section(
            "The answer and its rivals",
            page.table(verdict_table(mixes), caption=f"In each mix's worst weather. {_BOUND}", strong=[0]),
            page.bullets(summary.notes),
            page.folded("In each weather", page.table(details, caption=_BOUND)),
        ),
        page.section(
            "The search",
            page.text(f"Prices: {prices}. Up to {most}{budget}. {len(summary.seeds)} seeds in each weather."),
            page.columns(*charts),
        ),
        page.section("Failures", failures(runs, [*_COUNTS, "weather"])),
        subtitle=f"The cheapest mix with {summary.target}",
    )
    paper.write(folder)


def _tried(runs: pd.DataFrame, key: str, higher_is_better: bool) -> pd.DataFrame:
    means = runs.reindex(columns=[*_COUNTS, "cost", "weather", key]).astype({key: float})
    by_weather = means.groupby([*_COUNTS, "cost", "weather"])[key].mean().groupby([*_COUNTS, "cost"])
    return by_weather.agg("min" if higher_is_better else "max").dropna().reset_index()


def _cost_chart(tried: pd.DataFrame, key: str, title: str, target: float, answer: pd.Series) -> Figure | None:
    if tried.empty:
        return None
    flies, fixed = tried["drones"] > 0, tried["sensors"] > 0
    kinds = {"Drones": flies & ~fixed, "Fixed sensors": ~flies, "Both": flies & fixed}
    with chart(size=(5, 3.5)) as (figure, axes):
        axes.axhline(target, color=BASELINE, linewidth=1.5, linestyle="--", label="Target")
        for (label, own), colour, marker in zip(kinds.items(), SERIES, "os^", strict=False):
            if own.any():
                axes.plot(tried["cost"][own], tried[key][own], marker, color=colour, markersize=5, label=label)
        chosen = tried[(tried[_COUNTS] == answer[_COUNTS]).all(axis=1)]
        axes.plot(chosen["cost"], chosen[key], "o", color=INK, markersize=13, fillstyle="none", label="The answer")
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.set(xlabel="Cost", ylabel=title)
        figure.legend(loc="outside upper left", ncols=3)
    return figure
