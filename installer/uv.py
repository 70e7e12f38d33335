"""Fetching and running uv, which finds interpreters and installs libraries for us."""

from __future__ import annotations

import os
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PINS = ROOT / "installer" / "pins.txt"
# Nothing is compiled. Spectral Python, which only the tests use, is pure Python but has no wheel.
WHEELS_ONLY = ("--only-binary", ":all:", "--no-binary", "spectral")

_HOME = ROOT / "build" / "uv"


def program_in(venv: Path, name: str) -> Path:
    """Locate a program in a virtual environment."""
    return venv / (f"Scripts/{name}.exe" if os.name == "nt" else f"bin/{name}")


class Uv:
    """Runs uv in the project's folder. Its progress goes to stderr, so `--json` stays clean."""

    def __init__(self, program: Path, mirror: str = "") -> None:
        self._program = program
        # Trust the certificates and use the mirror that pip does, as a hospital's network may ask.
        defaults = {"UV_TLS_CA_STORE": "system,bundled"}
        if mirror and "UV_INDEX_URL" not in os.environ:
            defaults["UV_DEFAULT_INDEX"] = mirror
        self._variables = {**defaults, **os.environ}
        # Without this variable, pyenv's shims obey `.python-version`.
        self._variables.pop("PYENV_VERSION", None)
        # The Python that started us may be the right one, even if it is not on the path.
        beside = [sys.base_prefix, str(Path(sys.executable).resolve().parent)]
        self._variables["PATH"] = os.pathsep.join([*beside, *os.get_exec_path()])

    @classmethod
    def fetch(cls) -> Uv:
        """Install the pinned uv under `build/`, using only the Python that is running."""
        if subprocess.call([sys.executable, "-m", "venv", "--clear", _HOME], stdout=sys.stderr):
            sys.exit(
                f"Cannot make a virtual environment in {_HOME}, for the reason above. "
                "If this Python lacks venv on Debian: sudo apt-get install python3-venv"
            )
        pip = [str(program_in(_HOME, "python")), "-m", "pip", "--disable-pip-version-check"]
        (pin,) = re.findall(r"^uv==\S+", PINS.read_text("utf-8"), re.MULTILINE)
        if subprocess.call([*pip, "install", "--only-binary", ":all:", pin], stdout=sys.stderr):
            sys.exit("Cannot download uv from the package index, for the reason above.")
        settings = subprocess.run([*pip, "config", "list"], capture_output=True, text=True).stdout
        mirrors = dict(re.findall(r"^(\S+)\.index-url='(.*)'$", settings, re.MULTILINE))
        mirror = mirrors.get(":env:") or mirrors.get("install") or mirrors.get("global", "")
        return cls(program_in(_HOME, "uv"), mirror)

    def run(self, *arguments: str | Path, **variables: str) -> bool:
        """Run one of uv's commands, with further environment variables. True means success."""
        command = [self._program, *arguments]
        return not subprocess.call(
            command, cwd=ROOT, env={**self._variables, **variables}, stdout=sys.stderr
        )
