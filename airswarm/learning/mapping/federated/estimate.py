"""The published map: the owners' sums, and the public readings that the server has by then."""

from dataclasses import dataclass, field, fields, replace

import numpy as np
import pandas as pd

from airswarm.environment.species import Species
from airswarm.learning.mapping.estimate import Job
from airswarm.learning.mapping.federated.agreement import Agreement, observed, samples_held
from airswarm.learning.mapping.federated.questions import Holding
from airswarm.learning.mapping.federated.trend import TrendSums
from airswarm.learning.mapping.owner import Owner
from airswarm.learning.mapping.plumes.finding import Finding
from airswarm.learning.mapping.plumes.table import grams_per_unit, source_table
from airswarm.learning.mapping.samples import Samples, usable
from airswarm.learning.mapping.survey import Survey
from airswarm.learning.mapping.trend import Shapes, Trend
from airswarm.streams import stream

_NO_SAY = 1e6  # the error, in standard deviations of clean air, of a sample that is there only to fill a place


@dataclass(frozen=True, eq=False)
class _SummedJob(Job):
    """Its `readings` are the public ones, and its samples include the cells."""

    agreement: Agreement = field(kw_only=True)
    known: Samples = field(kw_only=True)

    @property
    def samples(self) -> Samples:
        return self.known

    @property
    def species(self) -> Species:
        return self.agreement.charter.species_of(self.pollutant)

    @property
    def places(self) -> np.ndarray:
        return self.known.where[:, :3]

    @property
    def step_s(self) -> float:
        return 0


class FederatedMap(Survey):
    def __init__(self, sums: TrendSums, finding: Finding, public: pd.DataFrame, bounds: np.ndarray | None) -> None:
        agreement, layout = sums.layout.agreement, sums.layout
        agreement = replace(agreement, charter=(charter := replace(agreement.charter, until_s=np.inf)))
        frame, holding = agreement.frame, Holding.of(charter.owners, public)
        seen, own = observed(holding, agreement), samples_held(holding, charter, agreement.pollutant)
        problem, fit = sums.fitted(layout.owner(seen) if seen else None)

        filler = replace(agreement.stand_ins[:1], stated_var=np.full(1, (_NO_SAY * sums.model.clean_sd) ** 2))
        known = _joined([part for part in (own, sums.cells) if part is not None] or [filler])
        arguments = (
            charter.species.describe(public),
            agreement.pollutant,
            charter.window,
            charter.settings,
            charter.seed,
        )
        job = _SummedJob(*arguments, bounds, agreement=agreement, known=known)
        stand_in = Owner.of(frame, frame.observe(filler, 1), Shapes.none(1)).with_model(sums.model)
        members = len(layout.plumes.ensemble.members) if layout.plumes else charter.budget.members
        rng = stream(charter.seed, "map", agreement.pollutant)
        draws = fit.draws(members, rng) if members > 1 else fit.vector[None]
        super().__init__(job, Trend([stand_in], problem, fit), 2 * charter.budget.samples, layout.plumes, draws)
        self.finding, self._charter = finding, charter

    @property
    def sources(self) -> pd.DataFrame:
        if not (self.finding.ensemble and self.finding.support):
            return super().sources
        return source_table(self.finding.ensemble, self.finding.support, grams_per_unit(self.job) * self.to_true)

    @property
    def notes(self) -> list[str]:
        return self.finding.notes

    def calibrated(self, readings: pd.DataFrame) -> pd.DataFrame:
        """Any owner can do this to its own readings, since the calibration is published with the map."""
        name = self.job.pollutant
        if (samples := self._charter.numbered(readings, name)) is None:
            return readings
        corrected = pd.Series(self.corrected(samples), usable(readings, name).index)
        return readings.assign(**{name: corrected.reindex(readings.index).fillna(readings[name])})


def _joined(parts: list[Samples]) -> Samples:
    return Samples(*(np.concatenate([getattr(part, one.name) for part in parts]) for one in fields(Samples)))
