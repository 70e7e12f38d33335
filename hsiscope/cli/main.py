"""The `hsiscope` command. Commands import what they need when they run, to start quickly."""

import atexit
import gc
import io
import multiprocessing
import signal
import sys
from pathlib import Path
from typing import Annotated

import typer

from hsiscope.cli import (
    files,
    histology,
    importing,
    instruments,
    labels,
    margins,
    models,
    spectra,
    studies,
    validation,
)
from hsiscope.core.errors import HsiscopeError
from hsiscope.core.notices import RESEARCH_USE
from hsiscope.core.signals import ENDING_SIGNALS
from hsiscope.core.threads import keep_blas_single_threaded

app = typer.Typer(
    description="Hyperspectral imaging of surgical specimens.\n\nWith no command, or with only a "
    f"cube or a study, it opens the window.\n\n{RESEARCH_USE}",
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for _group in (
    instruments,
    files,
    importing,
    studies,
    models,
    validation,
    margins,
    spectra,
    histology,
    labels,
):
    app.add_typer(_group.app)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"hsiscope {version('hsiscope')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    multiprocessing.freeze_support()
    keep_blas_single_threaded()
    if isinstance(sys.stdout, io.TextIOWrapper):  # a pipe's encoding may lack µ, or an id's letters
        sys.stdout.reconfigure(errors="backslashreplace")
    arguments = sys.argv[1:]
    try:
        if _opens_window(arguments):
            from hsiscope.gui.application import run_window

            sys.exit(run_window(Path(arguments[0]) if arguments else None))
        # Unwinding, instead of dying on the spot, closes the shutter and seals the scan.
        for number in ENDING_SIGNALS:
            signal.signal(number, signal.default_int_handler)
        atexit.register(_skip_last_collection)
        app()
    except (HsiscopeError, OSError) as error:
        sys.exit(f"hsiscope: {error}")


def _skip_last_collection() -> None:
    """Save the 0.3 s that the garbage collector spends at exit on freeing torch's modules."""
    # Triton, which training loads, would print all that it had not freed as a leak.
    if "triton" not in sys.modules:
        gc.freeze()


def _opens_window(arguments: list[str]) -> bool:
    if len(arguments) != 1 or arguments[0].startswith("-"):
        return not arguments
    (name,) = arguments
    commands = getattr(typer.main.get_command(app), "commands", {})
    return name not in commands and (Path(name).exists() or not name.isalpha())
