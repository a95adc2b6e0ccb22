"""A folder that takes runs one at a time, survives being killed, and gets its results only when they are whole."""

import json
import os
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from types import TracebackType
from typing import Any, BinaryIO, Self

from filelock import FileLock, Timeout

from airswarm import __version__
from airswarm.errors import InputError
from airswarm.experiments.trials import Outcome, digest
from airswarm.results.folders import LOCK, check_folder, drafts_in, result_folder

FORMAT = 1
FINISHED, WORKING, NOTE = "runs.jsonl", "unfinished-runs.jsonl", "UNFINISHED"
_NOTE_TEXT = (
    "This {kind} has not finished. Run the same command again to resume it.\n"
    f"Its runs so far are in {WORKING}. Any other results here are from an earlier command.\n"
)


class OtherJob(InputError):
    """The folder holds a different job of the same kind."""

    folder: Path
    files_differ: bool


class Journal:
    """The outcomes of one `kind` of job. With no `out` they are only held in memory.

    `job` names all that decides them, and `files` holds a digest of each input; a folder with others is refused.
    Runs that failed are forgotten on opening, so they are tried again. No results replace `files` or further `inputs`.
    Use it as `with Journal(...).open() as journal`.
    """

    def __init__(
        self,
        out: str | Path | None,
        kind: str,
        job: Mapping[str, Any],
        files: Mapping[str, str],
        overwrite: bool,
        inputs: Iterable[object] = (),
    ) -> None:
        self.outcomes: dict[str, Outcome] = {}
        self._out = None if out is None else Path(out)
        self._kind, self._overwrite, self._inputs = kind, overwrite, [*files, *inputs]
        parts = {"version of airswarm": __version__, **job}
        self._header = {
            "format": FORMAT,
            "kind": kind,
            "job": {name: digest(part) for name, part in parts.items()},
            "files": dict(files),
        }
        self._cleanup = ExitStack()
        self._log: BinaryIO | None = None
        self._finished = False

    def open(self) -> Self:
        """Lock the folder, and take up the runs that it holds."""
        if self._out is not None:
            with ExitStack() as cleanup:
                self._claim(self._out, cleanup)
                self._load(self._out)
                self._cleanup = cleanup.pop_all()
        return self

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        with self._cleanup:
            if error is not None and not self.outcomes:
                self._end()
        if isinstance(error, OSError) and self._log is not None:
            raise InputError(
                f"cannot write to {self._out}: {error.strerror}. Earlier results and finished runs are kept. "
                "Mend that, then run the same command again to resume."
            ) from error

    def begin(self) -> None:
        """Mark the folder unfinished. A line that a kill or a full disk cut short is dropped."""
        if self._out is None or self._log is not None:
            return
        check_folder(self._out, True, self._kind, self._inputs)
        self._log = self._cleanup.enter_context((self._out / WORKING).open("ab", buffering=0))
        (self._out / NOTE).write_text(_NOTE_TEXT.format(kind=self._kind), encoding="utf-8")
        content = (self._out / WORKING).read_bytes()
        if content.startswith(_line(self._header)):
            self._log.truncate(content.rfind(b"\n") + 1)
        else:
            self._log.truncate(0)
            self._append(self._lines())

    def record(self, key: str, outcome: Outcome) -> None:
        self._append(_line({"key": key, **outcome}))
        self.outcomes[key] = outcome

    @contextmanager
    def results(self, view: Any = None) -> Iterator[Path | None]:
        """Yield a draft folder whose files then replace the earlier results; None if they would be the same.

        `view` holds the choices that change the report but no run.
        """
        content = self._lines() + _line({"view": digest(view)})
        if self._out is None or (self._finished and self._log is None and _holds(self._out, content)):
            yield None
            return
        self.begin()
        for stale in drafts_in(self._out):  # of a report that was cut short
            shutil.rmtree(stale, ignore_errors=True)
        with result_folder(self._out, overwrite=True, kind=self._kind, inputs=self._inputs) as draft:
            yield draft
            (draft / FINISHED).write_bytes(content)
        self._end()

    def _end(self) -> None:
        if self._out is not None and self._log is not None:
            self._log.close()  # Windows deletes no open file
            for name in (NOTE, WORKING):
                (self._out / name).unlink(missing_ok=True)

    def _claim(self, out: Path, cleanup: ExitStack) -> None:
        if out.exists() and not out.is_dir():
            raise InputError(f"{out} is a file. Give --out a folder.")
        try:
            if not out.exists():
                out.mkdir(parents=True, exist_ok=True)
                cleanup.callback(_remove_if_empty, out)
        except OSError as error:
            raise InputError(f"cannot write to {out}: {error.strerror}. Choose another --out.") from error
        lock = FileLock(out / LOCK, blocking=False)
        try:
            lock.acquire()
        except Timeout:
            raise InputError(f"another airswarm is working in {out}. Wait for it, or choose another --out.") from None
        except (OSError, NotImplementedError):  # a network file system may have no locks, or be read-only
            pass
        cleanup.callback(_unlock, lock)

    def _load(self, out: Path) -> None:
        # An unfinished job resumes even under --overwrite, which was part of the command that began it.
        for name in (WORKING,) if self._overwrite else (WORKING, FINISHED):
            header, outcomes = _read(out / name)
            if header == self._header:
                self.outcomes = {key: outcome for key, outcome in outcomes.items() if "rows" in outcome}
                self._finished = name == FINISHED and not (out / NOTE).exists()
                return
            if header is not None:
                self._refuse_other(out, header)
        check_folder(out, True, self._kind, self._inputs)
        if not self._overwrite and {path.name for path in out.iterdir()} - {WORKING, NOTE, LOCK}:
            raise InputError(f"{out} is not empty. Choose another --out, or pass --overwrite to replace its results.")

    def _refuse_other(self, out: Path, header: dict[str, Any]) -> None:
        if header["format"] != FORMAT:
            raise InputError(f"{out} holds results of format {header['format']}. Upgrade airswarm to open them.")
        if header.get("kind") != self._kind:
            raise InputError(f"{out} holds the results of `airswarm {header.get('kind')}`. Choose another --out.")
        if self._overwrite:
            return
        own: dict[str, Any] = self._header
        job, files = (
            [name for name in {**own[part], **header[part]} if own[part].get(name) != header[part].get(name)]
            for part in ("job", "files")
        )
        other = OtherJob(
            f"{out} holds a different {self._kind} (what differs: {', '.join(job or files[:3])}). "
            "Choose another --out, or pass --overwrite to replace it."
        )
        other.folder, other.files_differ = out, sorted(own["files"].values()) != sorted(header["files"].values())
        raise other

    def _lines(self) -> bytes:
        return b"".join(map(_line, [self._header, *({"key": k, **self.outcomes[k]} for k in sorted(self.outcomes))]))

    def _append(self, content: bytes) -> None:
        if self._log is not None:
            while content:
                content = content[self._log.write(content) :]
            os.fsync(self._log.fileno())


def _line(record: Mapping[str, Any]) -> bytes:
    return json.dumps(record).encode() + b"\n"


def _read(path: Path) -> tuple[dict[str, Any] | None, dict[str, Outcome]]:
    records = []
    with suppress(FileNotFoundError):
        for line in path.read_bytes().split(b"\n")[:-1]:
            with suppress(ValueError):
                records.append(json.loads(line))
    if not records or not isinstance(records[0], dict) or "format" not in records[0]:
        return None, {}
    return records[0], {record.pop("key"): record for record in records if isinstance(record, dict) and "key" in record}


def _holds(folder: Path, content: bytes) -> bool:
    return (folder / "report.html").exists() and (folder / FINISHED).read_bytes() == content


def _unlock(lock: FileLock) -> None:
    lock.release()
    with suppress(OSError):
        Path(lock.lock_file).unlink()


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()
