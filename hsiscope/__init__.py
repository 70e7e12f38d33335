"""Hyperspectral imaging of surgical specimens. The public names are those of `hsiscope.api`."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from hsiscope.api import *  # noqa: F403


# Looked up on first use, so that the command line and drivers do not pay for importing them.
def __getattr__(name: str) -> Any:
    if name.startswith("__") or name not in __dir__():
        raise AttributeError(f"module 'hsiscope' has no attribute {name!r}")
    return getattr(importlib.import_module("hsiscope.api"), name)


def __dir__() -> list[str]:
    return list(importlib.import_module("hsiscope.api").__all__)
