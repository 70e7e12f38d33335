"""How long work reports to whoever is waiting for it."""

from collections.abc import Callable

#: Called with what is being done and the fraction of it finished. It may raise `Cancelled`.
type Progress = Callable[[str, float], None]


def silent(step: str, fraction: float) -> None:
    """The `Progress` of work that nobody watches."""


def part_of(progress: Progress, step: str, index: int, count: int) -> Progress:
    """For one of the `count` equal parts of a step."""
    return lambda _, fraction: progress(step, (index + fraction) / count)
