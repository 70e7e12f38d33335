"""Settings models kept as TOML files that people edit."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

import tomli_w
from pydantic import BaseModel, ValidationError

from hsiscope.core.errors import InputError
from hsiscope.formats.files import read_text, reading, require_version, write_text

Model = TypeVar("Model", bound=BaseModel)


def validated(model: type[Model], values: Mapping[str, Any]) -> Model:
    """Build a settings model, or say in plain words which keys are wrong."""
    try:
        return model.model_validate(values)
    except ValidationError as error:
        problems, errors = [], error.errors()
        # Pydantic also calls a list too short when it has refused the items in it.
        holders = {each["loc"][:-1] for each in errors}
        for each in errors:
            if each["type"] == "too_short" and each["loc"] in holders:
                continue
            key = ".".join(map(str, each["loc"]))
            if each["type"] == "extra_forbidden":
                known = ", ".join(f.alias or name for name, f in model.model_fields.items())
                problems.append(f"'{key}' is not a setting (the settings are {known})")
            elif each["type"] == "missing":
                problems.append(f"'{key}' is missing")
            else:
                message = each["msg"].removeprefix("Value error, ").rstrip(".")
                problems.append(f"'{key}': {message}" if key else message)
        raise InputError("; ".join(problems) + ".") from error


def read_settings(model: type[Model], path: Path, newest_version: int) -> Model:
    with reading(path, "valid TOML"):
        values = tomllib.loads(read_text(path))
        require_version(values.pop("version", 1), newest_version)
        return validated(model, values)


def write_settings(settings: BaseModel, path: Path, version: int, overwrite: bool) -> None:
    values = settings.model_dump(mode="json", by_alias=True, exclude_none=True)
    write_text(path, tomli_w.dumps({"version": version, **values}), overwrite=overwrite)
