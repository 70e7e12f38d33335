"""Making `.venv` from the Python that `.python-version` names, and installing the pins into it."""

from __future__ import annotations

import hashlib
import os
import re
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from installer.systems import System, this_system
from installer.uv import BUILD, PINS, PYTHON_VERSION, ROOT, WHEELS_ONLY, Uv, output_of, program_in

VENV = ROOT / ".venv"
PYTHON = program_in(VENV, "python")

_CONFIGURATION = VENV / "pyvenv.cfg"
_LIBRARIES = VENV / ("Lib" if os.name == "nt" else f"lib/python{PYTHON_VERSION}") / "site-packages"
_LOCK_POLL_S = 0.5


def install(extra: str) -> None:
    """Install hsiscope with one of its extras, unless that is done and nothing has changed."""
    stamp = _LIBRARIES / f"installed-{extra}"
    if _is_current(stamp) and _has_right_python():
        return
    system = this_system()
    print(f"Installing hsiscope into {VENV}. This takes a few minutes.", file=sys.stderr)
    with _one_set_up_at_a_time():
        uv = Uv()
        if not _has_right_python():
            _make_venv(uv, system)
        # Each extra has its own stamp. One left from older pins would match again if those pins
        # were restored, although the libraries have changed since.
        for other in list(_LIBRARIES.glob("installed-*")):
            if not _is_current(other):
                other.unlink()
        _install_pins(uv, extra)
        stamp.write_text(_fingerprint())


def download_request(system: System) -> str:
    """Name the project's Python for a system, as uv's list of downloads does."""
    return f"cpython-{PYTHON_VERSION}-{system.python_build}"


def _is_current(stamp: Path) -> bool:
    return stamp.exists() and stamp.read_text() == _fingerprint()


def _fingerprint() -> str:
    """Hash the pins, `pyproject.toml` and the project's path. A change in any needs an install."""
    files = (PINS, ROOT / "pyproject.toml")
    return hashlib.sha256(b"".join(map(Path.read_bytes, files)) + bytes(ROOT)).hexdigest()


def _has_right_python() -> bool:
    """Check both which Python made `.venv` and what it runs now, as that may have changed."""
    made_by = _CONFIGURATION.read_text("utf-8", "replace") if _CONFIGURATION.exists() else ""
    if re.findall(r"^version\w* = (\d+\.\d+)", made_by, re.MULTILINE)[:1] != [PYTHON_VERSION]:
        return False
    # PyPy and free-threaded builds have the same version number, but another tag.
    question = "import sys; print(sys.implementation.cache_tag + getattr(sys, 'abiflags', ''))"
    tag = output_of(PYTHON, "-I", "-S", "-c", question)
    return tag == f"cpython-{PYTHON_VERSION.replace('.', '')}"


@contextmanager
def _one_set_up_at_a_time() -> Iterator[None]:
    """Wait for any other bootstrap, since each may clear the environments that the other uses."""
    BUILD.mkdir(exist_ok=True)
    with (BUILD / "set-up.lock").open("a") as file:
        if not _try_to_lock(file.fileno()):
            print("Waiting for another set-up in this folder to finish.", file=sys.stderr)
            while not _try_to_lock(file.fileno()):
                time.sleep(_LOCK_POLL_S)
        yield


def _try_to_lock(descriptor: int) -> bool:
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        return False
    return True


def _make_venv(uv: Uv, system: System) -> None:
    """Make `.venv` anew. An old one is removed only once the right Python is at hand."""
    if os.name == "nt" and Path(sys.prefix) == VENV:
        sys.exit("Windows cannot replace .venv while it runs. Type `deactivate`, and try again.")
    python = _obtain_python(uv, system)
    if _CONFIGURATION.exists():
        print(
            f"Replacing {VENV}, which another Python made. Any drivers of your own must be "
            "installed into it again.",
            file=sys.stderr,
        )
    options = ("--quiet", "--clear", "--relocatable", "--no-project")
    if not uv.run("venv", *options, "--python", python, VENV.name):
        sys.exit(f"Cannot make {VENV}, for the reason above. Delete it, and run this again.")


def _obtain_python(uv: Uv, system: System) -> str:
    """Find the project's Python, or else download it, and return its path."""
    # "+gil" leaves out free-threaded builds, which lack wheels. uv takes it in a search, but it
    # finds no download for a request that has it.
    request = f"cpython-{PYTHON_VERSION}+gil-{system.python_build}"
    if python := uv.find_python(request):
        return python
    uv.run("python", "install", "--no-bin", "--no-registry", download_request(system))
    return uv.find_python(request) or sys.exit(
        f"hsiscope needs Python {PYTHON_VERSION}, which is not here and could not be downloaded. "
        f"Install it (python.org, or `pyenv install {PYTHON_VERSION}`), and run this again."
    )


def _install_pins(uv: Uv, extra: str) -> None:
    # The paths are relative, because some characters of a folder's name read as syntax here.
    pins = PINS.relative_to(ROOT)
    pinned: list[str | Path] = ["--constraints", pins, "--build-constraints", pins, *WHEELS_ONLY]
    # pip is there for the lab to install its own drivers with.
    wanted = ["--python", VENV.name, "--compile-bytecode", "pip", "--editable", f".[{extra}]"]
    if not uv.run("pip", "install", *pinned, *wanted):
        sys.exit("Installing failed, for the reason above. Run this again once that is mended.")
