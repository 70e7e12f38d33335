"""Waiting for the person at the rig, who may have walked away."""

import queue
from collections.abc import Callable
from contextlib import suppress

from hsiscope.core.errors import DeviceError
from hsiscope.core.signals import short_waits_s

OPERATOR_WAIT_S = 540.0


def await_answer(
    instruction: str, ask: Callable[[], None], answers: queue.SimpleQueue[bool]
) -> bool:
    """Whether they confirm. An answer left over from before `ask` does not count."""
    while not answers.empty():
        answers.get()
    ask()
    for wait_s in short_waits_s(OPERATOR_WAIT_S):
        with suppress(queue.Empty):
            return answers.get(timeout=wait_s)
    raise DeviceError(f"Nobody confirmed in time: {instruction}")
