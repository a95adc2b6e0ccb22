"""Finding the user's own modules, which a cluster's nodes do not have."""

import site
import sys
import sysconfig
from pathlib import Path


def user_modules() -> list[str]:
    """The file or folder of each imported top-level module that is not installed."""
    installed = [*site.getsitepackages(), site.getusersitepackages(), sysconfig.get_path("stdlib")]
    found = []
    for name, module in list(sys.modules.items()):
        spec = getattr(module, "__spec__", None)
        if spec is None or spec.name != name or "." in name or name == "airswarm":
            continue
        paths = spec.submodule_search_locations or ([spec.origin] if spec.has_location else [])
        found += [path for path in paths if Path(path).exists() and not any(map(Path(path).is_relative_to, installed))]
    return sorted(found)
