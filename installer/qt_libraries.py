"""Naming the system libraries that Qt lacks on Linux, and the line that installs them."""

from __future__ import annotations

import re
import shutil
import subprocess
import sys
from pathlib import Path

# Debian names a library's package after its file, except for these.
_DEBIAN_EXCEPTIONS = {
    "libglib-2.0-0": "libglib2.0-0",
    "libgthread-2.0-0": "libglib2.0-0",
}


def missing_qt_libraries(venv: Path, platform_plugin: str) -> list[str]:
    """List the system libraries that Qt's wheel needs and this Linux lacks."""
    if sys.platform != "linux" or not shutil.which("ldd"):
        return []
    qt = "lib*/python*/site-packages/PySide6/Qt"
    parts = (f"{qt}/lib/libQt6Widgets.so.6", f"{qt}/plugins/platforms/libq{platform_plugin}.so")
    files = [file for part in parts for file in venv.glob(part)]
    report = subprocess.run(["ldd", *files], capture_output=True, text=True).stdout
    return sorted(set(re.findall(r"(\S+) => not found", report)))


def install_line(libraries: list[str]) -> str:
    """Word the command that installs these libraries with this Linux's package manager."""
    if shutil.which("dnf"):
        return "sudo dnf install " + " ".join(f"'{each}()(64bit)'" for each in libraries)
    names = (re.sub(r"(?<=\d)\.so\.", "-", each).replace(".so.", "").lower() for each in libraries)
    packages = {_DEBIAN_EXCEPTIONS.get(name, name) for name in names}
    return "sudo apt-get install " + " ".join(sorted(packages))
