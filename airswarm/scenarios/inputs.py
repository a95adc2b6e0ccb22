"""The user's own files that a scenario rests on."""

from pathlib import Path

from airswarm.scenarios.schema import Scenario


def input_files(scenario: Scenario) -> set[Path]:
    """Every data file that a run of `scenario` reads."""
    files = {scenario.truth, scenario.uavs.no_fly}
    if scenario.observations and scenario.observations.path:
        from airswarm.environment.readers.files import find_files  # the readers are slow to import

        files |= {*find_files(scenario.observations.path), scenario.observations.stations}
    return {Path(file) for file in files if file}
