"""Fetching and running uv, which finds interpreters and installs libraries for us."""

from __future__ import annotations

import os
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PINS = ROOT / "installer" / "pins.txt"
BUILD = ROOT / "build"
PYTHON_VERSION = (ROOT / ".python-version").read_text("utf-8").strip()
# Nothing is compiled. Spectral Python, which only the tests use, is pure Python but has no wheel.
WHEELS_ONLY = ("--only-binary", ":all:", "--no-binary", "spectral")

_UV_VENV = BUILD / "uv"


def program_in(venv: Path, name: str) -> Path:
    """Locate a program in a virtual environment."""
    return venv / (f"Scripts/{name}.exe" if os.name == "nt" else f"bin/{name}")


def output_of(*command: str | Path, variables: dict[str, str] | None = None) -> str:
    """Run a program quietly and return what it prints, which is nothing if it cannot start."""
    try:
        done = subprocess.run(command, cwd=ROOT, env=variables, capture_output=True)
    except OSError:
        return ""
    return os.fsdecode(done.stdout).strip()


class Uv:
    """Runs the pinned uv, which it first installs under `build/` if it is not there."""

    def __init__(self) -> None:
        _fetch_uv()
        # A hospital may have its own certificates and package mirror, so use the same as pip.
        defaults = {"UV_TLS_CA_STORE": "system,bundled"}
        if "UV_INDEX_URL" not in os.environ and (mirror := _pips_mirror()):
            defaults["UV_DEFAULT_INDEX"] = mirror
        self._variables = {**defaults, **os.environ, "PATH": _path_of_interpreters()}
        self._program = program_in(_UV_VENV, "uv")

    def run(self, *arguments: str | Path, **variables: str) -> bool:
        """Run a command in the project's folder, and say whether it succeeded.

        Its progress goes to stderr, so that the output of `--json` stays clean.
        """
        command = [self._program, *arguments]
        return not subprocess.call(
            command, cwd=ROOT, env={**self._variables, **variables}, stdout=sys.stderr
        )

    def find_python(self, request: str) -> str:
        """Return the path of an installed interpreter that meets the request, or else nothing."""
        find = ("python", "find", "--system", "--no-project", request)
        return output_of(self._program, *find, variables=self._variables)


def _fetch_uv() -> None:
    """Install uv in an environment of its own, using only the Python that is running."""
    python = program_in(_UV_VENV, "python")
    (version,) = re.findall(r"^uv==(\S+)", PINS.read_text("utf-8"), re.MULTILINE)
    if output_of(python, "-I", "-m", "uv", "--version").split()[:2] == ["uv", version]:
        return
    if subprocess.call([sys.executable, "-m", "venv", "--clear", _UV_VENV], stdout=sys.stderr):
        sys.exit(
            f"Cannot make a virtual environment in {_UV_VENV}, for the reason above. "
            "If this Python lacks venv on Debian: sudo apt-get install python3-venv"
        )
    pip = "-m pip install --disable-pip-version-check --require-virtualenv --no-user"
    wanted = ["--only-binary", ":all:", f"uv=={version}"]
    if subprocess.call([python, *pip.split(), *wanted], stdout=sys.stderr):
        sys.exit("Cannot install uv from the package index, for the reason above.")


def _pips_mirror() -> str | None:
    """Read the package index that pip is set to use, since uv ignores pip's settings."""
    settings = output_of(program_in(_UV_VENV, "python"), "-m", "pip", "config", "list")
    mirrors = dict(re.findall(r"^(\S+)\.index-url='(.*)'", settings, re.MULTILINE))
    return mirrors.get(":env:") or mirrors.get("install") or mirrors.get("global")


def _path_of_interpreters() -> str:
    """Make a PATH that also has the running Python, and pyenv's Pythons in place of its shims.

    A shim hides the versions that are not selected, and stops uv if the selected one is missing.
    """
    pyenv = Path(os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv")
    running = [Path(sys.base_prefix), Path(sys.executable).resolve().parent]
    listed = [Path(each) for each in os.get_exec_path() if Path(each) != pyenv / "shims"]
    installed = sorted(pyenv.glob(f"versions/{PYTHON_VERSION}*/bin"), reverse=True)
    return os.pathsep.join(map(str, [*running, *installed, *listed]))
