"""The map from owners' sums: `map --federated`, and the pieces of its rounds."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import airswarm
from airswarm.environment.dispersion import briggs_sigmas
from airswarm.environment.projection import Projection
from airswarm.environment.species import species_in
from airswarm.errors import InputError
from airswarm.learning.mapping.federated.agreement import Charter
from airswarm.learning.mapping.federated.campaign import Campaign, rounds_needed
from airswarm.learning.mapping.federated.questions import Holding
from airswarm.learning.mapping.federated.terms import Quadratic, opened, sealed
from airswarm.learning.mapping.least_squares import FIXED, Terms
from airswarm.learning.mapping.settings import MapSettings

START, SPAN_S = pd.Timestamp("2025-06-01 09:00"), 1200
STACK, RATE_G_S, GAIN = np.array([-250.0, 30.0, 20.0]), 2.0, 1.2


def air(x, y, z):
    across, up = np.hypot(briggs_sigmas((x - STACK[0]).clip(0), "C", "urban"), 5)
    shape = np.exp(-((y - STACK[1]) ** 2) / (2 * across**2)) * (x > STACK[0])
    shape *= sum(np.exp(-((z + side * STACK[2]) ** 2) / (2 * up**2)) for side in (1, -1))
    return 30 + RATE_G_S * 1e6 / (2 * np.pi * 3 * across * up) * shape


def flight(name, xs, gain, rng):
    """Up and down across the wind, at each of `xs`."""
    seconds = np.arange(0, SPAN_S, 5.0)
    x, y = np.array(xs)[(seconds * len(xs) // SPAN_S).astype(int)], 300 * np.sin(seconds / 30)
    z = 35 + 30 * np.sin(seconds / 47)
    pm25 = gain * air(x, y, z) * rng.normal(1, 0.05, len(x))
    return table(name, "uav", seconds, x, y, z, pm25)


def table(name, kind, seconds, x, y, z, pm25):
    time = START + pd.to_timedelta(seconds, unit="s")
    return pd.DataFrame({"time": time, "device": name, "kind": kind, "x_m": x, "y_m": y, "height_m": z, "pm25": pm25})


@pytest.fixture(scope="module")
def survey():
    rng, seconds = np.random.default_rng(0), np.arange(0, SPAN_S, 60.0)
    owners = [flight("a", [-350, -150, 150], GAIN, rng), flight("b", [-50, 300], 1, rng)]
    sites = {"north": (-100, 280), "south": (0, -280), "west": (-350, 0)}
    stations = [table(name, "station", seconds, *xy, 3.0, rng.normal(30, 0.5, 20)) for name, xy in sites.items()]
    return owners, pd.concat(stations, ignore_index=True).assign(wind_speed=3.0, wind_dir=270.0)


def federate(owners, public, rounds=99, absent=()):
    """The draft after so many `rounds`, in which the last owner misses those in `absent`; and every question."""
    settings, window = MapSettings(effort="low", pollutants=("pm25",)), (START, START + pd.Timedelta(seconds=SPAN_S))
    bounds = np.array([[-400, -400, 0], [400, 400, 70.0]])
    charter = Charter(window, settings, species_in(public), 0, len(owners), ("a", "b"), bounds, 0, SPAN_S, SPAN_S)
    campaign, asked = Campaign(charter, lambda: (public, SPAN_S)), []
    holdings, questions, total = [Holding.of(*pair) for pair in enumerate(owners)], campaign.questions(), None
    for number in range(rounds + 1):
        try:
            asked.append(questions.send(total))
        except StopIteration:
            break
        total = sum(asked[-1].answer(one) for one in holdings[: -1 if number in absent else None])
    return campaign.draft, asked


def error(estimate):
    points = np.random.default_rng(1).uniform([-150, -300, 5], [300, 300, 65], (500, 3))
    return np.mean(np.abs(estimate.mean(points) - air(*points.T)))


@pytest.fixture(scope="module")
def whole(survey):
    draft, asked = federate(*survey)
    return draft.estimate("pm25", survey[1]), asked


def test_two_owners_sums_give_the_source_and_the_air(whole):
    estimate, asked = whole
    source = estimate.sources.iloc[0]
    assert np.hypot(source["x_m"] - STACK[0], source["y_m"] - STACK[1]) < max(source["within_m"], 30)
    assert source["rate_lo"] < RATE_G_S < source["rate_hi"]
    assert error(estimate) < 3
    assert len(asked) <= rounds_needed("low")


def test_a_sensor_that_reads_high_is_calibrated_from_the_sums(whole, survey):
    high, true = (whole[0].calibrated(own)["pm25"].mean() / own["pm25"].mean() for own in survey[0])
    assert true / high == pytest.approx(GAIN, abs=0.05)


def test_every_answer_has_its_public_size_and_fits_the_code(whole, survey):
    for question in whole[1]:
        for holding in Holding.of(0, survey[0][0]), Holding.of(1, survey[0][1].iloc[:0]):
            assert (answer := question.answer(holding)).shape == (question.size,)
            assert np.linalg.norm(answer) < 2**30


def test_rounds_that_are_cut_short_leave_a_draft(survey):
    nothing, some = (federate(*survey, rounds)[0].estimate("pm25", survey[1]) for rounds in (0, 6))
    assert error(some) < 0.4 * error(nothing)


def test_an_owner_that_misses_rounds_does_not_spoil_the_fit(survey):
    owners, public = survey
    three = [*owners, replace_device(owners[1], "c")]
    always, fitful = (federate(three, public, absent=missed)[0].estimate("pm25", public) for missed in ((), (4, 5, 8)))
    assert error(fitful) < 1.2 * error(always)


def replace_device(readings, name):
    return readings.assign(device=name, y_m=-readings["y_m"]).assign(pm25=lambda t: air(t.x_m, t.y_m, t.height_m))


def test_sealed_terms_open_as_they_were_and_extrapolate_exactly():
    rng, sd = np.random.default_rng(2), np.array([2, FIXED, 0.1, 30])
    design, values = rng.normal(size=(9, 4)) * (sd > FIXED), rng.normal(size=9)
    terms = opened(sealed(Terms(values @ values, design.T @ values, design.T @ design), sd), sd)
    vector = rng.normal(size=4)
    party = Quadratic(np.zeros(4), terms)
    assert party.cost(vector) == pytest.approx(np.sum((values - design @ vector) ** 2))
    assert replace(party, vector=vector).cost(vector) == pytest.approx(values @ values)


def test_three_owners_files_of_a_real_leak_give_the_pooled_source(data, tmp_path):
    whole = pd.read_csv(path := data / "releases" / "metec" / "20220509002.csv")
    for owner, part in whole.groupby(pd.factorize(whole["device"])[0] % 3):
        part.to_csv(tmp_path / f"{owner}.csv", index=False)
    options = {"effort": "low", "wind_height_m": 2.4, "cell_m": 20}
    pooled = airswarm.map(path, **options).sources.iloc[0]
    results = airswarm.map(tmp_path, tmp_path / "out", federated=True, actors=0, render=False, **options)
    source = results.sources.iloc[0]
    assert np.hypot(*Projection(pooled["lat"], pooled["lon"]).to_xy(source["lat"], source["lon"])) < pooled["within_m"]
    assert pooled["rate_lo"] < source["rate_g_s"] < pooled["rate_hi"]
    assert results.readings.empty
    assert results.summary.federated.owners == ["0.csv", "1.csv", "2.csv"]
    assert "candidate sources" in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("files", "options", "words"),
    [(1, {}, "one owner hides nothing"), (2, {"validate": True}, "--validate needs"), (2, {"method": "idw"}, "idw")],
)
def test_what_cannot_be_federated_is_refused(survey, tmp_path, files, options, words):
    for name, own in zip("ab"[:files], survey[0], strict=False):
        own.to_csv(tmp_path / f"{name}.csv", index=False)
    with pytest.raises(InputError, match=words):
        airswarm.map(tmp_path, federated=True, actors=0, **options)
