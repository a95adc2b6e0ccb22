"""What the runs say of each mix: a quick look on two seeds, and a verdict on all of them."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from airswarm.experiments.runner import Runner
from airswarm.experiments.sizing.fitting import Fitting
from airswarm.experiments.sizing.mixes import Mix
from airswarm.experiments.sizing.targets import OF_SOURCES, SHARES
from airswarm.experiments.trials import Outcome, Row, scenario_trials
from airswarm.progress import Progress
from airswarm.results.comparison import margin

LOOK_SEEDS = 2


class Evidence:
    """A target is met if its one-sided 95% bound on the mean over seeds meets it in every weather."""

    def __init__(self, fitting: Fitting, seeds: range, runner: Runner, progress: Progress) -> None:
        self.fitting, self._seeds, self._runner, self._progress = fitting, seeds, runner, progress
        self.runs: dict[tuple[Mix, str, str, int], Outcome] = {}
        """By mix, further changes, weather and seed."""
        self.looks: dict[Mix, dict[str, np.ndarray]] = {}
        """The targets' means over the first seeds, by weather."""
        self.verdicts: dict[Mix, list[Row]] = {}
        """For each weather and target: `mean`, `bound`, `slack` and `sorties`."""
        self._weathers = list(fitting.weathers)
        self._perfect = np.array([float(target.key in SHARES) for target in fitting.targets])
        self._ratios = {weather: np.ones(len(fitting.targets)) for weather in self._weathers}

    def meets(self, mix: Mix) -> bool:
        """The verdict if there is one, and otherwise a forecast of it."""
        if mix in self.verdicts:
            return self.slack(mix) >= 0
        for weather in self._weathers:
            if self._forecast_slack(self.look(mix, weather), weather) < 0:
                self._weathers.sort(key=weather.__ne__)  # the next mix to fail will probably fail here too
                return False
        return True

    def known(self) -> dict[Mix, bool]:
        """What `meets` can answer without another run."""
        answers = {mix: self.slack(mix) >= 0 for mix in self.looks}
        return {mix: met for mix, met in answers.items() if not met or len(self.looks[mix]) == len(self._weathers)}

    def look(self, mix: Mix, weather: str, changes: Mapping[str, Any] | None = None) -> np.ndarray:
        if changes:
            return self._values(self._run(mix, [weather], self._seeds[:LOOK_SEEDS], changes)).mean(axis=0)
        looks = self.looks.setdefault(mix, {})
        if weather not in looks:
            looks[weather] = self._values(self._run(mix, [weather], self._seeds[:LOOK_SEEDS])).mean(axis=0)
        return looks[weather]

    def judge(self, mix: Mix, learn: bool = False) -> None:
        """Run all seeds in all weathers. With `learn`, forecasts then expect the same ratio of bound to first look.

        A share's ratio is that of its shortfalls from 1.
        """
        targets, seeds = self.fitting.targets, len(self._seeds)
        outcomes = self._run(mix, list(self.fitting.weathers), self._seeds)
        self.verdicts[mix] = []
        for number, weather in enumerate(self.fitting.weathers):
            own = outcomes[number * seeds : (number + 1) * seeds]
            values = self._values(own)
            means, signs = values.mean(axis=0), np.array([target.sign for target in targets])
            bounds = np.maximum(means - signs * margin(values.std(axis=0, ddof=1), seeds, sides=1), 0)
            first, last = self.look(mix, weather) - self._perfect, bounds - self._perfect
            if learn:
                np.divide(last, first, out=self._ratios[weather], where=first * last > 0)
            facts = {"weather": weather, "sorties": float(np.mean([_value(run, "fleet.sorties") for run in own]))}
            for target, mean, bound in zip(targets, means.tolist(), bounds.tolist(), strict=True):
                scores = {"key": target.key, "mean": mean, "bound": bound, "slack": target.slack(bound)}
                self.verdicts[mix].append(facts | scores)

    def slack(self, mix: Mix) -> float:
        """By what share the worst target is met in the worst weather tried; negative if it is missed."""
        if mix in self.verdicts:
            return self.worst(mix)["slack"]
        return min(self._forecast_slack(look, weather) for weather, look in self.looks[mix].items())

    def worst(self, mix: Mix) -> Row:
        return min(self.verdicts[mix], key=lambda row: row["slack"])

    def total(self, mix: Mix, key: str) -> float:
        """The sum of a score over the runs of `mix` that have it."""
        return float(np.nansum([_value(run, key) for name, run in self.runs.items() if name[:2] == (mix, "")]))

    def _forecast_slack(self, look: np.ndarray, weather: str) -> float:
        values = self._perfect + (look - self._perfect) * self._ratios[weather]
        return min(target.slack(value) for target, value in zip(self.fitting.targets, values.tolist(), strict=True))

    def _run(
        self, mix: Mix, weathers: Sequence[str], seeds: range, changes: Mapping[str, Any] | None = None
    ) -> list[Outcome]:
        trials = []
        for weather in weathers:
            trials += scenario_trials(self.fitting.measure, self.fitting.trial(mix, weather, changes), seeds)
        outcomes = self._runner.run(trials, lambda _, share: self._progress(f"{len(self.runs)} runs; {mix}", share))
        changed = ", ".join(f"uavs.{key}={'null' if to is None else to}" for key, to in (changes or {}).items())
        names = [(mix, changed, weather, seed) for weather in weathers for seed in seeds]
        self.runs |= dict(zip(names, outcomes, strict=True))
        return outcomes

    def _values(self, outcomes: Sequence[Outcome]) -> np.ndarray:
        """(runs, targets); NaN where a run failed or has no such score, so that its mix fails too."""
        return np.array([[_value(outcome, target.key) for target in self.fitting.targets] for outcome in outcomes])


def _value(outcome: Outcome, key: str) -> float:
    # A median over the few sources that were found would reward a mix for missing the hard ones.
    if key in OF_SOURCES and 2 * _value(outcome, "sources.found") <= _value(outcome, "sources.true"):
        return math.nan
    value = outcome["rows"][0].get(key) if "rows" in outcome else None
    return math.nan if value is None else float(value)
