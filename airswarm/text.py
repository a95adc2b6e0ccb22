"""Bytes to text, for every file that users write."""

import charset_normalizer

from airswarm.errors import InputError

# Among all the encodings there are, a short file with one accent fits dozens equally well.
_USUAL = ["utf_8", "utf_16", "utf_32", "cp1252", "cp1251", "gb18030", "cp950", "cp932", "cp949"]


def decode(data: bytes, file: str) -> tuple[str, str]:
    """The text in `data`, and its encoding."""
    matches = charset_normalizer.from_bytes(data, cp_isolation=_USUAL, threshold=9)
    if not matches:
        raise InputError(f"{file} is not text in a usual encoding. If it is the right file, save it as UTF-8.")
    # Not `matches.best()`, which takes a UTF-8 table full of Łódź for Korean.
    match = min(matches, key=lambda match: "utf_8" not in match.could_be_from_charset)
    return str(match).removeprefix("\ufeff"), match.encoding
