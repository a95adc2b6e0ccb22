"""Real photos and their labels, as people keep them."""

from pathlib import Path

import cv2
import numpy as np
import pandas as pd
from PIL import Image, ImageOps

from airswarm.environment.readers import read_table
from airswarm.errors import InputError, suggest
from airswarm.learning.vision.features import SIDE

MOST_PIXELS = 300_000_000
MOST_PHOTOS = 100_000
LARGEST_LABEL = 5000
DARKEST = 12  # of 255, for nearly the whole frame: a lens cap, or night
SUFFIXES = (".jpg", ".jpeg", ".png")
SITE_COLUMNS = ("site", "location", "place", "station", "city")
_SPELLINGS = str.maketrans("", "", " ._-")

# Pillow's own limit is below a 200-megapixel phone's.
Image.MAX_IMAGE_PIXELS = MOST_PIXELS


def load_photo(path: Path) -> np.ndarray:
    """(128, 128, 3) uint8 RGB, turned upright by its EXIF tag."""
    try:
        with Image.open(path, formats=("JPEG", "PNG")) as image:
            if image.width * image.height > MOST_PIXELS:
                raise Image.DecompressionBombError
            image.draft("RGB", (4 * SIDE, 4 * SIDE))  # JPEG decodes much faster to a fraction of its size
            ImageOps.exif_transpose(image, in_place=True)
            if image.mode.startswith("I"):  # converting would clip 16-bit grey to white
                pixels = cv2.cvtColor((np.asarray(image) >> 8).astype(np.uint8), cv2.COLOR_GRAY2RGB)
            else:
                pixels = np.asarray(image.convert("RGBA" if image.has_transparency_data else "RGB"))[..., :3]
    except Image.DecompressionBombError:
        raise InputError(f"it has over {MOST_PIXELS // 10**6} megapixels") from None
    except Image.UnidentifiedImageError:
        raise InputError("it is not a JPEG or PNG") from None
    except (OSError, ValueError, SyntaxError) as error:
        raise InputError(str(getattr(error, "strerror", None) or f"it is damaged ({error})")) from error
    photo = cv2.resize(pixels, (SIDE, SIDE), interpolation=cv2.INTER_AREA)
    if np.quantile(photo.max(axis=2), 0.98) < DARKEST:
        raise InputError("it is too dark to show haze")
    return photo


def read_labels(
    path: Path, label: str | None, site: str | None = None, **columns: str | None
) -> tuple[pd.DataFrame, str]:
    """A table by line of `file`, `path`, `label` (NaN where blank) and the given `columns`, and the label's name.

    It also has `site`, from the column so named, or else from the first of `SITE_COLUMNS` that it has.
    """
    table = read_table(path)
    names = {str(name).lower().translate(_SPELLINGS): name for name in table.columns}

    def column(wanted: str) -> pd.Series:
        name = wanted if wanted in table else names.get(wanted.lower().translate(_SPELLINGS))
        if name is None:
            raise InputError(f"{path} has no column '{wanted}'. {suggest(wanted, map(str, table.columns))}")
        return table[name]

    def refuse(wrong: pd.Series, values: pd.Series, cause: str) -> None:
        for line, value in values[wrong].head(1).items():
            shown = "blank" if pd.isna(value) else repr(value)
            raise InputError(f"{path} line {line}: {values.name} is {shown}, {cause}. Mend or remove that row.")

    if label not in (None, "aqi", "pm25"):
        raise InputError(f"the label is aqi or pm25, not '{label}'.")
    if (label := label or next((name for name in ("aqi", "pm25") if name in names), None)) is None:
        raise InputError(f"{path} has no label among {', '.join(map(str, table.columns))}. Call it aqi or pm25.")
    if len(table) > MOST_PHOTOS:
        raise InputError(f"{path} has {len(table):,} rows, over the limit of {MOST_PHOTOS:,}. Keep fewer of each day.")
    files, given = column("file"), column(label)
    values = pd.to_numeric(given, errors="coerce")
    refuse(files.isna(), files, "but must name a photo")
    refuse(given.notna() & ~values.between(0, LARGEST_LABEL), given, f"not a number from 0 to {LARGEST_LABEL}")
    labels = pd.DataFrame({"file": files.astype(str), "label": values})
    labels["path"] = [path.parent / Path(name.replace("\\", "/")) for name in labels["file"]]
    if site := site or next((name for name in SITE_COLUMNS if name in names), None):
        labels["site"] = column(site)
    for key, wanted in columns.items():
        if wanted is not None:
            labels[key] = column(wanted)
            refuse(labels[key].isna() & values.notna(), column(wanted), "but every photo needs one")
    return labels, label
