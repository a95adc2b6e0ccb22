"""From a scenario to its results."""

from threadpoolctl import threadpool_limits

from airswarm.environment.truth.world import World, build_world
from airswarm.progress import Progress, silent
from airswarm.results.run import RunResults
from airswarm.scenarios.schema import Scenario
from airswarm.simulator.hosts import Actors
from airswarm.simulator.model import Simulation


@threadpool_limits.wrap(1)
def started(
    scenario: Scenario, actors: Actors = 0, address: str | None = None, world: World | None = None
) -> Simulation:
    """The simulation at time zero. A given `world` must be this scenario's and seed's."""
    simulation = Simulation(scenario, world or build_world(scenario, scenario.seed), actors, address)
    simulation.begin()
    return simulation


def simulate(
    scenario: Scenario,
    actors: Actors = 0,
    address: str | None = None,
    world: World | None = None,
    progress: Progress = silent,
) -> RunResults:
    """Play the scenario, map what was delivered and score it."""
    return started(scenario, actors, address, world).finish(progress)
