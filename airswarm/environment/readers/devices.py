"""Who measured each row."""

import re

import numpy as np
import pandas as pd

from airswarm.environment.readers.columns import Columns
from airswarm.environment.readers.places import Places
from airswarm.environment.readers.sheet import labels
from airswarm.environment.readers.vocabulary import key, words


def read_devices(columns: Columns, places: Places, times: np.ndarray) -> tuple[np.ndarray, list[str], list[int]]:
    """(rows,) codes, the names they stand for, and the columns that were used."""
    sheet = columns.sheet
    keys = [key(name) for name in sheet.names]
    used = [keys.index(name) for name in columns.layout.device.split() if name in keys]
    if "device" in columns.options.columns or not used:
        used = (columns.all("device") or _other_ids(columns, times))[:1]
    if used:
        codes, names = labels(sheet.columns[used[0]])
        # Numeric codes that have been through a column of floats.
        if all(re.fullmatch(r"\d{2,}\.0|", name) for name in names):
            names = [name.removesuffix(".0") for name in names]
        for index in used[1:]:
            more_codes, more = labels(sheet.columns[index])
            codes, pairs = pd.factorize(codes * len(more) + more_codes)
            names = [f"{names[pair // len(more)]}-{more[pair % len(more)]}" for pair in pairs]
        columns.say(f"device: {' + '.join(map(columns.name, used))}")
        if "" in names:
            line = sheet.lines[np.argmax(codes == names.index(""))]
            columns.say(f"Rows without a device get the file's name (the first is line {line})")
        return codes, [name or sheet.stem for name in names], used
    name = sheet.facts.get("device", sheet.stem)
    if "lat" in places.values:
        codes, sites = pd.factorize(np.nan_to_num(places.values["lat"] + 1j * places.values["lon"]))
        stays = len(sites) <= len(codes) / 2
        if stays and len(pd.DataFrame({"time": times, "site": codes}).drop_duplicates()) > 1.5 * len(pd.unique(times)):
            columns.say("device: no such column, and many places are measured at once, so each place is one")
            return codes, [f"{name}@{site.real:.10g},{site.imag:.10g}" for site in sites], []
    columns.say(f"device: from the {'title rows' if 'device' in sheet.facts else 'name of the file'}")
    return np.zeros(len(sheet.lines), int), [name], []


def _other_ids(columns: Columns, times: np.ndarray) -> list[int]:
    """Columns such as tram_id. Unlike one that numbers the rows, they repeat, or are names that share their times."""
    sheet = columns.sheet
    found = []
    for index, column in enumerate(sheet.columns):
        if words(sheet.names[index])[-1:] == ["id"] and "device" not in columns.options.columns:
            ids = column.unique()
            named = len(pd.unique(times)) <= len(times) / 2 and str(ids[0])[:1].isalpha()
            found += [index] * (len(ids) > 1 and (len(ids) <= len(column) / 2 or named))
    return found
