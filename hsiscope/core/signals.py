"""The ways in which a system asks a program to end, and waiting so that they are heard."""

import signal
import time
from collections.abc import Iterator

#: Being terminated, and losing the terminal on POSIX or on Windows.
ENDING_SIGNALS = [each for each in signal.Signals if each.name in ("SIGTERM", "SIGHUP", "SIGBREAK")]

_LONGEST_DEAF_S = 0.1


def short_waits_s(timeout_s: float) -> Iterator[float]:
    """One long wait, cut into short ones between which Python runs its signal handlers.

    A signal does not wake a wait on a lock under Windows. Nor does it elsewhere, if another thread
    takes it or it comes just before the wait.
    """
    deadline_s = time.monotonic() + timeout_s
    while (left_s := deadline_s - time.monotonic()) > 0:
        yield min(left_s, _LONGEST_DEAF_S)
