"""The top of the report: how good the map is, what it covered and what it cost."""

from typing import Any

import numpy as np

from airswarm.environment.aqi import STANDARDS, category_of
from airswarm.environment.pollutants import LABELS
from airswarm.results.run import Results
from airswarm.viz import page
from airswarm.viz.devices import Devices
from airswarm.viz.layers import is_flat
from airswarm.viz.page import Block, Headline, number
from airswarm.wording import counted

_METHODS = {"plume": "plume model", "idw": "IDW", "mean": "plain mean", "ppasi": "PPASI"}


def part(summary: dict[str, Any], *keys: str) -> dict[str, Any]:
    """A section of the summary without its null values; empty if it is absent."""
    for key in keys:
        summary = summary.get(key) or {}
    return {key: value for key, value in summary.items() if value is not None}


def method_name(method: str) -> str:
    return _METHODS.get(method, method)


def subtitle(results: Results, devices: Devices) -> str:
    summary = results.summary
    nouns = {"uavs": "drone", "phones": "phone", "stations": "station", "devices": "device", "readings": "reading"}
    counts = [counted(count, nouns[key]) for key, count in part(summary, "counts").items() if key in nouns and count]
    seed = [f"seed {summary['seed']}"] if "seed" in summary and summary.get("kind") == "run" else []
    return " · ".join(filter(None, [", ".join(counts), devices.span(*devices.window_s), *seed]))


def answers(results: Results) -> Block:
    summary = results.summary
    if summary.get("kind") == "map":
        return page.headlines(_worst_air(results), _held_out(summary), _supported(results), _found(results))
    return page.headlines(_quality(summary), _coverage(summary), _cost(summary), _found(results))


def _against(error: float, baselines: dict[str, float]) -> str:
    """A comparison with the strongest baseline, whichever way it falls."""
    if not baselines or not min(baselines.values()):
        return ""
    best = min(baselines, key=lambda method: baselines[method])
    ratio = error / baselines[best]
    verdict = "Level with" if abs(ratio - 1) < 0.005 else f"{abs(ratio - 1):.0%} {'below' if ratio < 1 else 'above'}"
    return f"{verdict} the best baseline ({method_name(best)}, {number(baselines[best])})."


def _quality(summary: dict[str, Any]) -> Headline | None:
    scores = part(summary, "map")
    if "rmse" not in scores:
        return None
    rivals = {name: rmse for name, rmse in part(scores, "baselines").items() if name != scores.get("method")}
    note = f"{LABELS[scores.get('pollutant', 'pm25')]} RMSE. {_against(scores['rmse'], rivals)}"
    if "category_accuracy" in scores:
        note += f" Right AQI category in {scores['category_accuracy']:.0%} of the air."
    return Headline("How good is the map?", number(scores["rmse"]), "µg/m³ error", note)


def _coverage(summary: dict[str, Any]) -> Headline | None:
    covered = part(summary, "coverage")
    if "volume" not in covered:
        return None
    note = f"And {number(covered.get('ground'), '.0%')} of the ground."
    if "age_min" in covered:
        note += f" Where covered, the newest reading is {covered['age_min']:.0f} minutes old on average."
    return Headline("What did it cover?", f"{covered['volume']:.0%}", "of the air", note)


def _cost(summary: dict[str, Any]) -> Headline | None:
    energy, fleet = part(summary, "energy_wh"), part(summary, "fleet")
    if "total" not in energy:
        return None
    notes = []
    if fleet.get("sorties"):
        notes.append(
            f"{counted(fleet['sorties'], 'sortie')}; lowest charge {number(fleet.get('lowest_charge'), '.0%')}."
        )
    if fleet.get("lost"):
        notes.append(f"{counted(fleet['lost'], 'drone')} lost.")
    if (epsilon := part(summary, "privacy").get("epsilon")) and part(summary, "counts").get("phones"):
        notes.append(f"Privacy budget ε = {epsilon:.3g} a phone.")
    return Headline("What did it cost?", number(energy["total"]), "Wh", " ".join(notes))


def _found(results: Results) -> Headline | None:
    scores, found = part(results.summary, "sources"), results.sources
    if scores.get("true"):
        note = (
            f"Typically {scores['location_error_m']:,.0f} m from the true place. "
            if "location_error_m" in scores
            else ""
        )
        note += f"{counted(scores.get('false_alarms', 0), 'false alarm')}."
        return Headline("Did it find the sources?", str(scores.get("found", 0)), f"of {scores['true']}", note)
    if not len(found) or "lat" not in found:
        return None
    first = found.sort_values("rate_g_s").iloc[-1]
    note = f"The strongest gives off {number(first['rate_g_s'])} g/s at {first['lat']:.4f}, {first['lon']:.4f}."
    return Headline("Where does it come from?", str(len(found)), "source" + "s" * (len(found) > 1), note)


def _worst_air(results: Results) -> Headline | None:
    field = results.field
    index = field["aqi"].to_numpy()
    index = index[np.isfinite(index) & (field["known"].to_numpy() > 0 if "known" in field else True)]
    if not index.size:
        return None
    standard = field.attrs["aqi_standard"]
    typical, worst = np.median(index), index.max()
    usual, peak = (STANDARDS[standard].categories[category_of(at, standard)].name for at in (typical, worst))
    note = f"{usual}. At worst {worst:.0f}, {peak}. {STANDARDS[standard].title}."
    return Headline("How is the air?", f"{typical:.0f}", "median AQI", note)


def _held_out(summary: dict[str, Any]) -> Headline:
    method = part(summary, "map").get("method", "")
    for pollutant in part(summary, "validation"):
        scores = {name: part(summary, "validation", pollutant, name) for name in part(summary, "validation", pollutant)}
        errors = {name: score["rmse"] for name, score in scores.items() if "rmse" in score}
        if (error := errors.pop(method, None)) is not None:
            note = f"{LABELS.get(pollutant, pollutant)} RMSE on held-out flights or stations. {_against(error, errors)}"
            return Headline("How good is the map?", number(error), "µg/m³ error", note)
    note = "Map again with --validate to score it on held-out flights or stations."
    if "validation" in summary:
        note = "There were too few flights or stations to hold any out."
    return Headline("How good is the map?", "Not tested", "", note)


def _supported(results: Results) -> Headline | None:
    if "known" not in results.field:
        return None
    share, what = float(results.field["known"].mean()), "area" if is_flat(results.field) else "air"
    note = "Readings support this much of the map." + (" The rest is drawn grey, as unknown." if share < 1 else "")
    return Headline("What does it cover?", f"{share:.0%}", f"of the {what}", note)
