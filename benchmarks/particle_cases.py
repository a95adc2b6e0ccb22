"""Mapping cases whose truth owes nothing to a Gaussian plume: stacks dispersed by a Lagrangian particle model.

The wind strengthens and veers with height and bends over the ground. Velocities follow a Langevin equation whose time
scale ranges, from case to case, from a few seconds (plain diffusion) to minutes (large eddies).
"""

import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter, map_coordinates

HALF_M, TOP_M, CELL_M = 1500.0, 400.0, np.array([20.0, 20.0, 8.0])
PARTICLES, STEP_S, STEPS = 5000, 4.0, 330
START = pd.Timestamp("2026-03-02 09:00")


def waves(rng, length_m, count):
    """A smooth random field of unit variance over (n, 2) positions."""
    numbers, phases = rng.normal(0, 1 / length_m, (2, count)), rng.uniform(0, 2 * np.pi, count)
    return lambda xy: np.cos(xy @ numbers + phases).sum(axis=1) * np.sqrt(2 / count)


def disperse(rng, sources, speed, angle):
    """The steady concentration in µg/m³ on the grid, as the time that particles spend in each cell."""
    shear, veer, bend, bent = rng.uniform(0.12, 0.3), rng.normal(0, 0.1), rng.uniform(0.04, 0.16), waves(rng, 700, 3)
    memory_s = np.exp(rng.uniform(np.log(6), np.log(200))) * np.array([1, 1, 0.5])
    across = speed * rng.uniform(0.16, 0.3) * (memory_s[0] / 100) ** -0.25
    sigma, kept = across * np.array([1, 1, rng.uniform(0.45, 0.8)]), np.exp(-STEP_S / memory_s)
    place = np.repeat(sources[:, :3], PARTICLES, axis=0)
    place += rng.uniform(3, 18) * rng.standard_normal(place.shape) * [1, 1, 0.5]
    velocity, micrograms = sigma * rng.standard_normal(place.shape), np.repeat(sources[:, 3], PARTICLES) * 1e6
    shape = (np.array([2 * HALF_M, 2 * HALF_M, TOP_M]) / CELL_M).astype(int)
    air, step_s = np.zeros(shape.prod()), STEP_S * rng.random(len(place))
    for _ in range(STEPS):
        heading = angle + veer * place[:, 2] / 100 + bend * bent(place[:, :2])
        wind = speed * (np.abs(place[:, 2]).clip(4) / 10) ** shear * [np.cos(heading), np.sin(heading), 0 * heading]
        place, step_s = place + (wind.T + velocity) * step_s[:, None], np.full(len(place), STEP_S)
        velocity[:, 2] *= np.sign(place[:, 2])
        place[:, 2] = np.abs(place[:, 2])
        velocity = kept * velocity + sigma * np.sqrt(1 - kept**2) * rng.standard_normal(place.shape)
        cell = np.floor((place + np.array([HALF_M, HALF_M, 0])) / CELL_M).astype(int)
        inside = ((cell >= 0) & (cell < shape)).all(axis=1)
        np.add.at(air, np.ravel_multi_index(cell[inside].T, shape), micrograms[inside])
        near = (np.abs(place[:, :2]) < 1.2 * HALF_M).all(axis=1)
        place, velocity, micrograms, step_s = place[near], velocity[near], micrograms[near], step_s[near]
    return gaussian_filter(air.reshape(shape), 0.6) * STEP_S / PARTICLES / CELL_M.prod()


def flights(rng):
    """(960, 4) x, y, height and seconds of three drones' lawnmower lines and six stations, and their names."""
    turn, rows, names = rng.uniform(0, np.pi), [], []
    for drone, height_m in enumerate(rng.permutation([30, 65, 110]) + rng.uniform(-8, 8, 3)):
        for line, offset_m in enumerate(np.linspace(-1000, 1000, 5) + 165 * (drone - 1)):
            along = np.linspace(-1150, 1150, 60) * (-1) ** line
            xy = ((offset_m + 1j * along) * np.exp(1j * turn)).view(float).reshape(-1, 2).clip(-1450, 1450)
            rows.append(np.column_stack([xy, np.full(60, height_m), 6 * (60 * line + np.arange(60))]))
        names += [f"uav-{drone}"] * 300
    for station, xy in enumerate(rng.uniform(-1300, 1300, (6, 2))):
        rows.append(np.column_stack([np.tile([*xy, 3], (10, 1)), 180 * np.arange(10)]))
        names += [f"station-{station}"] * 10
    return np.vstack(rows), names


def particle_case(seed):
    """Tables of the readings, the truth at 8,000 points, and the sources."""
    rng = np.random.default_rng([7, seed])
    count, speed, angle = rng.integers(3, 6), rng.uniform(2, 4), rng.uniform(0, 2 * np.pi)
    sources = rng.uniform([-950, -950, 15, 3], [950, 950, 80, 12], (count, 4))
    plumes, level, patches = disperse(rng, sources, speed, angle), rng.uniform(15, 45), waves(rng, 450, 24)

    def air(points):
        cells = (points + np.array([HALF_M, HALF_M, 0])) / CELL_M - 0.5
        background = level * np.exp(0.12 * patches(points[:, :2]) - points[:, 2] / 900)
        return background + map_coordinates(plumes, cells.T, order=1, mode="nearest")

    (where, names), columns = flights(rng), ["x_m", "y_m", "height_m"]
    true = air(where[:, :3])
    readings = pd.DataFrame(where[:, :3], columns=columns).assign(
        time=START + pd.to_timedelta(where[:, 3], unit="s"),
        device=names,
        pm25=rng.normal(true, 0.05 * true + 2),
        wind_speed=speed * rng.normal(1, 0.1),
        wind_dir=(270 - np.degrees(angle) + rng.normal(0, 8)) % 360,
    )
    points = rng.uniform([-1400, -1400, 2], [1400, 1400, 200], (8000, 3))
    truth = pd.DataFrame(points, columns=columns).assign(pm25_true=air(points))
    return readings, truth, pd.DataFrame(sources, columns=[*columns, "rate_g_s"])
