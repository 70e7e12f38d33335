"""A model is one safetensors file: arrays, and a JSON card in its metadata."""

import hashlib
import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy
from numpy.typing import NDArray

from hsiscope.core.errors import InputError
from hsiscope.formats.files import reading, require_version, writing
from hsiscope.formats.toml_settings import validated
from hsiscope.learning.model_card import FORMAT_VERSION, ModelCard

type Arrays = dict[str, NDArray[Any]]


@dataclass(frozen=True, eq=False)
class Model:
    card: ModelCard
    arrays: Arrays

    @cached_property
    def id(self) -> str:
        """A digest of the weights, which results carry to say what made them."""
        digest = hashlib.sha256()
        for name in sorted(self.arrays):
            digest.update(self.arrays[name].tobytes())
        return digest.hexdigest()[:12]


def under(prefix: str, arrays: Arrays) -> Arrays:
    return {f"{prefix}.{name}": array for name, array in arrays.items()}


def within(prefix: str, arrays: Arrays) -> Arrays:
    """The reverse of `under`, leaving out arrays with another prefix."""
    start = f"{prefix}."
    return {k.removeprefix(start): array for k, array in arrays.items() if k.startswith(start)}


def read_model(path: Path) -> Model:
    with reading(path, "an hsiscope model"), safetensors.safe_open(path, "numpy") as file:
        text = (file.metadata() or {}).get("hsiscope")
        if text is None:
            raise InputError("It holds weights, but is not a model that hsiscope trained.")
        values = json.loads(text)
        require_version(values["version"], FORMAT_VERSION)
        arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 (not a dict)
        if not all(np.isfinite(array).all() for array in arrays.values()):
            raise InputError("Some of its weights are not numbers. The file is damaged.")
        return Model(validated(ModelCard, values), arrays)


def write_model(model: Model, path: Path, *, overwrite: bool = False) -> None:
    card = model.card.model_dump_json()
    arrays = {name: np.array(array, order="C") for name, array in model.arrays.items()}
    with writing(path, overwrite=overwrite) as (draft,):
        draft.write_bytes(safetensors.numpy.save(arrays, {"hsiscope": card}))
