"""Built-in scenarios as files to start from."""

from pathlib import Path

import pandas as pd

from airswarm.errors import InputError, suggest
from airswarm.results.folders import result_file
from airswarm.scenarios.document import read_document
from airswarm.scenarios.loader import built_in_scenarios
from airswarm.scenarios.reference import commented_scenario


def init(scenario: str | None = None, out: str | Path | None = None, *, overwrite: bool = False) -> pd.DataFrame:
    """List the built-in scenarios by `name` and `description`, or write one out with every key explained.

    It goes to `out`, by default its name with `.yaml`; the one row returned then has that `file` too.
    """
    given = {name: read_document(path).data for name, path in built_in_scenarios().items()}
    table = pd.DataFrame({"name": list(given), "description": [data.get("description", "") for data in given.values()]})
    if scenario is None:
        if out is not None:
            raise InputError(f"--out needs a scenario to write. Choose from: {', '.join(given)}.")
        return table
    if scenario not in given:
        raise InputError(f"{scenario} is not a built-in scenario. {suggest(scenario, given)}")
    out = Path(out or f"{scenario}.yaml")
    with result_file(out, overwrite) as draft:
        draft.write_text(commented_scenario({"format": 1} | given[scenario]), encoding="utf-8")
    return table[table["name"] == scenario].assign(file=str(out)).reset_index(drop=True)
