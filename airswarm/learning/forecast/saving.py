"""A forecaster as one NumPy archive of numbers and JSON, which loads without running code."""

from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
import torch

from airswarm.errors import InputError
from airswarm.learning.forecast.design import Design
from airswarm.learning.forecast.graph import Graph
from airswarm.learning.forecast.model import Forecaster
from airswarm.learning.forecast.network import new_network

FORMAT = 1
FILE = "model.npz"


def save_model(model: Forecaster, path: Path) -> None:
    states = [network.state_dict() for network in model.networks]
    weights = {f"network.{name}": np.stack([state[name].numpy() for state in states]) for name in states[0]}
    graph = {name: getattr(model.graph, name) for name in ("lat_lon", "sources", "weights", "spacing_km")}
    header: dict[str, Any] = {"format": FORMAT, "design": model.design.model_dump_json(), "groups": model.groups}
    np.savez(path, allow_pickle=False, **header | graph | weights)


def load_model(path: str | Path) -> Forecaster:
    """Open a model file, or the one in a folder written by `forecast`."""
    path = Path(path) / FILE if Path(path).is_dir() else Path(path)
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as saved:
            if int(saved["format"]) > FORMAT:
                raise InputError(f"{path} has model format {saved['format']}; upgrade airswarm to open it.")
            design = Design.model_validate_json(str(saved["design"]))
            graph = Graph(saved["lat_lon"], saved["sources"], saved["weights"], float(saved["spacing_km"]))
            weights = {name.removeprefix("network."): saved[name] for name in saved if name.startswith("network.")}
            members, _, features = weights["encode.weight"].shape
            networks = [new_network(design, features, seed=0) for _ in range(members)]
            for member, network in enumerate(networks):
                network.load_state_dict({name: torch.from_numpy(values[member]) for name, values in weights.items()})
            return Forecaster(design, graph, saved["groups"], networks)
    except InputError:
        raise
    except (OSError, EOFError, BadZipFile, KeyError, TypeError, ValueError, RuntimeError) as error:
        cause = "does not exist" if isinstance(error, FileNotFoundError) else "is not a whole forecast model"
        raise InputError(f"{path} {cause}. Give --model a folder written by `airswarm forecast`.") from error
