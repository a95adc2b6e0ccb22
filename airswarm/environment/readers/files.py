"""From paths, folders and globs to files."""

import glob
import re
from collections.abc import Iterable
from functools import cache
from os import PathLike
from pathlib import Path

from airswarm.environment.readers.log import Log, listing
from airswarm.errors import InputError

Paths = str | PathLike[str] | Iterable[str | PathLike[str]]

MAX_BYTES = 2_000_000_000
"""For all the files together, and for each once unpacked."""
LOGS = (".gpx", ".ulg", ".bin", ".tlog", ".log", ".ict", ".data")
"""Other programs use some of these endings too, so such a file in a folder is skipped if it cannot be read."""
_WORKBOOKS, _PACKED = (".xlsx", ".xlsm", ".xls", ".ods"), (".zip", ".gz", ".bz2", ".xz")
_TABLES = (".csv", ".tsv", ".txt", ".dat", ".parquet", ".pq", *_WORKBOOKS, *_PACKED, *LOGS)
_MARK, _DRAFT = ".airswarm", re.compile(r"unfinished-[0-9a-f]{8}-")


def find_files(paths: Paths, log: Log | None = None) -> dict[Path, bool]:
    """Each file once, in order, with whether it was asked for by name or only found in a folder.

    Results that airswarm wrote are not readings, unless they are named or there is nothing else.
    """
    found: dict[Path, tuple[Path, bool]] = {}
    results: dict[Path, tuple[Path, bool]] = {}
    written = cache(_written)
    for given in [paths] if isinstance(paths, str | PathLike) else paths:
        path = Path(given).expanduser()
        matches = [path] if path.exists() else sorted(map(Path, glob.glob(str(path), recursive=True)))  # noqa: PTH207
        if not matches:
            raise InputError(f"{path}: no such file or folder. Check the path.")
        for match in (match for match in matches if match == path or not _is_draft(match)):
            files = [match]
            if match.is_dir():
                inside = (file for file in match.rglob("*") if is_table(file.relative_to(match)) and file.is_file())
                if not (files := sorted(inside)) and match == path and not (match / _MARK).exists():
                    raise InputError(f"{match} holds no tables. Give a folder with {listing(_TABLES, 20)} files.")
            for file in files:
                # Only marks inside what was asked for count: a user may keep readings anywhere.
                folders = [folder for folder in file.parents if match != path or folder.is_relative_to(path)]
                ours = any(_is_listed(file.relative_to(folder), written(folder)) for folder in folders)
                (results if ours else found).setdefault(file.resolve(), (file, file == match))
    skipped = [file for real, (file, _) in results.items() if real not in found]
    if found and skipped and log:
        folders_skipped = listing(dict.fromkeys(str(file.parent) for file in skipped), 3)
        log.say("", f"Skipped airswarm's own results in {folders_skipped}; name a file there to have it read")
    if not (found := found or results):
        raise InputError("no files given. Name a file, a folder or a glob.")
    check_size(listing((str(file) for file, _ in found.values()), 2), sum(file.stat().st_size for file in found))
    return dict(found.values())


def _written(folder: Path) -> set[str]:
    """The paths in a folder that its mark lists as airswarm's."""
    mark = folder / _MARK
    lines = mark.read_text(encoding="utf-8", errors="replace").splitlines() if mark.is_file() else []
    return {line.partition("\t")[0] for line in lines}


def _is_listed(path: Path, written: set[str]) -> bool:
    return path.as_posix() in written or path.parts[0] in written


def _is_draft(path: Path) -> bool:
    return any(_DRAFT.match(part) for part in path.parts)


def is_table(path: Path) -> bool:
    """Whether a file in a folder or an archive may hold readings, by its name."""
    hidden = any(part.startswith((".", "~$", "__MACOSX")) for part in path.parts) or _is_draft(path)
    return path.suffix.lower() in _TABLES and not hidden and not re.match("(?i)read_?me|licen[cs]e", path.name)


def check_size(file: str, size: float, most: int | None = None, unit: str = "bytes") -> None:
    if size > (limit := most or MAX_BYTES):
        raise InputError(f"{file}: over the limit of {limit:,} {unit}. Read fewer stations or a shorter period.")
