"""Move the project to the Python in `.python-version` and to the latest release of each library.

python -m installer.update_pins

It rewrites `pins.txt`, `requires-python` and the floors in `pyproject.toml`. If a library has no
wheel for one of the supported systems, it says which, and changes nothing.
"""

import re
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from installer.systems import OLDEST_MACOS, SYSTEMS
from installer.uv import PINS, PYTHON_VERSION, ROOT, WHEELS_ONLY, Uv

_PROJECT = ROOT / "pyproject.toml"
_HEADING = "# Versions that the tests pass with. Written by update_pins.py.\n"


def with_floors_raised(project: str, pins: str) -> str:
    """Return the text of `pyproject.toml` with each `>=` set to the pinned release."""
    pinned = dict(re.findall(r"^([\w.-]+)==(\S+)", pins, re.MULTILINE))
    project = re.sub(r'(?<=requires-python = ">=)[\d.]+', PYTHON_VERSION, project)
    return re.sub(
        r'"([\w-]+)>=[\w.]+', lambda found: f'"{found[1]}>={pinned[found[1].lower()]}', project
    )


def latest_pins(uv: Uv, scratch: Path) -> str:
    """Resolve the latest releases once for all systems, then check each system's wheels."""
    pins, tools = scratch / "pins.txt", scratch / "tools.txt"
    tools.write_text("editables\npip\n")  # The bootstrap needs these as well.
    resolve: list[str | Path] = ["pip", "compile", "--quiet", _PROJECT, tools, "--all-extras"]
    resolve += ["--python-version", PYTHON_VERSION, "--no-header", "--no-annotate", *WHEELS_ONLY]
    if not uv.run(*resolve, "--universal", "--output-file", pins):
        sys.exit("The libraries do not resolve, for the reason above.")
    for system in SYSTEMS:
        check = [*resolve, "--python-platform", system.wheel_platform, "--output-file"]
        # The pins are given as a URL, because uv would split their path at any space.
        check += [scratch / "checked.txt", "--constraints", pins.as_uri()]
        if not uv.run(*check, MACOSX_DEPLOYMENT_TARGET=f"{OLDEST_MACOS}.0"):
            sys.exit(f"Python {PYTHON_VERSION} on {system.wheel_platform} lacks the wheel above.")
    return pins.read_text("utf-8")


def main() -> None:
    with TemporaryDirectory() as scratch:
        pins = latest_pins(Uv(), Path(scratch))
    project = with_floors_raised(_PROJECT.read_text("utf-8"), pins)
    PINS.write_text(_HEADING + pins, "utf-8", newline="\n")
    _PROJECT.write_text(project, "utf-8", newline="\n")
    print(f"Pinned {len(pins.splitlines())} libraries for Python {PYTHON_VERSION}. Run .ci/run.")


if __name__ == "__main__":
    main()
