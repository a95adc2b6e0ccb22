"""The scenario's `phones.cells`."""

from pydantic import Field

from airswarm.environment.species import SpeciesName
from airswarm.settings import Settings


class CellSettings(Settings):
    """Rounds in which each phone sends, for every cell of a lattice, how far its readings lie from the server's map."""

    rounds: int = Field(8, ge=1, le=50)
    """Rounds for the leading species, as far as time allows. One more counts the crowd, and two serve other species."""
    deadline_s: float = Field(20, gt=0)
    """The time allowed for each. They are timed to end with the map's window."""
    size_m: float | None = Field(None, ge=20)
    """The largest side of a cell, within a limit of 2,500 cells. By default there are 3 cells a phone, up to 900."""
    pollutants: tuple[SpeciesName, ...] | None = Field(None, min_length=1)
    """What is summed; by default all that is mapped. Those after the first share a fifth of the sums' budget."""
    releases: int = Field(1, ge=1, le=1000)
    """The map's window is split into this many spans, each with its own rounds and its part of the budget."""
