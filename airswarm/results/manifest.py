"""A result folder's list of the files that airswarm wrote, by which they are told from the user's."""

import hashlib
import json
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median
from typing import Self

MANIFEST = ".airswarm"
"""`# KIND`, then a line for each file: its path from the folder, a tab, and its SHA-256."""

_FOLDERS_OF_0_1 = {"photos": (".png",), "figures": (".svg", ".pdf", ".csv")}
_COPYING_S = 0.05  # a copy that does not keep times may reach the list a moment before a file
_WRITING_S = 600  # no folder took longer to write


@dataclass(frozen=True)
class Manifest:
    kind: str | None = None
    """The command whose results the folder holds."""
    entries: frozenset[tuple[str, str]] = field(default_factory=frozenset)
    """(path, digest). While results are being replaced, a path has both the old digest and the new."""

    @classmethod
    def of(cls, folder: Path, kind: str) -> Self:
        """Of every file under `folder`."""
        files = [path for path in folder.rglob("*") if path.is_file()]
        return cls(kind, frozenset((path.relative_to(folder).as_posix(), file_digest(path)) for path in files))

    @classmethod
    def read(cls, folder: Path) -> Self:
        """Empty where airswarm has written nothing."""
        if not (folder / MANIFEST).is_file():
            return cls()
        lines = (folder / MANIFEST).read_text(encoding="utf-8", errors="replace").splitlines()
        if not (lines and lines[0].startswith("# ")):
            return cls(_kind_of_0_1(folder, lines), _entries_of_0_1(folder, lines))
        return cls(lines[0][2:], frozenset(line.partition("\t")[::2] for line in lines[1:]))

    @property
    def names(self) -> set[str]:
        return {name for name, _ in self.entries}

    def unchanged(self, folder: Path) -> set[str]:
        """The names of the files that are still as airswarm wrote them."""
        present = (name for name in self.names if _is_plain_file(folder, name))
        return {name for name in present if (name, file_digest(folder / name)) in self.entries}

    def write(self, folder: Path) -> None:
        lines = [f"# {self.kind}", *map("\t".join, sorted(self.entries))]
        draft = folder / f"{MANIFEST}.new"
        draft.write_text("\n".join(lines) + "\n", encoding="utf-8")
        draft.replace(folder / MANIFEST)


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _is_plain_file(folder: Path, name: str) -> bool:
    """Whether `name` is a file inside `folder`, reached through no link."""
    path = folder.resolve() / name
    return path.is_file() and path.resolve() == path and path.is_relative_to(folder.resolve())


def _kind_of_0_1(folder: Path, names: list[str]) -> str | None:
    if "forecast.csv" in names:
        return "forecast"
    if "summary.json" not in names:
        return "vtk" if names else None
    with suppress(OSError, ValueError, LookupError, TypeError):
        return str(json.loads((folder / "summary.json").read_bytes())["kind"])
    return "unknown"


def _entries_of_0_1(folder: Path, names: list[str]) -> frozenset[tuple[str, str]]:
    """airswarm 0.1 listed only top-level names, and did so last. A file is its own if it dates from just before."""
    inner = [
        f"{name}/{path.name}"
        for name in _FOLDERS_OF_0_1.keys() & names
        for path in (folder / name).glob("*")
        if path.suffix in _FOLDERS_OF_0_1[name]
    ]
    times = {name: (folder / name).stat().st_mtime for name in [*names, *inner] if _is_plain_file(folder, name)}
    listed_s = (folder / MANIFEST).stat().st_mtime
    # Only the top level dates the folder, as the user's files may outnumber ours below it.
    written_s = min(median([times[name] for name in names if name in times] or [0]), listed_s + _WRITING_S)
    first_s, last_s = min(listed_s, written_s) - _WRITING_S, max(listed_s, written_s) + _COPYING_S
    return frozenset(
        (name, file_digest(folder / name) if first_s <= time_s <= last_s else "changed")
        for name, time_s in times.items()
    )
