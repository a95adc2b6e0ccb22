"""The species that a scenario declares."""

import unicodedata
from dataclasses import replace

from pydantic import Field, field_validator

from airswarm.environment.species import BUILT_IN, CRITERIA, UG_M3, Species
from airswarm.settings import Settings

NOISE_SHARE = 0.05  # of the typical level, about that of the built-in species
_SPELLINGS = {"ug/m3": UG_M3, "mg/m3": "mg/m³", "ng/m3": "ng/m³", "ppbv": "ppb", "ppmv": "ppm"}
_SPELLINGS |= {"ppb": "ppb", "ppm": "ppm", "#/cm3": "1/cm³", "1/cm3": "1/cm³", "/cm3": "1/cm³"}


class SpeciesSettings(Settings):
    """A species of your own, or changes to a built-in one. Its levels are in its `unit`."""

    label: str | None = Field(None, min_length=1, max_length=60)
    """Its name in pictures and pages."""
    unit: str | None = Field(None, min_length=1, max_length=20)
    """µg/m³ unless given: mg/m³, ng/m³, ppb, ppm or any other, such as OU/m³. Built-in species keep µg/m³."""
    molar_mass_g: float | None = Field(None, gt=0, le=10_000)
    """Of a gas. It converts between ppb and µg/m³."""
    background: float | None = Field(None, ge=0, le=10**12)
    """Its level in the air that blows in. By default 0 for a species of your own."""
    typical: float | None = Field(None, gt=0, le=10**12)
    """A public scale for methods that may not take one from private readings. By default the background, or 1."""
    noise: float | None = Field(None, ge=0, le=10**12)
    """A sensor's white noise at zero concentration, which scales with instrument.noise_ug_m3. By default typical/20."""
    particles: bool | None = None
    """Whether sensors read it high in humid air."""
    long_lived: bool | None = None
    """Whether its background is nearly the same at every place, height and time."""

    @field_validator("unit")
    @classmethod
    def _spelt_one_way(cls, unit: str | None) -> str | None:
        plain = unicodedata.normalize("NFKC", unit or "").lower().replace("μ", "u").replace("^", "").replace(" ", "")
        return _SPELLINGS.get(plain.replace("m-3", "/m3").replace("c/m3", "/cm3"), unit)

    def species(self, name: str) -> Species:
        given = self.model_dump(exclude_none=True)
        if name not in BUILT_IN:
            typical = self.typical or self.background or 1.0
            return replace(Species(name, name, typical=typical, noise=NOISE_SHARE * typical), **given)
        for key in "unit", "molar_mass_g":
            if given.get(key, own := getattr(BUILT_IN[name], key)) != own:
                raise ValueError(f"species.{name}.{key} is fixed, as {name} is built in; declare one of another name")
        if name in CRITERIA and "background" in given:
            raise ValueError(f"give species.{name}.background as background.{name}")
        return replace(BUILT_IN[name], **given)
