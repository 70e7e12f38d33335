"""Waiting for the person at the rig, who may have walked away."""

import queue
from collections.abc import Callable

from hsiscope.core.errors import DeviceError

OPERATOR_WAIT_S = 540.0


def await_answer(
    instruction: str, ask: Callable[[], None], answers: queue.SimpleQueue[bool]
) -> bool:
    """Whether they confirm. An answer left over from before `ask` does not count."""
    while not answers.empty():
        answers.get()
    ask()
    try:
        return answers.get(timeout=OPERATOR_WAIT_S)
    except queue.Empty:
        raise DeviceError(f"Nobody confirmed in time: {instruction}") from None
