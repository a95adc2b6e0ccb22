"""Settings that are either a number or a range from which the seed draws one."""

from typing import Any

import numpy as np
from pydantic import BeforeValidator

Drawn = float | tuple[float, float]


def within(low: float, high: float, *, whole: bool = False, wraps: bool = False) -> BeforeValidator:
    """Checks a `Drawn` setting, with one message where a union of types would give several."""

    def check(value: Any) -> Any:
        if value is None:
            return value
        is_range = isinstance(value, list | tuple)
        ends = list(value) if is_range else [value]
        numbers = all(isinstance(end, int | float | np.number) and not isinstance(end, bool) for end in ends)
        if not numbers or len(ends) != 1 + is_range:
            raise ValueError(f"give a number, or [lowest, highest] for the seed to draw from, not {value!r:.40}")
        for end in ends:
            if not low <= end <= high:
                raise ValueError(f"must be between {low:g} and {high:g}, not {end}")
            if whole and end % 1:
                raise ValueError(f"must be a whole number, not {end}")
        if ends[0] > ends[-1] and not wraps:
            raise ValueError(f"give the lowest value first: [{ends[1]}, {ends[0]}]")
        return value

    return BeforeValidator(check)


def draw(value: Drawn, rng: np.random.Generator) -> float:
    """One value. A fixed number uses up a draw too, so fixing one setting leaves the others as they were."""
    low, high = value if isinstance(value, tuple) else (value, value)
    return float(rng.uniform(low, high))
