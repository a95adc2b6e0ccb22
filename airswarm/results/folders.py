"""Output that appears whole, and never replaces earlier results unless asked."""

import json
import shutil
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from airswarm import __version__
from airswarm.errors import InputError

_MARK = ".airswarm"
_DRAFT = "unfinished-"


@contextmanager
def result_folder(out: str | Path, overwrite: bool = False) -> Iterator[Path]:
    """Yield an empty draft folder that becomes `out` when the block ends well.

    Enter it before the work starts, so that a taken name is refused at once. `overwrite` replaces only what
    airswarm wrote: the user's own files in the folder stay.
    """
    out = Path(out).resolve()
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file. Give --out a folder.")
    if _taken(out) and not overwrite:
        raise InputError(f"{out} is not empty. Choose another --out, or pass --overwrite to replace its results.")
    # Inside a folder that exists, as it may be a mount point, or the only place that the user can write to.
    draft = _draft_beside(out / "results" if out.exists() else out)
    try:
        draft.mkdir(parents=True)
    except OSError as error:
        raise InputError(f"cannot write to {out}: {error.strerror}. Choose another --out.") from error
    try:
        yield draft
        if _taken(out) and not overwrite:
            kept = draft.rename(draft.with_name(draft.name.removeprefix(_DRAFT)))
            raise InputError(f"something else wrote to {out} meanwhile, so these results are kept in {kept}.")
        _publish(draft, out)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


@contextmanager
def result_file(out: str | Path, overwrite: bool = False) -> Iterator[Path]:
    """Yield a draft path, with the suffix of `out`, that becomes `out` when the block ends well."""
    out = Path(out)
    if out.is_dir():
        raise InputError(f"{out} is a folder. Give the name of a file.")
    if out.exists() and not overwrite:
        raise InputError(f"{out} exists. Choose another name, or pass --overwrite to replace it.")
    out.parent.mkdir(parents=True, exist_ok=True)
    draft = _draft_beside(out)
    try:
        yield draft
        draft.replace(out)
    finally:
        draft.unlink(missing_ok=True)


def write_summary(folder: Path, format: int, summary: Mapping[str, Any]) -> None:
    content = {"format": format, "versions": {"airswarm": __version__}, **summary}
    text = json.dumps(content, indent=2, allow_nan=False)
    (folder / "summary.json").write_text(text + "\n", encoding="utf-8")


def _taken(folder: Path) -> bool:
    return folder.exists() and any(not path.name.startswith(_DRAFT) for path in folder.iterdir())


def _draft_beside(out: Path) -> Path:
    return out.with_name(f"{_DRAFT}{uuid.uuid4().hex[:8]}-{out.name}")


def _publish(draft: Path, out: Path) -> None:
    written = sorted(path.name for path in draft.iterdir())
    (draft / _MARK).write_text("\n".join(written), encoding="utf-8")
    if not out.exists():
        draft.rename(out)
        return
    # The folder itself stays, as a shell may be standing in it; while files move, a note marks it unfinished.
    note = out / "UNFINISHED"
    note.touch()
    earlier = (out / _MARK).read_text(encoding="utf-8").splitlines() if (out / _MARK).exists() else []
    for path in list(out.iterdir()):
        if path.name in earlier or path.name in written:
            path.rename(draft / f"replaced-{path.name}")
    for name in [*written, _MARK]:
        (draft / name).replace(out / name)
    note.unlink()
