"""Settings models kept as TOML files that people edit."""

import tomllib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import tomlkit
from pydantic import BaseModel, ValidationError
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import Table

from hsiscope.core.errors import InputError
from hsiscope.formats.files import read_text, reading, require_version, write_text


def validated[Model: BaseModel](model: type[Model], values: Mapping[str, Any]) -> Model:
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


def read_settings[Model: BaseModel](model: type[Model], path: Path, newest_version: int) -> Model:
    with reading(path, "valid TOML"):
        return _parsed(model, read_text(path), newest_version)


def write_settings(settings: BaseModel, path: Path, version: int, overwrite: bool) -> None:
    """A file that is replaced keeps its comments and layout, if it reads back right with them."""
    values = settings.model_dump(mode="json", by_alias=True, exclude_none=True)
    values = {"version": version} | {key: _laid_out(value) for key, value in values.items()}
    text = tomlkit.dumps(values)
    with suppress(OSError, InputError, TOMLKitError, ValueError):
        _update(document := tomlkit.parse(read_text(path).rstrip() + "\n"), values)
        if _parsed(type(settings), document.as_string(), version) == settings:
            text = document.as_string()
    write_text(path, text, overwrite=overwrite)


def _parsed[Model: BaseModel](model: type[Model], text: str, newest_version: int) -> Model:
    values = tomllib.loads(text)
    require_version(values.pop("version", 1), newest_version)
    return validated(model, values)


def _laid_out(value: Any) -> Any:
    """A table of figures gets a line for each row."""
    has_rows = isinstance(value, list) and any(isinstance(each, list) for each in value)
    return tomlkit.item(value).multiline(True) if has_rows else value


def _update(table: Any, values: dict[str, Any]) -> None:
    """Make a parsed table hold `values`, touching only what differs."""
    for key in table.keys() - values.keys():
        del table[key]
    for key, new in values.items():
        old = table.get(key)
        old_tables, new_tables = _tables(old), _tables(new)
        if len(old_tables) == len(new_tables) == 1:  # `[filter]` stands for one `[[filter]]`
            _update(*old_tables, *new_tables)
        elif old_tables and new_tables and isinstance(old, list):
            del old[len(new_tables) :]
            for pair in zip(old, new_tables, strict=False):
                _update(*pair)
            old.extend(new_tables[len(old) :])
        elif old is None and not new_tables:
            _insert(table, key, new)
        elif old != new:
            table[key] = new


def _tables(value: Any) -> list[Any]:
    items = value if isinstance(value, list) else [value]
    return [each for each in items if isinstance(each, dict)]


def _insert(table: Any, key: str, value: Any) -> None:
    """After the last plain key. Appended, it would part the next table from its comment."""
    plain = [name for name in table if not _tables(table[name])]
    if plain and isinstance(table, tomlkit.TOMLDocument | Table):
        last: Any = table.item(plain[-1])
        last.trivia.trail += tomlkit.dumps({key: value})
    else:
        table[key] = value
