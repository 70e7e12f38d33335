"""The bootstrap's actions: each installs what it needs, and then runs a module in `.venv`."""

from __future__ import annotations

import subprocess
import sys

from installer.environment import PYTHON, VENV, install
from installer.qt_libraries import install_line, missing_qt_libraries
from installer.uv import ROOT

# Each action's extra, and the module that it runs.
ACTIONS = {
    "run": ("all", "hsiscope"),
    "test": ("dev", "pytest"),
    "bundle": ("bundle", "installer.build"),
}


def main(arguments: list[str], usage: str) -> int:
    """Carry out the action that the first argument names, and return its exit status."""
    if arguments in (["-h"], ["--help"]):
        print(usage)
        return 0
    if not arguments or arguments[0] not in ACTIONS:
        sys.exit(usage)
    action, *rest = arguments
    extra, module = ACTIONS[action]
    try:
        install(extra)
    except KeyboardInterrupt:
        sys.exit("Stopped. Run this again to finish setting up.")
    except OSError as error:
        sys.exit(f"Cannot set hsiscope up in {ROOT}: {error}")
    if missing := missing_qt_libraries(VENV, "offscreen" if action == "test" else "xcb"):
        advice = f"The window needs {', '.join(missing)}. Install with:\n  {install_line(missing)}"
        if action != "run" or not rest:
            sys.exit(advice)
        print(advice, file=sys.stderr)  # Subcommands work without them.
    folder = None if action == "run" else ROOT
    with subprocess.Popen([PYTHON, "-P", "-m", module, *rest], cwd=folder) as process:
        while True:
            try:
                return process.wait()
            except KeyboardInterrupt:
                continue  # hsiscope got the Ctrl-C too, and needs a moment to close the shutter.
