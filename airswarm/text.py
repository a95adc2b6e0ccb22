"""Bytes to text, for every file that users write."""

import charset_normalizer

from airswarm.errors import InputError

# Among all the encodings there are, a short file with one accent fits dozens equally well.
_USUAL = ["utf_8", "utf_16", "utf_16_le", "utf_32", "cp1252", "cp1251", "gb18030", "cp950", "cp932", "cp949"]


def decode(data: bytes, file: str, encoding: str | None = None) -> str:
    """The text in `data`, which is in `encoding` if that is given."""
    match = charset_normalizer.from_bytes(data, cp_isolation=[encoding] if encoding else _USUAL, threshold=9).best()
    if match is None:
        raise InputError(f"{file} is not text in {encoding or 'a usual encoding'}. Save it as UTF-8.")
    return str(match).removeprefix("\ufeff")
