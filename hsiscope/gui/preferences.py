"""What the window remembers, and where it keeps its files."""

import os
from pathlib import Path
from typing import Any

import platformdirs
from PySide6.QtCore import QSettings

_MOST_RECENT = 8


def _folder(usual: Path) -> Path:
    """`HSISCOPE_HOME` puts everything in one folder, for a portable or a shared set-up."""
    return Path(os.environ.get("HSISCOPE_HOME") or usual)


def config_folder() -> Path:
    return _folder(platformdirs.user_config_path("hsiscope", appauthor=False))


def documents_folder() -> Path:
    return _folder(platformdirs.user_documents_path() / "hsiscope")


def default_study(simulated: bool) -> Path:
    """Where scans go until the user opens a study of their own."""
    return (documents_folder() / ("Simulated study" if simulated else "My study")).resolve()


class Preferences:
    def __init__(self) -> None:
        self._store = QSettings(str(config_folder() / "window.ini"), QSettings.Format.IniFormat)

    def get(self, key: str) -> Any:
        return self._store.value(key)

    def set(self, key: str, value: Any) -> None:
        value = str(value) if isinstance(value, Path) else value
        if value != self.get(key):  # a write waits for the disk, which an export may be flushing
            self._store.setValue(key, value)
            self._store.sync()

    def path(self, key: str) -> Path | None:
        text = self.get(key)
        return Path(text) if text else None

    def recent(self) -> list[Path]:
        return [Path(line) for line in (self.get("recent") or "").splitlines()]

    def add_recent(self, path: Path) -> None:
        paths = [path, *(each for each in self.recent() if each != path)]
        self.set("recent", "\n".join(map(str, paths[:_MOST_RECENT])))
