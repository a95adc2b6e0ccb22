"""Processor time of the true air, at the sizes that runs ask for and at ten times those."""

import time
from collections.abc import Callable

import numpy as np

from airswarm.environment.truth.settings import WorldSettings
from airswarm.environment.truth.world import build_world


def report(job: str, work: Callable[[], object]) -> None:
    started = time.process_time()
    work()
    print(f"| {job} | {time.process_time() - started:.2f} |")


def main() -> None:
    settings = WorldSettings(sources=[{"count": 4}])
    world, rng = build_world(settings, 1), np.random.default_rng(1)

    def samples(count: int, moments: int, apart_s: float) -> Callable[[], object]:
        """Mostly phones in the street, and a few drones."""
        points = rng.uniform([-1500, -1500, 0], [1500, 1500, 120], (count, 3))
        points[20:, 2] = 1.5
        return lambda: [world.air.sample(moment * apart_s, points).sum() for moment in range(moments)]

    samples(10, 1, 5)()  # compiles, or loads the compiled code
    world.air.mean(0, 1, world.area.grid())
    print("| Job (four stacks and traffic, 3 km square) | CPU s |\n|---|---|")
    report("Build the world", lambda: build_world(settings, 2))
    for count in 10, 1300:
        report(f"720 moments of {count:,} points", samples(count, 720, 5))
    for count in 100_000, 1_000_000:
        report(f"One moment of {count:,} points", samples(count, 1, 5))
    report("30 days of 10 points, hourly", samples(10, 720, 3600))
    for grid in world.area.grid(), world.area.grid(coarsen=10**-0.5):
        report(f"30-minute mean of {np.prod(grid.shape):,} voxels", lambda grid=grid: world.air.mean(0, 1800, grid))


if __name__ == "__main__":
    main()
