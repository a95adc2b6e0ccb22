"""What a column's name means, by the table in vocabulary.toml."""

import re
import tomllib
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import IntEnum
from functools import lru_cache
from importlib.resources import files

from airswarm.environment.species import BUILT_IN

TABLE = tomllib.loads(files(__package__).joinpath("vocabulary.toml").read_text(encoding="utf-8"))
SPECIES = (*BUILT_IN, *TABLE["species"])
"""Those known by name. A file or the user may bring others."""
GASES = tuple(name for name, species in BUILT_IN.items() if species.molar_mass_g)
QUANTITIES = tuple(dict.fromkeys([*SPECIES, *TABLE["quantities"]]))
CONCENTRATION_UNITS = ("µg/m³", "mg/m³", "ng/m³", "ppt", "ppb", "pphm", "ppm", "vol%", "count")
TIME_ROLES = ("stamp", "date", "time", "end", "year", "month", "day", "hour", "minute", "second", "offset", "elapsed")


class Rank(IntEnum):
    """How well a name fits its quantity; of several columns the lowest is read."""

    CHOSEN = -1
    PREFERRED = 0
    PLAIN = 1
    QUALIFIED = 2
    LESSER = 3
    AVERAGED = 4


@dataclass(frozen=True)
class Meaning:
    role: str | None = None
    """A quantity, or a role such as `lat` or `flag`."""
    rank: int = Rank.PLAIN
    unit: str | None = None
    zone: str = ""
    """`utc` or `local`, where the name of a time column says so."""
    about: str | None = None
    """The quantity that a flag or unit column names."""
    rest: tuple[str, ...] = ()
    """The name's words that the vocabulary does not know."""
    coarse: bool = False
    """Whether the name tells of a mean over an hour or a day."""


@dataclass(frozen=True)
class Layout:
    """What one provider's files leave unsaid."""

    title: str = ""
    has: str = ""
    gases: str | None = None
    units: dict[str, str] = field(default_factory=dict)
    names: dict[str, str] = field(default_factory=dict)
    device: str = ""
    codes: list[float] = field(default_factory=list)
    day_first: bool | None = None
    zone: str = ""
    file: str = ""
    doubt: str = ""
    tidy: bool = False
    no_rain: str = ""
    channels: list[str] = field(default_factory=list)


def words(text: str) -> list[str]:
    """`PM2.5 concMass` as pm2, 5, conc, mass."""
    text = unicodedata.normalize("NFKD", re.sub(r"(?<=[a-z\d])(?=[A-Z][a-z]|[A-Z]{2})", " ", text)).casefold()
    text = "".join(letter for letter in text if not unicodedata.combining(letter))
    # Without its point, PM1.0 would be PM10.
    text = re.sub(r"pm[ _]?1[._, ]0(?!\d)", "pm1", text)
    return re.findall(r"[a-z]+\d*|\d+(?:h|hr|hour)\b|\d+|[^\W\da-z_]+", text.replace("_", " "))


@lru_cache(maxsize=8192)
def key(text: str) -> str:
    return "".join(words(text))


def _keys(names: str) -> list[str]:
    return [key(name) for name in names.split()]


_ROLES = {name: (role, rank) for role, names in TABLE["roles"].items() for rank, name in enumerate(_keys(names))}
_NAMES = {name: quantity for quantity, entry in TABLE["quantities"].items() for name in _keys(entry["names"])}
_ALONE = {name: quantity for quantity, entry in TABLE["quantities"].items() for name in _keys(entry["alone"])}
_ALONE |= {name: species for species, names in TABLE["species"].items() for name in _keys(names)}
_FIRST = {name for entry in TABLE["quantities"].values() for name in _keys(entry.get("first", ""))}
_BESIDE = {name: set(_keys(entry["beside"])) for name, entry in TABLE["quantities"].items() if "beside" in entry}
_UNLESS = {name: set(_keys(entry.get("unless", ""))) for name, entry in TABLE["quantities"].items()}
MAST_HEIGHT = re.compile(r"(?i)(?<![a-z\d.])(\d+(?:\.\d+)?) ?m(?![a-z/\d]|[ _.]s(?![a-z]))")
"""The 10 m of `wind_speed_10m`."""
_WORDS = {kind: set(_keys(names)) for kind, names in TABLE["words"].items()}
_UNITS = {unit: re.compile(pattern) for unit, pattern in TABLE["units"]["anywhere"].items()}
_LAST_UNITS = {name: unit for unit, names in TABLE["units"]["last"].items() for name in names.split()}
# A column may be called by the way its cells are written: YY/MM/DD, HR:MN:SC.
_SPELLING = re.compile(
    r"(?=..)(?P<date>(?:(?:yy|yyyy|mm|dd)\W?){3})?[ t_]?(?P<clock>h[hr]\W?m[mn](?:\W?s[sc])?[.sf]*)?"
)
_DATUMS = {
    "height_m": "agl|ground",
    "altitude": "msl|asl|sea",
    "above_takeoff": "ato|takeoff|home|rel",
    "barometric": "baro",
}
_LAYOUTS = [Layout(**entry) for entry in TABLE["layouts"]]


def layout_of(names: Iterable[str], stem: str) -> Layout:
    present = {key(name) for name in names}
    for layout in (layout for layout in _LAYOUTS if re.search(layout.file, stem)):
        if all(present.intersection(map(key, either.split("|"))) for either in layout.has.split()):
            return layout
    return Layout()


def split_unit(text: str) -> tuple[list[str], str | None]:
    """The words of `text` other than its unit, and that unit."""
    text = unicodedata.normalize("NFKC", text.replace("º", "°"))
    folded = text.lower()
    for unit, pattern in _UNITS.items():
        if found := pattern.search(folded):
            return words(f"{text[: found.start()]} {text[found.end() :]}"), unit
    parts = words(text)
    if parts and parts[-1] in _LAST_UNITS:
        return parts[:-1], _LAST_UNITS[parts[-1]]
    return parts, "deg" if "°" in text else None


def unit_in(text: str) -> str | None:
    return split_unit(text)[1]


@lru_cache(maxsize=8192)
def understand(name: str) -> Meaning:
    """The meaning of a column's name, of a label in a title row, or of a cell in a parameter column."""
    # Canada names each column twice, as Date//Date.
    name = name[:200].partition("//")[0] if "://" not in name else name[:200]
    parts, unit = split_unit(name)
    zone = next((zone for zone in ("utc", "local") if _WORDS[zone] & set(parts)), "")
    bare = split_unit(re.sub(r"[(\[].*?[)\]]", " ", unicodedata.normalize("NFKC", name)))[0]
    whole = key(name)
    known = _ROLES.get(whole if whole in _ROLES else "".join(parts))
    # Site C is a station's name, not a column of sites in °C.
    if known and known[0] == "device" and unit and whole not in _ROLES:
        return Meaning()
    if known:
        return Meaning(*known, unit, zone)
    if spelled := _SPELLING.fullmatch(re.sub(r"\(.*\)|\[.*\]", "", name).strip("# ").lower()):
        return Meaning(
            "time" if not spelled["date"] else "stamp" if spelled["clock"] else "date", len(_ROLES), None, zone
        )
    if parts == ["t"] and unit == "s":
        return Meaning("elapsed", unit=unit)
    if quantity := _ALONE.get("".join(parts)):
        return Meaning(quantity, Rank.PREFERRED if "".join(parts) in _FIRST else Rank.PLAIN, unit)
    if measured := _quantity_in(parts, unit):
        # The C of PM2.5 C is a channel or a site.
        if measured.role in SPECIES and unit and _LAST_UNITS.get(words(name)[-1]) == unit and "/" not in name:
            return _quantity_in(words(name), None) or measured
        return measured
    zoneless = "".join(word for word in bare if word not in _WORDS["utc"] | _WORDS["local"])
    zoneless = re.sub("^(utc|gmt|local)|(utc|gmt|local)$", "", zoneless)
    zone = zone or next((zone for zone in ("utc", "local") if zone in whole.replace("gmt", "utc")), "")
    if zone and not zoneless:
        return Meaning("stamp", len(_ROLES), unit, zone)
    if known := _ROLES.get(zoneless):
        role, rank = known
        # What stands in brackets may say where a height is counted from.
        aside = key(" ".join(re.findall(r"[(\[].*?[)\]]", name)))
        if role in ("height_m", "altitude"):
            role = next((datum for datum, pattern in _DATUMS.items() if re.search(pattern, aside)), role)
        return Meaning(role, rank, unit, zone)
    if _WORDS["device"] & set(parts) and parts[-1] in _WORDS["label"]:
        return Meaning("device", len(_ROLES))
    core = [word for word in split_unit(MAST_HEIGHT.sub(" ", name))[0] if word not in _WORDS["plain"]]
    return Meaning(_ALONE.get("".join(bare)) or _ALONE.get("".join(core)), Rank.QUALIFIED, unit)


def says_nothing(name: str) -> bool:
    """Whether a name is only such words as `Mass` or `Aerosol conc.`, beside its unit."""
    return set(split_unit(name)[0]) <= _WORDS["plain"]


def _quantity_in(parts: list[str], unit: str | None) -> Meaning | None:
    found: list[str] = []
    rest: list[str] = []
    start = 0
    while start < len(parts):
        # The longest run of words wins, so that CO 2 is not CO.
        for end in range(min(len(parts), start + 7), start, -1):
            run = "".join(parts[start:end])
            if run in _NAMES:
                found.append(_NAMES[run])
                break
            if end == start + 1 or run in _WORDS["excluding"]:
                # Names run together as concMass24Hour or concNum1Hour.
                stem = run.rstrip("0123456789")
                joined = stem != run and len(stem) > 2 and stem in _WORDS["plain"] | _WORDS["excluding"]
                rest += [stem, run[len(stem) :]] if joined else [run]
                break
        start = end
    if not found:
        return None
    others = set(rest)
    for role in ("flag", "unit"):
        if others & _WORDS[role]:
            return Meaning(role, unit=unit, about=found[0])
    if len(set(found)) > 1 or others & (_WORDS["excluding"] | _UNLESS.get(found[0], set())) or unit == "count":
        return Meaning("other")
    known = set().union(*(_WORDS[kind] for kind in ("preferred", "plain", "lesser", "averaged")))
    unknown = tuple(word for word in rest if word not in known and word not in _ALONE)
    # A number may be a sensor's or a height, and letters with figures are a chip's, as BME280 is.
    if found[0] in _BESIDE and any(word not in _BESIDE[found[0]] and word.isalpha() for word in unknown):
        return Meaning(unit=unit, about=found[0], rest=unknown)
    if others & _WORDS["averaged"]:
        rank = Rank.AVERAGED
    elif others & _WORDS["lesser"]:
        rank = Rank.LESSER
    elif others & _WORDS["preferred"] and found[0] in SPECIES:
        rank = Rank.PREFERRED
    else:
        rank = Rank.QUALIFIED if unknown else Rank.PLAIN
    return Meaning(found[0], rank, unit, rest=unknown, coarse=bool(others & _WORDS["period"]))
