"""Talking to the terminal: results on stdout; progress, notes and questions on stderr."""

import json
import math
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from hsiscope.core.progress import Progress


def report(as_json: bool, values: Mapping[str, Any], text: str) -> None:
    print(json.dumps(_plain(values), allow_nan=False) if as_json else text)


def note(text: str) -> None:
    print(text, file=sys.stderr)


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """A bar on a terminal. In a log, a line when each step begins and at each quarter."""
    shown: tuple[str, int] = ("", -1)
    is_terminal = sys.stderr.isatty()

    def show(step: str, fraction: float) -> None:
        nonlocal shown
        level = int(fraction * (100 if is_terminal else 4))
        if (step, level) != shown:
            shown = (step, level)
            if is_terminal:
                line = f"{step:<22}{'━' * (level * 30 // 100):<30}{fraction:5.0%}"
                print(line, end="\r", file=sys.stderr, flush=True)
            else:
                note(f"{step} {fraction:.0%}")

    try:
        yield show
    finally:
        if is_terminal and shown[0]:
            print(" " * 60, end="\r", file=sys.stderr, flush=True)


def _plain(value: Any) -> Any:
    """JSON has no NaN, so an invalid number is null. Paths and dates become text."""
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if isinstance(value, int | str | None) else str(value)
