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
    """A write holds the window while it waits for the disk, which an export may be flushing.

    So only what must outlive a crash is `set`. The rest is noted, and goes with the next write.
    """

    def __init__(self) -> None:
        self._store = QSettings(str(config_folder() / "window.ini"), QSettings.Format.IniFormat)
        self._noted: dict[str, Any] = {}

    def get(self, key: str) -> Any:
        return self._noted.get(key, self._store.value(key))

    def note(self, key: str, value: Any) -> None:
        self._noted[key] = str(value) if isinstance(value, Path) else value

    def set(self, key: str, value: Path | str) -> None:
        if str(value) != (self.get(key) or ""):
            self.note(key, value)
            self.save()

    def save(self) -> None:
        while self._noted:
            self._store.setValue(*self._noted.popitem())
        self._store.sync()

    def path(self, key: str) -> Path | None:
        text = self.get(key)
        return Path(text) if text else None

    def last_folder(self) -> Path:
        """Where a file dialog starts."""
        return self.path("folder") or Path.home()

    def note_folder_of(self, path: Path) -> None:
        self.note("folder", path.parent)

    def recent(self) -> list[Path]:
        return [Path(line) for line in (self.get("recent") or "").splitlines()]

    def add_recent(self, path: Path) -> None:
        paths = [path, *(each for each in self.recent() if each != path)]
        self.note("recent", "\n".join(map(str, paths[:_MOST_RECENT])))
