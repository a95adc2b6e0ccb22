"""Files of readings as one tidy table."""

from contextlib import nullcontext
from pathlib import Path
from typing import Any

import pandas as pd

from airswarm.environment.readers.files import Paths, find_files
from airswarm.environment.readers.options import ReadOptions, read_options
from airswarm.environment.readers.readings import read_readings
from airswarm.environment.species import BUILT_IN, species_in
from airswarm.errors import InputError
from airswarm.progress import Progress, silent
from airswarm.results.folders import result_file
from airswarm.results.tables import write_csv


def read(
    files: Paths,
    out: str | Path | None = None,
    *,
    options: ReadOptions | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
    **reading: Any,
) -> pd.DataFrame:
    """The tidy table of files, folders and globs; `attrs["notes"]` says how they were understood.

    Each field of `ReadOptions` is also a keyword: `read("aurn.csv", units={"no2": "ppb"}, day_first=True)`.
    `out` is a .csv or .parquet file.
    """
    options = read_options(**(options.model_dump() if options else {}) | reading)
    paths = [files] if isinstance(files, str | Path) else list(files)  # type: ignore[arg-type]
    if out is not None:
        out = Path(out)
        if out.suffix.lower() not in (".csv", ".parquet") and not out.is_dir():
            raise InputError(f"--out {out}: end the name in .csv or .parquet.")
    inputs = [*find_files(paths), *filter(None, (options.stations, options.terrain))] if out else []
    with result_file(out, overwrite, inputs=inputs) if out else nullcontext() as draft:
        result = read_readings(paths, options, progress)
        if draft:
            _write(result.table, draft)
    result.table.attrs["notes"] = result.notes
    return result.table


def _write(table: pd.DataFrame, path: Path) -> None:
    """A species that is not built in has its unit beside its name, so that it reads back."""
    own = {name: f"{name} ({species.unit})" for name, species in species_in(table).items() if name not in BUILT_IN}
    table = table.rename(columns=own)
    table.attrs = {}
    if path.suffix.lower() == ".parquet":
        table.to_parquet(path, index=False)
    else:
        write_csv(table, path)
