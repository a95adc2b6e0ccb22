"""The reader's account of what it did."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np
import pandas as pd

from airswarm.wording import counted


def quote(text: object) -> str:
    """A user's text for a message: short, and with control characters spelled out."""
    text = str(text)
    return repr(text if len(text) <= 60 else f"{text[:57]}...")


def listing(items: Iterable[str], most: int = 8) -> str:
    items = list(items)
    return ", ".join(items[:most]) + (f" and {len(items) - most:,} more" if len(items) > most else "")


class Log:
    """Gathers remarks, and what was set aside, so that a hundred files in one layout are described once."""

    def __init__(self) -> None:
        self._remarks: dict[str, list[str]] = defaultdict(list)
        self._aside: dict[tuple[str, str], list[tuple[str, np.ndarray]]] = defaultdict(list)

    def say(self, file: str, remark: str) -> None:
        if file not in self._remarks[remark]:
            self._remarks[remark].append(file)

    def set_aside(self, file: str, lines: np.ndarray, reason: str, quantity: str = "") -> None:
        """Record whole rows, or with `quantity` only its values, by their line numbers."""
        if len(lines):
            self._aside[reason, quantity].append((file, lines))

    def notes(self) -> list[str]:
        everywhere = {file for files in self._remarks.values() for file in files} - {""}
        notes = [
            remark if files == [""] or set(files) == everywhere else f"{listing(files, 2)}: {remark}"
            for remark, files in self._remarks.items()
        ]
        for (reason, quantity), places in self._aside.items():
            file, lines = places[0][0], pd.unique(np.sort(places[0][1])[:1000])
            count = sum(len(lines) for _, lines in places)
            where = f"{file} line{'s' * (len(lines) > 1)} {', '.join(map(str, lines[:5]))}"
            more = ", ..." if len(lines) > 5 or len(places) > 1 else ""
            what = counted(count, f"{quantity} value" if quantity else "row")
            notes.append(f"Set aside {what}: {reason} ({where}{more})")
        return notes

    def table(self) -> pd.DataFrame:
        """A row for each file, quantity (empty for whole rows) and reason, with its count and all its lines."""
        rows = [
            (file, quantity, reason, len(lines), lines)
            for (reason, quantity), places in self._aside.items()
            for file, lines in places
        ]
        return pd.DataFrame(rows, columns=["file", "quantity", "reason", "count", "lines"])
