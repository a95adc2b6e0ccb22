"""The page of a forecast: the coming hours, how far to trust them, and how they were made."""

import math

import pandas as pd
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure

from airswarm.environment.aqi import STANDARDS
from airswarm.learning.forecast.result import ForecastResult
from airswarm.learning.forecast.settings import MODEL_LABELS
from airswarm.viz import page
from airswarm.viz.charts import ACCENT, BASELINE, INK, SERIES, chart
from airswarm.wording import counted

_DRAWN_STATIONS, _EPISODE_STEPS = 4, 120
_FLAT_SHARE = 0.6  # a series that stays above this share of its peak, as CO₂ does, is not drawn from zero
_COLOURS = dict(zip(MODEL_LABELS, (ACCENT, BASELINE, *SERIES[1:]), strict=False))
_COLUMNS = {
    "model": "Model",
    "device": "Station",
    "horizon_h": "Hours ahead",
    "subset": "Time of day",
    "rmse": "RMSE",
    "mae": "MAE",
    "r2": "R²",
    "bias": "Bias",
    "fac2": "FAC2",
    "interval_90": "In interval",
    "exceedances": "Exceedances",
    "hits": "Hits",
    "false_alarms": "False alarms",
}
_FORMATS = {"R²": "z.2f", "Bias": "+z.1f", "FAC2": ".0%", "In interval": ".0%"}


def forecast_page(result: ForecastResult) -> str:
    summary = result.summary
    labels = {name: result.quantities[name].label for name in summary["pollutants"]}
    coming = {labels[name]: _coming(result, name) for name in result.forecast["pollutant"].unique()}
    return page.render_page(
        f"{', '.join(labels.values())} forecast",
        _headlines(result),
        *map(page.notice, summary["notes"]),
        page.section("Coming hours" if summary["step_h"] < 24 else "Coming days", page.tabs(coming)),
        page.section("Backtest", page.tabs({labels[name]: _backtest(result, name) for name in summary["rmse"]})),
        _covariation(result),
        _method(result),
        subtitle=f"{counted(summary['stations'], 'station')}, issued {_when(summary['issued'])}",
    )


def _when(time: str | pd.Timestamp) -> str:
    return f"{pd.Timestamp(time):%Y-%m-%d %H:%M %Z}".strip()


def _unit(result: ForecastResult, name: str) -> str:
    return result.quantities[name].unit or "the files' unit"


def _stacked(*blocks: page.Block) -> page.Block:
    return Markup().join(filter(None, blocks))


def _headlines(result: ForecastResult) -> page.Block:
    figures = []
    if len(rated := result.forecast.dropna(subset="aqi")):
        worst = rated.loc[rated["aqi"].idxmax()]
        where = f"{worst['category']} at {worst['device']}, in {worst['horizon_h']} h"
        figures.append(page.Headline("Highest AQI ahead", page.number(worst["aqi"], ".0f"), note=where))
    for name in list(result.summary["rmse"])[:1]:
        rmse = result.rmse(name)
        for hours in dict.fromkeys(rmse.columns[[0, -1]]):
            ours, naive = (page.number(value) for value in rmse.loc[["gclstm", "persistence"], hours])
            label = f"{result.quantities[name].label} error {hours} h ahead"
            figures.append(page.Headline(label, ours, result.quantities[name].unit, f"RMSE; persistence {naive}"))
        overall = result.scores.query("subset == 'all' and model == 'gclstm'")
        covered = (overall["interval_90"] * overall["n"]).sum() / overall["n"].sum()
        figures.append(page.Headline("90% intervals held", f"{covered:.0%}", note="of the readings in the backtest"))
    return page.headlines(*figures)


def _coming(result: ForecastResult, name: str) -> page.Block:
    rows, recent = (table[table["pollutant"] == name] for table in (result.forecast, result.recent))
    worst = rows.groupby("device")["predicted"].max().sort_values(ascending=False, kind="stable").index
    unit = _unit(result, name)
    drawn = [
        page.figure(_course(recent[recent["device"] == device], rows[rows["device"] == device], unit), device)
        for device in worst[:_DRAWN_STATIONS]
    ]
    digits = max(0, 1 - math.floor(math.log10(rows["predicted"].median() or 1)))
    cells = [f"{row.predicted:,.{digits}f} ({row.lo:,.{digits}f}–{row.hi:,.{digits}f})" for row in rows.itertuples()]
    table = rows.assign(cell=cells).pivot(index="device", columns="horizon_h", values="cell").loc[worst]
    peak = rows.sort_values("aqi", na_position="first").groupby("device")[["aqi", "category"]].last()
    table = table.rename(columns="In {}\u00a0h".format)
    standard = STANDARDS[result.summary["standard"]].title
    index = f"The AQI is the {standard} of {result.summary['step_h']}-hour means, over the pollutants forecast."
    if "aqi" in result.summary["pollutants"]:
        index = f"The AQI is the stations' own, with the category names of the {standard}: --standard sets another."
    caption = f"In {unit}, with 90% intervals; the highest first, and all in forecast.csv."
    if peak["aqi"].notna().any():
        table, caption = table.join(peak.set_axis(["Highest AQI", "Category"], axis=1)), f"{caption} {index}"
    table = table.rename_axis("Station").reset_index()
    return _stacked(page.columns(*drawn), page.table(table, "By station", caption, {"Highest AQI": ".0f"}, max_rows=30))


def _course(recent: pd.DataFrame, ahead: pd.DataFrame, unit: str) -> Figure:
    with chart(size=(5, 2.6)) as (figure, axes):
        axes.plot(
            _wall(recent), recent["observed"], color=INK, linewidth=1.3, marker=".", markersize=3, label="Measured"
        )
        # The band opens from the last step, where the value is known.
        now = recent.tail(1).dropna()
        ahead = pd.concat([now.assign(**dict.fromkeys(("predicted", "lo", "hi"), now["observed"])), ahead])
        axes.fill_between(_wall(ahead), ahead["lo"], ahead["hi"], color=ACCENT, alpha=0.18, linewidth=0)
        axes.plot(_wall(ahead), ahead["predicted"], color=ACCENT, marker="o", markersize=3, label="Forecast")
        _label_series(axes, unit)
    return figure


def _label_series(axes: Axes, unit: str) -> None:
    ticks = AutoDateLocator(minticks=3, maxticks=7)
    axes.xaxis.set(major_locator=ticks, major_formatter=ConciseDateFormatter(ticks))
    low, high = axes.dataLim.intervaly
    axes.set(ylabel=unit, ylim=(0 if low < _FLAT_SHARE * high else None, None))
    axes.legend(ncols=2, loc="lower left", bbox_to_anchor=(0, 1), borderaxespad=0)


def _wall(rows: pd.DataFrame) -> pd.Series:
    return rows["time"].dt.tz_localize(None)


def _backtest(result: ForecastResult, name: str) -> page.Block:
    scores = result.scores[result.scores["pollutant"] == name]
    overall, split = scores[scores["subset"] == "all"], scores[scores["subset"].isin(["peak", "off-peak"])]
    rmse, level = result.rmse(name), result.summary["thresholds"][name]
    hours = rmse.columns[-1]
    with chart() as (by_horizon, axes):
        for model, errors in rmse.iterrows():
            axes.plot(
                errors,
                marker="o",
                color=_COLOURS[model],
                label=MODEL_LABELS[model],
                zorder=3 if model == "gclstm" else 2,
            )
        axes.set(xlabel="Hours ahead", ylabel=f"RMSE, {_unit(result, name)}", ylim=(0, None))
        axes.set_xticks(rmse.columns[:: -(-len(rmse.columns) // 12)])
        axes.legend(ncols=2, loc="lower right")

    def table(rows: pd.DataFrame, columns: str, title: str, caption: str = "") -> page.Block:
        shown = rows.assign(model=rows["model"].map(MODEL_LABELS))[columns.split()].rename(columns=_COLUMNS)
        ours = [row for row, model in enumerate(rows["model"]) if model == "gclstm"]
        return page.table(shown, title, caption, _FORMATS, strong=ours)

    errors = "rmse mae r2 bias fac2 interval_90" + " exceedances hits false_alarms" * (level is not None)
    by_station = scores[(scores["subset"] == "station") & (scores["horizon_h"] == hours)]
    by_station = by_station[by_station["model"].isin(["gclstm", "persistence"])].sort_values("device", kind="stable")
    period = f"From {_when(result.summary['test_from'])}, on readings that training never saw; gaps are not scored."
    above = f"An exceedance is a reading above {page.number(level)}; a hit is one predicted above it too."
    if level is None:
        above = "--threshold sets a level whose exceedances are counted."
    return _stacked(
        page.columns(page.figure(by_horizon, "Error by horizon"), _episode(result, name, hours)),
        table(
            overall,
            f"horizon_h model {errors}",
            "All stations",
            f"{period} FAC2 is the share within a factor of 2. {above}",
        ),
        page.folded(
            "Peak and off-peak hours",
            table(split, f"horizon_h model subset {errors}", "", "Peak hours are 7 to 9 and 17 to 19."),
        ),
        page.folded(f"By station, {hours} h ahead", table(by_station, f"device model {errors}", "")),
    )


def _episode(result: ForecastResult, name: str, hours: int) -> page.Block:
    """The days around the highest sustained readings of the test period, which is when a forecast matters."""
    rows = result.backtest[(result.backtest["pollutant"] == name) & (result.backtest["horizon_h"] == hours)]
    sustained = rows["observed"].fillna(0).groupby(rows["device"]).rolling(12, center=True, min_periods=1).median()
    device, peak = sustained.idxmax()
    span = pd.Timedelta(hours=result.summary["step_h"] * _EPISODE_STEPS / 2)
    rows = rows[(rows["device"] == device) & ((rows["time"] - rows.at[peak, "time"]).abs() <= span)]
    with chart() as (figure, axes):
        axes.fill_between(_wall(rows), rows["lo"], rows["hi"], color=ACCENT, alpha=0.18, linewidth=0)
        axes.plot(_wall(rows), rows["observed"], color=INK, linewidth=1.3, label="Measured")
        axes.plot(_wall(rows), rows["predicted"], color=ACCENT, linewidth=1.5, label=f"Forecast {hours} h before")
        _label_series(axes, _unit(result, name))
    return page.figure(figure, f"The worst episode, at {device}")


def _covariation(result: ForecastResult) -> page.Section | None:
    labels = {name: species.label for name, species in result.quantities.items()}

    def matrix(values: pd.DataFrame, title: str, spec: str) -> page.Block:
        shown = values.rename(index=labels, columns=labels)
        return page.table(shown.rename_axis("").reset_index(), title, formats=dict.fromkeys(shown.columns, spec))

    if len(result.correlation) < 2:
        return None
    return page.section(
        "Pollutants together",
        matrix(result.correlation, "Correlation", ".2f"),
        page.folded("Covariance", matrix(result.covariance, "", "")),
    )


def _method(result: ForecastResult) -> page.Section | None:
    summary, federated = result.summary, result.summary["federated"]
    labels = {name: species.label for name, species in result.quantities.items()}
    inputs = [labels.get(name, name.split("_")[0].replace("dew", "dew point")) for name in summary["inputs"]]
    blocks = [
        page.text(
            f"A graph-convolutional LSTM, trained on readings up to {_when(summary['trained_until'])}. Its inputs are "
            f"{', '.join(dict.fromkeys(inputs))} and the time, at each station and its neighbours. "
            "Persistence repeats the last reading."
        )
    ]
    if federated:
        noise = "with no noise"
        if federated["epsilon"] is not None:
            noise = f"at ε = {federated['epsilon']:.3g}, under which only a few weights of the linear path are learnt"
        blocks += [
            page.text(
                f"{federated['agencies']} agencies trained {federated['weights']:,} weights in "
                f"{counted(federated['rounds'], 'round')} {noise}, sending {federated['bytes'] / 1000:,.0f} kB. "
                "No edge joins two agencies."
            ),
            page.bullets(federated["protected"], "Protected"),
            page.bullets(federated["not_protected"], "Not protected"),
        ]
    return page.section("Method", *blocks, page.folded("How the files were read", page.bullets(summary["reading"])))
