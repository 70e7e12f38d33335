"""Keeping NumPy's matrix library to one thread.

Its products here are small, and its spare threads spin between them, taking the processor from
the sweep and from the network.
"""

import os
from contextlib import AbstractContextManager
from functools import cache
from typing import Any


def keep_blas_single_threaded() -> None:
    """For the whole of one of hsiscope's own processes. Call it before NumPy is imported."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


def single_threaded_blas() -> AbstractContextManager[Any]:
    """For the length of a `with` block, in anyone's process."""
    limit: AbstractContextManager[Any] = _controller().limit(limits=1, user_api="blas")
    return limit


@cache
def _controller() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
