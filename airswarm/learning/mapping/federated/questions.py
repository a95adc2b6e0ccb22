"""What the server asks in a round, and what an owner answers from. Every answer is a vector that is only ever added."""

from collections.abc import Generator, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeVar
from uuid import uuid4

import numpy as np
import pandas as pd

BITS, CLIP = 44, 2.0**30
"""Answers are fixed-point numbers to 1e-4, and so are stated in units of the prior or of the noise."""
VALUE_BYTES = 4  # of a number that the server sends
_Result = TypeVar("_Result")


@dataclass(frozen=True)
class Holding:
    """One owner's readings. They only grow, so their number tells one state of them from another."""

    slot: int
    """The owner's number. The server, which holds the public readings, has the one after the last."""
    rows: tuple[int, ...]
    readings: pd.DataFrame = field(compare=False)

    @classmethod
    def of(cls, slot: int, readings: pd.DataFrame, keeper: int = 0) -> "Holding":
        """`keeper` tells apart the copies of an owner that has several."""
        return cls(slot, (keeper, len(readings)), readings)


@dataclass(frozen=True, eq=False)
class Published:
    """Something that the server sends out. Its copies are equal, so an owner can keep what it works out from one."""

    token: str = field(default_factory=lambda: uuid4().hex, init=False, repr=False)

    def __hash__(self) -> int:
        return hash(self.token)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Published) and self.token == other.token


class Question(Protocol):
    """It is sent to the owners' hosts, so it must pickle. An answer depends on nothing but it and the holding."""

    @property
    def size(self) -> int:
        """Values in an answer."""

    @property
    def sent(self) -> int:
        """Values that an owner must be sent, beyond those of earlier rounds."""

    @property
    def macs(self) -> float:
        """Roughly, the multiply-accumulates in an answer."""

    def answer(self, holding: Holding) -> np.ndarray: ...


Asking = Generator[Question, np.ndarray, _Result]
"""Yields each round's question and is sent the sum of the answers."""


@dataclass(frozen=True)
class Several:
    """Questions that share a round."""

    questions: Sequence[Question]

    @property
    def size(self) -> int:
        return sum(question.size for question in self.questions)

    @property
    def sent(self) -> int:
        return sum(question.sent for question in self.questions)

    @property
    def macs(self) -> float:
        return sum(question.macs for question in self.questions)

    def answer(self, holding: Holding) -> np.ndarray:
        return np.concatenate([question.answer(holding) for question in self.questions])

    def split(self, total: np.ndarray) -> list[np.ndarray]:
        return np.split(total, np.cumsum([question.size for question in self.questions])[:-1])


def together(*parts: Asking[Any]) -> Asking[list[Any]]:
    """Run `parts` in the same rounds, and give their results."""
    results: list[Any] = [None] * len(parts)
    totals: dict[int, Any] = dict.fromkeys(range(len(parts)))
    while True:
        questions = {}
        for rank, total in totals.items():
            try:
                questions[rank] = parts[rank].send(total)
            except StopIteration as end:
                results[rank] = end.value
        if not questions:
            return results
        several = Several(list(questions.values()))
        totals = dict(zip(questions, several.split((yield several)), strict=True))


def triangle(size: int) -> int:
    """Values in a packed symmetric matrix."""
    return size * (size + 1) // 2


def packed(matrix: np.ndarray) -> np.ndarray:
    return matrix[np.triu_indices(len(matrix))]


def unpacked(values: np.ndarray, size: int) -> np.ndarray:
    matrix = np.zeros((size, size))
    matrix[np.triu_indices(size)] = values
    return matrix + np.triu(matrix, 1).T
