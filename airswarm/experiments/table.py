"""Runs as the rows of a table."""

from collections.abc import Iterable, Sequence

import pandas as pd

from airswarm.environment.truth.world import World
from airswarm.experiments.trials import Outcome, Row
from airswarm.scenarios.schema import Scenario

ROUND_COLUMNS = ["task", "round", "t_s", "seconds", "updates", "applied", "bytes", "joules", "epsilon", "rmse"]
_ROUNDS = "_rounds"


def whole_run(scenario: Scenario, world: World) -> list[Row]:
    """The summary of `airswarm run`."""
    from airswarm.simulator.run import simulate

    return [simulate(scenario, world=world).summary.dotted()]


def run_and_rounds(scenario: Scenario, world: World) -> list[Row]:
    """The same, with each of its rounds for `rounds_of`."""
    from airswarm.simulator.run import simulate

    results = simulate(scenario, world=world)
    return [results.summary.dotted() | {_ROUNDS: results.rounds[ROUND_COLUMNS].to_dict("split")["data"]}]


def rounds_of(runs: Iterable[tuple[Row, Outcome]], labelled: Sequence[str]) -> pd.DataFrame:
    """A row for each round of each run, after the run's labels with the names `labelled`."""
    rows = [
        [*(labels[name] for name in labelled), *values]
        for labels, outcome in runs
        for values in outcome.get("rows", [{}])[0].get(_ROUNDS, ())
    ]
    return pd.DataFrame(rows, columns=[*labelled, *ROUND_COLUMNS])


def table_of(runs: Iterable[tuple[Row, Outcome]]) -> pd.DataFrame:
    """Each run's labels, its `error` if it failed, then its values.

    A value with the name of a label, such as the ε spent beside the ε allowed, goes under `summary.`.
    """
    rows = []
    for labels, outcome in runs:
        labels = {**labels, "error": outcome.get("error")}
        for values in outcome.get("rows", [{}]):
            own = {
                f"summary.{key}" if key in labels else key: value
                for key, value in values.items()
                if key not in ("seed", _ROUNDS)
            }
            rows.append(labels | own)
    return pd.DataFrame(rows).astype({"error": "str"})


def without_timing(table: pd.DataFrame) -> pd.DataFrame:
    """Only the columns that equal runs agree on."""
    return table.loc[:, ~table.columns.str.startswith("timing.")]
