"""What a training run answers to: its time limit, whoever watches it, and where it can resume."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

from hsiscope.core.progress import Progress, silent


@dataclass(frozen=True)
class CurvePoint:
    """`accuracy` is on held-out training patients, and is measured only now and then."""

    member: int
    step: int
    loss: float
    accuracy: float | None


class Stopwatch:
    """Leaves out the time spent in a `Progress`, which may wait there while a sweep runs."""

    def __init__(self) -> None:
        self._started_s = time.monotonic()

    def elapsed_s(self) -> float:
        return time.monotonic() - self._started_s

    def report(self, progress: Progress, step: str, fraction: float) -> None:
        before_s = time.monotonic()
        progress(step, fraction)
        self._started_s += time.monotonic() - before_s


@dataclass(frozen=True)
class Run:
    """Attributes:
    until_s: The time on the stopwatch by which to be done.
    checkpoint: The stem of the files in which unfinished networks are kept.
    span: The part of the whole job's progress that this run makes up.
    """

    until_s: float = math.inf
    progress: Progress = silent
    on_point: Callable[[CurvePoint], None] = lambda _: None
    checkpoint: Path | None = None
    stopwatch: Stopwatch = field(default_factory=Stopwatch)
    member: int = 0
    span: tuple[float, float] = (0.0, 1.0)

    @property
    def left_s(self) -> float:
        return self.until_s - self.stopwatch.elapsed_s()

    def report(self, step: str, fraction: float) -> None:
        self.stopwatch.report(self.progress, step, fraction)

    def advance(self, fraction: float) -> None:
        first, last = self.span
        self.report("Training", first + (last - first) * fraction)

    def part(self, index: int, count: int, at_once: int = 1) -> Run:
        """One of `count` equal parts, with a fair share of the time that is left."""
        first, last = self.span
        width = (last - first) / count
        share_s = self.left_s / math.ceil((count - index) / at_once)
        return replace(
            self,
            until_s=self.stopwatch.elapsed_s() + share_s,
            checkpoint=self.checkpoint and Path(f"{self.checkpoint}-{index}"),
            member=index,
            span=(first + index * width, first + (index + 1) * width),
        )
