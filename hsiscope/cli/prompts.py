"""Asking the operator in a terminal."""

import queue
import sys
import threading

from hsiscope.acquisition.operator import await_answer
from hsiscope.core.errors import Cancelled

_answers: queue.SimpleQueue[bool] = queue.SimpleQueue()
_reading = threading.Lock()


def ask_operator(instruction: str) -> None:
    def ask() -> None:
        print(f"\n{instruction} Then press Enter.", file=sys.stderr, flush=True)
        # A read cannot be called off, so one that an earlier prompt gave up on serves this one.
        if _reading.acquire(blocking=False):
            threading.Thread(target=_read_answer, daemon=True).start()

    if not await_answer(instruction, ask, _answers):
        raise Cancelled(f"Stopped, because nobody confirmed: {instruction}")


def _read_answer() -> None:
    typed = b""
    try:
        # Unbuffered, because a thread left waiting on the buffer's lock would spoil the exit.
        with open(sys.stdin.fileno(), "rb", buffering=0, closefd=False) as keys:
            typed = keys.readline()
    finally:
        _reading.release()
        _answers.put(bool(typed))
