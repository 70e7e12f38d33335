"""Making `.venv` from the Python that `.python-version` names, and installing the pins into it."""

from __future__ import annotations

import hashlib
import os
import subprocess
import sys
from pathlib import Path

from installer.systems import System, this_system
from installer.uv import PINS, ROOT, WHEELS_ONLY, Uv, program_in

VENV = ROOT / ".venv"
PYTHON = program_in(VENV, "python")
PYTHON_VERSION = (ROOT / ".python-version").read_text("utf-8").strip()


def install(extra: str) -> None:
    """Install hsiscope with one of its extras, unless that is done and nothing has changed."""
    stamp = VENV / f"installed-{extra}"
    has_right_python = _has_right_python()
    if has_right_python and stamp.exists() and stamp.read_text() == _fingerprint():
        return
    system = this_system()
    print(f"Installing hsiscope into {VENV}. This takes a few minutes.", file=sys.stderr)
    uv = Uv.fetch()
    if not has_right_python:
        _make_venv(uv, system)
    _forget_other_installations()
    # The paths are relative, because some characters of a folder's name read as syntax here.
    pins = PINS.relative_to(ROOT)
    pinned: list[str | Path] = ["--constraints", pins, "--build-constraints", pins, *WHEELS_ONLY]
    # pip is there for the lab to install its own drivers with.
    wanted = ["--python", VENV.name, "--compile-bytecode", "pip", "--editable", f".[{extra}]"]
    if not uv.run("pip", "install", *pinned, *wanted):
        sys.exit("Installing failed, for the reason above. Run this again once that is mended.")
    stamp.write_text(_fingerprint())


def _forget_other_installations() -> None:
    """Drop the stamps of other pins, which must not be trusted if those pins come back."""
    for stamp in list(VENV.glob("installed-*")):
        if stamp.read_text() != _fingerprint():
            stamp.unlink()


def _fingerprint() -> str:
    """Digest all that an installation depends on, including where the project lies."""
    files = (PINS, ROOT / "pyproject.toml", VENV / "pyvenv.cfg")
    return hashlib.sha256(b"".join(map(Path.read_bytes, files)) + bytes(ROOT)).hexdigest()


def _has_right_python() -> bool:
    """Ask `.venv` what it runs, since the Python that made it may have changed or gone."""
    # The tag tells apart what the number does not: PyPy, and builds with no interpreter lock.
    question = "import sys; print(sys.implementation.cache_tag + getattr(sys, 'abiflags', ''))"
    try:
        answer = subprocess.run([PYTHON, "-I", "-S", "-c", question], capture_output=True).stdout
    except OSError:
        return False
    is_venv = (VENV / "pyvenv.cfg").exists()
    return is_venv and answer.strip() == f"cpython-{PYTHON_VERSION.replace('.', '')}".encode()


def _make_venv(uv: Uv, system: System) -> None:
    """Find or download the right Python. An old `.venv` is removed only once that has worked."""
    if os.name == "nt" and Path(sys.prefix) == VENV:
        sys.exit("Windows cannot replace .venv while it runs. Type `deactivate`, and try again.")
    request = f"cpython-{PYTHON_VERSION}+gil-{system.python_build}"
    if not (
        uv.run("python", "find", "--quiet", "--system", "--no-project", request)
        or uv.run("python", "install", "--no-bin", "--no-registry", request)
    ):
        sys.exit(
            f"hsiscope needs Python {PYTHON_VERSION}, which is not here and could not be "
            f"downloaded. Install it (python.org, or `pyenv install {PYTHON_VERSION}`), and run "
            "this again."
        )
    if VENV.exists():
        print(
            f"Replacing {VENV}, which does not run Python {PYTHON_VERSION}. Any drivers of your "
            "own must be installed into it again.",
            file=sys.stderr,
        )
    if not uv.run("venv", "--quiet", "--clear", "--no-project", "--python", request, VENV.name):
        sys.exit(f"Cannot make {VENV}, for the reason above.")
