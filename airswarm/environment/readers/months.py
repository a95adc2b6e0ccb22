"""Dates whose month is named in a language other than English."""

import re
import unicodedata
from functools import cache

from airswarm.environment.readers.numbers import MONTHS

_LANGUAGES = "de fr es pt it nl ca ro pl cs sk sl hr hu sv da nb fi et lv lt el tr ru uk bg sr id ms he ar hi th"
_LETTERS = re.compile(r"[^\d\s.,/'’-]+")


def in_english(dates: list[str]) -> list[str]:
    """`14 mai 2025` as `14 may 2025`, in the languages that know the most of these dates.

    A date stays as it is if they disagree on it, as Polish and Croatian do on listopad.
    """
    said = [[_plain(word) for word in _LETTERS.findall(date)] for date in dates]
    # A weekday comes before the month, and may be spelled like another: Spanish has mar for Tuesday.
    readings = [
        [next((names[word] for word in reversed(words) if word in names), None) for words in said]
        for names in _month_names()
    ]
    known = [sum(word in names for words in said for word in words) for names in _month_names()]
    best = [months for months, count in zip(readings, known, strict=True) if count == max(known)]
    spelled = []
    for date, months in zip(dates, zip(*best, strict=True), strict=True):
        numbers = re.findall(r"\d+", date)
        agreed = len(set(months)) == 1 and months[0] and len(numbers) == 2
        day, year = sorted(numbers, key=lambda number: len(number) == 4) if agreed else ("", "")
        spelled.append(f"{day} {months[0]} {year}" if agreed else date)
    return spelled


@cache
def _month_names() -> list[dict[str, str]]:
    """For each language its months' names, full and short, from the Unicode CLDR."""
    from babel import Locale

    languages = []
    for language in _LANGUAGES.split():
        forms = Locale(language).months
        pairs = [pair for use in forms.values() for width in ("wide", "abbreviated") for pair in use[width].items()]
        pairs = [(_plain(name), MONTHS[number - 1]) for number, name in pairs]
        # Programs often cut a name to three letters, which serves where that is not two months.
        short = {(name[:3], month) for name, month in pairs}
        unique = [(name, month) for name, month in short if sum(name == other for other, _ in short) == 1]
        languages.append(dict(unique + pairs) | ({"mrz": "mar"} if language == "de" else {}))
    return languages


def _plain(word: str) -> str:
    letters = unicodedata.normalize("NFKD", word.casefold().strip("."))
    return "".join(letter for letter in letters if not unicodedata.combining(letter))
