"""Runs as the rows of a table."""

from collections.abc import Iterable

import pandas as pd

from airswarm.environment.truth.world import World
from airswarm.experiments.trials import Outcome, Row
from airswarm.scenarios.schema import Scenario


def whole_run(scenario: Scenario, world: World) -> list[Row]:
    """The summary of `airswarm run`."""
    from airswarm.simulator.run import simulate

    return [simulate(scenario, world=world).summary.dotted()]


def table_of(runs: Iterable[tuple[Row, Outcome]]) -> pd.DataFrame:
    """Each run's labels, its `error` if it failed, then its values.

    A value with the name of a label, such as the ε spent beside the ε allowed, goes under `summary.`.
    """
    rows = []
    for labels, outcome in runs:
        labels = {**labels, "error": outcome.get("error")}
        for values in outcome.get("rows", [{}]):
            own = {f"summary.{key}" if key in labels else key: value for key, value in values.items() if key != "seed"}
            rows.append(labels | own)
    return pd.DataFrame(rows).astype({"error": "str"})


def without_timing(table: pd.DataFrame) -> pd.DataFrame:
    """Only the columns that equal runs agree on."""
    return table.loc[:, ~table.columns.str.startswith("timing.")]
