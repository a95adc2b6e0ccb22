"""Species as data: those built in, those that a scenario declares and those that a reader meets.

There is no registry to add to. A `SpeciesSet` is an immutable value that a scenario, a world, a table or a field
carries with it, so it reaches files and other processes with them.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import AfterValidator

from airswarm.errors import InputError, suggest

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr

UG_M3 = "µg/m³"
MASS_UNITS = {UG_M3: 1.0, "mg/m³": 1e3, "ng/m³": 1e-3}
"""Each in µg/m³."""
MOLE_FRACTIONS = {"ppb": 1.0, "pphm": 10.0, "ppm": 1e3}
"""Each in ppb."""
_UDUNITS = {UG_M3: "ug m-3", "mg/m³": "mg m-3", "ng/m³": "ng m-3", "pphm": "1e-8", "1/cm³": "cm-3", "1/L": "L-1"}
GAS_CONSTANT_J_MOL_K, ATMOSPHERE_KPA, ZERO_CELSIUS_K = 8.314462618, 101.325, 273.15

# Other columns of a table of readings, and other variables of a field.
_RESERVED = {"time", "device", "kind", "lat", "lon", "x", "y", "height", "aqi", "known", "crs", "value", "flight"}


@dataclass(frozen=True)
class Species:
    """Something in the air. Its levels, like all its values in tables, fields and arrays, are in `unit`."""

    name: str
    label: str
    unit: str = UG_M3
    molar_mass_g: float | None = None
    """Of a gas, where known."""
    particles: bool = False
    """Whether it takes up water, so that an optical sensor reads high in humid air."""
    background: float = 0.0
    """The level of the air that blows in, unless a scenario sets it."""
    typical: float = 1.0
    """A public scale for a city's air, for methods that may not take one from private readings."""
    noise: float = 0.0
    """A field sensor's white noise at zero concentration."""
    long_lived: bool = False
    """Whether it lasts for years, so that its background is nearly the same at every place, height and time."""
    in_aqi: bool = False
    """Whether any AQI standard has a scale for it."""
    cf_name: str | None = None
    """Its CF standard name."""

    def ug_m3_per_ppb(self, temperature_c: float = 25.0) -> float:
        """The mass concentration of one ppb at one atmosphere, from the ideal gas law: M p / (R T)."""
        if self.molar_mass_g is None:
            raise InputError(f"{self.label} has no molar mass, so it cannot be given in ppb or ppm.")
        return self.molar_mass_g / (GAS_CONSTANT_J_MOL_K * (temperature_c + ZERO_CELSIUS_K) / ATMOSPHERE_KPA)

    @property
    def scales(self) -> dict[str, float]:
        """The units that it can be converted from, each with its size in `unit`. Gases are taken at 25 °C."""
        sizes = MOLE_FRACTIONS if self.unit in MOLE_FRACTIONS else MASS_UNITS
        if self.molar_mass_g is not None:
            sizes = MASS_UNITS | {unit: ppb * self.ug_m3_per_ppb() for unit, ppb in MOLE_FRACTIONS.items()}
        if self.unit not in sizes:
            return {self.unit: 1.0}
        return {unit: size / sizes[self.unit] for unit, size in sizes.items()}

    @property
    def ug_m3(self) -> float | None:
        """One `unit` in µg/m³. None for a count or the like, whose sources have no rate in g/s."""
        return 1 / self.scales[UG_M3] if UG_M3 in self.scales else None

    @property
    def attrs(self) -> dict[str, Any]:
        """The attributes of its variable in a field, from which `species_in` rebuilds what describes its values."""
        attrs = {
            "standard_name": self.cf_name,
            "long_name": self.label,
            "units": _UDUNITS.get(self.unit, self.unit),
            "species": self.name,
            "molar_mass_g": self.molar_mass_g,
        }
        return {key: value for key, value in attrs.items() if value is not None}


class SpeciesSet(Mapping[str, Species]):
    """Species by name, in the order of the rows or columns of the arrays that go with them."""

    def __init__(self, species: Iterable[Species] = ()) -> None:
        self._by_name = {one.name: one for one in species}
        self.names = tuple(self._by_name)

    def __getitem__(self, name: str) -> Species:
        return self._by_name[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.names)

    def __len__(self) -> int:
        return len(self.names)

    def __or__(self, other: "SpeciesSet") -> "SpeciesSet":
        return SpeciesSet([*self.values(), *other.values()])

    def __repr__(self) -> str:
        return f"SpeciesSet({', '.join(self.names)})"

    def index(self, name: str) -> int:
        return self.names.index(name)

    def only(self, names: Iterable[str]) -> "SpeciesSet":
        """Those named, in this set's order. A name that it lacks is the user's error."""
        wanted = list(names)
        for name in wanted:
            if name not in self:
                raise InputError(f"there is no species '{name}' here. {self.suggest(name)}")
        return SpeciesSet(one for one in self.values() if one.name in wanted)

    def suggest(self, word: str) -> str:
        """A sentence offering the species that `word` may mean, also where it spells one out, as `methane` does."""
        for name, one in self.items():
            spelt = (one.cf_name or "").removeprefix("mass_concentration_of_").removesuffix("_in_air")
            if plain_name(word) in (plain_name(spelt), plain_name(one.label)):
                return f"Did you mean '{name}'?"
        return suggest(word, self.names)

    def to_json(self) -> dict[str, dict[str, Any]]:
        """Those that differ from the built-in ones, as plain data for a table's `attrs` or a summary."""
        return {name: asdict(one) for name, one in self.items() if one != BUILT_IN.get(name)}

    @staticmethod
    def from_json(stored: Mapping[str, Mapping[str, Any]] | None) -> "SpeciesSet":
        """The built-in species, and those that `to_json` gave."""
        return BUILT_IN | SpeciesSet(Species(**fields) for fields in (stored or {}).values())

    def describe(self, table: "pd.DataFrame") -> "pd.DataFrame":
        """`table`, marked in place so that `species_in` finds these. pandas drops the mark in merges and joins."""
        if declared := self.to_json():
            table.attrs["species"] = declared
        return table


def species_in(data: "pd.DataFrame | xr.Dataset") -> SpeciesSet:
    """The species that a table has columns for, or a field has estimates of: the built-in ones first."""
    known = SpeciesSet.from_json(data.attrs.get("species"))
    for name, variable in data.items():
        if variable.attrs.get("species") == name:
            known |= SpeciesSet([_from_attrs(variable.attrs)])
    return known.only(name for name in known if name in data)


def _from_attrs(attrs: Mapping[str, Any]) -> Species:
    """Arithmetic between variables drops the attributes in which they differ."""
    name, mass = attrs["species"], attrs.get("molar_mass_g")
    base = BUILT_IN.get(name) or Species(name, name, "", None, cf_name=attrs.get("standard_name"))
    units = attrs.get("units", base.unit)
    unit = next((ours for ours, theirs in _UDUNITS.items() if theirs == units), units)
    mass = float(mass) if mass else base.molar_mass_g
    return replace(base, label=attrs.get("long_name", base.label), unit=unit, molar_mass_g=mass)


def plain_name(word: str) -> str:
    """`pm25` for PM2.5, pm2_5, PM₂.₅ and the like."""
    return "".join(filter(str.isalnum, word.lower())).translate(str.maketrans("₀₁₂₃₄₅₆₇₈₉", "0123456789"))


def checked_name(word: str) -> str:
    """`word` as a species' name, which has to serve as a column, a NetCDF variable and a key."""
    name = plain_name(word)
    if not re.fullmatch("[a-z][a-z0-9]{0,31}", name):
        raise ValueError(f"a species' name is up to 32 letters and digits, a letter first, not {word!r:.40}")
    if name in _RESERVED:
        raise ValueError(f"'{name}' is the name of another column, so a species cannot have it")
    return name


def named_once(given: Any) -> Any:
    """Checks a setting with species for keys, of which two spellings of one would leave only the last."""
    names: dict[str, str] = {}
    for key in given if isinstance(given, dict) else ():
        if (first := names.setdefault(plain_name(str(key)), key)) != key:
            raise ValueError(f"{first} and {key} are the same species; keep one")
    return given


SpeciesName = Annotated[str, AfterValidator(checked_name)]
"""The type of a setting that names a species. Whoever holds the `SpeciesSet` checks that it exists."""


def _built_in(name: str, label: str, cf: str, levels: tuple[float, float, float], **rest: Any) -> Species:
    background, typical, noise = map(float, levels)
    cf_name = f"mass_concentration_of_{cf}_in_air"
    return Species(name, label, background=background, typical=typical, noise=noise, cf_name=cf_name, **rest)


# The levels are the background, the typical level and a sensor's noise, in µg/m³.
CRITERIA = SpeciesSet(
    [
        _built_in("pm25", "PM2.5", "pm2p5_ambient_aerosol_particles", (30, 35, 2), particles=True, in_aqi=True),
        _built_in("pm10", "PM10", "pm10_ambient_aerosol_particles", (51, 60, 3), particles=True, in_aqi=True),
        _built_in("no2", "NO₂", "nitrogen_dioxide", (30, 35, 4), molar_mass_g=46.0055, in_aqi=True),
        _built_in("so2", "SO₂", "sulfur_dioxide", (10, 10, 3), molar_mass_g=64.064, in_aqi=True),
        _built_in("o3", "O₃", "ozone", (60, 60, 4), molar_mass_g=47.998, in_aqi=True),
        _built_in("co", "CO", "carbon_monoxide", (700, 700, 50), molar_mass_g=28.010, in_aqi=True),
    ]
)
"""The six criteria pollutants, which the AQI standards share. They are the first six rows of every simulated air."""

BUILT_IN = CRITERIA | SpeciesSet(
    [
        _built_in("ch4", "CH₄", "methane", (1300, 1350, 10), molar_mass_g=16.043, long_lived=True),  # 2 ppm
        _built_in("co2", "CO₂", "carbon_dioxide", (7.7e5, 8e5, 3600), molar_mass_g=44.009, long_lived=True),  # 428 ppm
        _built_in("bc", "Black carbon", "elemental_carbon_dry_aerosol_particles", (1.5, 2, 0.2)),
        _built_in("pm1", "PM1", "pm1_ambient_aerosol_particles", (21, 25, 2), particles=True),
        _built_in("no", "NO", "nitrogen_monoxide", (7, 15, 4), molar_mass_g=30.006),
        _built_in("nh3", "NH₃", "ammonia", (8, 10, 4), molar_mass_g=17.031, in_aqi=True),
        _built_in("h2s", "H₂S", "hydrogen_sulfide", (0.5, 2, 3), molar_mass_g=34.081),
    ]
)

PART_OF = {"bc": "pm25", "pm1": "pm25", "pm25": "pm10"}
"""Particles that are counted in a wider class too, the narrowest first."""
