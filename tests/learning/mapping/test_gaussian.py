import numpy as np
import pytest

from airswarm.learning.mapping.estimate import Job
from airswarm.learning.mapping.frame import Frame
from airswarm.learning.mapping.plumes import gaussian as g
from airswarm.learning.mapping.plumes.flow import Flow
from airswarm.learning.mapping.plumes.forward import PlumeModel, PlumeSignal
from airswarm.learning.mapping.settings import MapSettings


def modelled(readings, window, kinds):
    job = Job(readings, "pm25", window, MapSettings())
    frame = Frame.of(job)
    model = PlumeModel(frame, Flow.of(job.wind, frame.scales, 0, 1800))
    vector = model.with_sources(model.blank(frame.prior.mean, 0), model.usual[kinds, 0])
    return model, vector, PlumeSignal(model, frame.observe(job.samples, 1000))


def at(model, plumes, points, blur=(0, 0, 0, 0)):
    where = np.column_stack([points, np.full(len(points), 900)])
    return model.plumes(plumes, model.flow.receptors(where, np.tile(blur, (len(points), 1)).astype(float)))[0]


@pytest.mark.parametrize("distance_m", [200, 1500])
def test_a_plume_carries_what_its_source_gives(town, distance_m):
    model, vector, _ = modelled(town.flights(), town.window, [g.STACK])
    plumes = model.parameters(vector)
    plumes.air[[g.SHEAR, g.WIDTH_BY_HEIGHT, g.DEPTH_BY_HEIGHT]] = 0
    plumes.sources[0, [g.X, g.Y, g.RATE]] = 0, 0, np.log(1e6)
    angle, z = (axis.ravel() for axis in np.meshgrid(np.arange(-1, 1, 0.01), np.arange(2.5, 900, 5)))
    air = at(model, plumes, np.column_stack([distance_m * np.cos(angle), distance_m * np.sin(angle), z]))
    assert air.sum() * 0.01 * distance_m * 5 * model.flow.speed == pytest.approx(1e6, rel=0.01)


@pytest.mark.parametrize("x_m", [-3, 2, 25])
def test_a_beam_reads_the_mean_along_it_even_beside_a_leak(town, x_m):
    model, vector, _ = modelled(town.flights(), town.window, [g.GROUND])
    plumes = model.parameters(vector)
    plumes.sources[0, [g.X, g.Y, g.HEIGHT]] = 0, 0, np.log(0.5)
    along = np.column_stack(np.broadcast_arrays(x_m, np.linspace(-5, 7, 400), 1))
    beam = at(model, plumes, along.mean(axis=0, keepdims=True), (0, 12**2 / 12, 0, 0))[0]
    assert beam == pytest.approx(at(model, plumes, along).mean(), rel=0.15, abs=1)


def test_the_jacobian_is_that_of_the_excess_under_a_turning_wind(town):
    rng, readings = np.random.default_rng(0), town.flights().assign(lag_s=4.0)
    phase = (readings["time"] - town.start).dt.total_seconds() / 90
    readings = readings.assign(wind_dir=270 + 40 * np.sin(phase), wind_speed=3 + np.cos(1.7 * phase))
    model, vector, signal = modelled(readings, town.window, list(g.KINDS))
    sd = model.prior(vector).sd
    vector += 0.3 * sd * rng.normal(size=len(sd))
    own, sd = model.frame.split(vector)[2], model.frame.split(sd)[2]
    excess, jacobian = signal.jacobian(own)
    for p in np.flatnonzero(sd > 1e-6):
        change = (signal.excess(own + 1e-6 * sd * (np.arange(len(sd)) == p)) - excess) / (1e-6 * sd[p])
        assert np.linalg.norm(jacobian[:, p] - change) <= 0.12 * np.linalg.norm(change) + 1e-3, p
