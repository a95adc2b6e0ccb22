"""The top of the report: how good the map is, what it covered and what it cost."""

import numpy as np
import pandas as pd

from airswarm.environment.aqi import STANDARDS, category_of
from airswarm.environment.species import Species, SpeciesSet, species_in
from airswarm.results.run import Results
from airswarm.results.source_wording import described
from airswarm.results.summaries.map import MapSummary
from airswarm.results.summaries.run import MapScores, RunSummary, SourceScores
from airswarm.viz import page
from airswarm.viz.devices import Devices
from airswarm.viz.layers import is_flat
from airswarm.viz.page import Block, Headline, number
from airswarm.wording import counted

_METHODS = {
    "plume": "plume model",
    "idw": "IDW",
    "mean": "plain mean",
    "ppasi": "PPASI",
    "stations": "stations alone",
    "pooled": "pooled readings",
}


def method_name(method: str) -> str:
    return _METHODS.get(method, method)


def subtitle(results: Results, devices: Devices) -> str:
    summary = results.summary
    nouns = {"uavs": "drone", "phones": "phone", "stations": "station", "devices": "device", "readings": "reading"}
    counts = [counted(count, nouns[key]) for key, count in summary.counts.items() if key in nouns and count]
    seed = [f"seed {summary.seed}"] if isinstance(summary, RunSummary) and summary.seed is not None else []
    return " · ".join(filter(None, [", ".join(counts), devices.span(*devices.window_s), *seed]))


def answers(results: Results) -> Block:
    summary, species = results.summary, species_in(results.field)
    if isinstance(summary, MapSummary):
        start = pd.Timestamp(summary.window[0]) if summary.window else None
        air = _worst_air(results) if "aqi" in results.field else _highest(results, species)
        found = _found(results.sources, _named([*summary.map.pollutants, "pm25"][0], species), start)
        return page.headlines(air, _held_out(summary, species), _supported(results), found)
    leading = _named(summary.map.pollutant, species)
    found = _matched(summary.sources) if summary.sources.true else _found(results.sources, leading, None)
    return page.headlines(_quality(summary.map, species), _coverage(summary), _cost(summary), found)


def _named(name: str, species: SpeciesSet) -> Species:
    return species.get(name) or Species(name, name)


def _against(error: float, baselines: dict[str, float]) -> str:
    """A comparison with the strongest baseline, whichever way it falls."""
    if not baselines or not min(baselines.values()):
        return ""
    best = min(baselines, key=lambda method: baselines[method])
    ratio = error / baselines[best]
    verdict = "Level with" if abs(ratio - 1) < 0.005 else f"{abs(ratio - 1):.0%} {'below' if ratio < 1 else 'above'}"
    return f"{verdict} the best baseline ({method_name(best)}, {number(baselines[best])})."


def _quality(scores: MapScores, species: SpeciesSet) -> Headline | None:
    if scores.rmse is None:
        return None
    one = _named(scores.pollutant, species)
    rivals = {name: rmse for name, rmse in scores.baselines.items() if name != scores.method and rmse is not None}
    notes = [f"{one.label} RMSE.", _against(scores.rmse, rivals)]
    for key, title in (("street_rmse", "At street level"), ("mae", "Mean absolute error")):
        if scores.get(key) is not None:
            ratio = f" ({scores.ratio_to_best[key]:.2f} of the best baseline's)" if key in scores.ratio_to_best else ""
            notes.append(f"{title} {number(scores[key])}{ratio}.")
    if scores.category_accuracy is not None:
        notes.append(f"Right AQI category in {scores.category_accuracy:.0%} of the air.")
    return Headline("How good is the map?", number(scores.rmse), f"{one.unit} error", " ".join(filter(None, notes)))


def _coverage(summary: RunSummary) -> Headline | None:
    covered = summary.coverage
    if covered.volume is None:
        return None
    note = f"And {number(covered.ground, '.0%')} of the ground."
    if covered.age_min is not None:
        note += f" Where covered, the newest reading is {covered.age_min:.0f} minutes old on average."
    return Headline("What did it cover?", f"{covered.volume:.0%}", "of the air", note)


def _cost(summary: RunSummary) -> Headline | None:
    fleet = summary.fleet
    if summary.energy_wh.total is None:
        return None
    notes = []
    if fleet.sorties:
        notes.append(f"{counted(fleet.sorties, 'sortie')}; lowest charge {number(fleet.lowest_charge, '.0%')}.")
    if fleet.lost:
        notes.append(f"{counted(fleet.lost, 'drone')} lost.")
    if summary.privacy.epsilon and summary.counts.phones:
        notes.append(f"Privacy budget ε = {summary.privacy.epsilon:.3g} a phone.")
    return Headline("What did it cost?", number(summary.energy_wh.total), "Wh", " ".join(notes))


def _matched(scores: SourceScores) -> Headline:
    notes = [f"{counted(scores.false_alarms, 'false alarm')}."]
    if scores.areas_true:
        notes.insert(0, f"{scores.areas_found} of {counted(scores.areas_true, 'area source')}.")
    if scores.location_error_m is not None:
        notes.insert(0, f"Typically {scores.location_error_m:,.0f} m from the true place.")
    return Headline("Did it find the sources?", str(scores.found), f"of {scores.true}", " ".join(notes))


def _found(sources: pd.DataFrame, emitted: Species, start: pd.Timestamp | None) -> Headline | None:
    if not len(sources):
        return None
    first = described(sources.sort_values("rate_g_s", ascending=False), start).iloc[0]
    which = f"{emitted.label}, the strongest" if len(sources) > 1 else emitted.label
    note = f"{which}: {'; '.join(filter(None, first))}. Limits are 90%."
    return Headline("Where does it come from?", str(len(sources)), "source" + "s" * (len(sources) > 1), note)


def _supported_values(results: Results, name: str) -> np.ndarray:
    values = results.field[name].to_numpy()
    return values[np.isfinite(values) & (results.field["known"].to_numpy() > 0 if "known" in results.field else True)]


def _highest(results: Results, species: SpeciesSet) -> Headline | None:
    """In place of the AQI, for species that have none."""
    one = species[next(str(name) for name in results.field if name in species)]
    values = _supported_values(results, one.name)
    if not values.size:
        return None
    note = f"Median {one.label}. At most {number(values.max())}."
    return Headline("How is the air?", number(np.median(values)), one.unit, note)


def _worst_air(results: Results) -> Headline | None:
    field, index = results.field, _supported_values(results, "aqi")
    if not index.size:
        return None
    standard = field.attrs["aqi_standard"]
    typical, worst = np.median(index), index.max()
    usual, peak = (STANDARDS[standard].categories[category_of(at, standard)].name for at in (typical, worst))
    note = f"{usual}. At worst {worst:.0f}, {peak}. {STANDARDS[standard].title}."
    return Headline("How is the air?", f"{typical:.0f}", "median AQI", note)


def _held_out(summary: MapSummary, species: SpeciesSet) -> Headline:
    for pollutant, scores in summary.validation.items():
        errors = {name: score.rmse for name, score in scores.items() if score.rmse is not None}
        if (error := errors.pop(summary.map.method, None)) is not None:
            one = _named(pollutant, species)
            note = f"{one.label} RMSE on held-out {summary.held_out}. {_against(error, errors)}"
            return Headline("How good is the map?", number(error), f"{one.unit} error", note)
    note = "Map again with --validate to score it on held-out readings."
    if summary.federated:
        note = "A federated map has no readings in one place to be scored on."
    if "validation" in summary:
        note = "There were too few sites or readings to hold any out."
    return Headline("How good is the map?", "Not tested", "", note)


def _supported(results: Results) -> Headline | None:
    if "known" not in results.field:
        return None
    share, what = float(results.field["known"].mean()), "area" if is_flat(results.field) else "air"
    note = "Readings support this much of the map." + (" The rest is drawn grey, as unknown." if share < 1 else "")
    return Headline("What does it cover?", f"{share:.0%}", f"of the {what}", note)
