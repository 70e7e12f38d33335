"""Training several members of a model at once, each on a core of its own."""

import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait

from hsiscope.core.errors import Cancelled
from hsiscope.learning import hardware
from hsiscope.learning.run import CurvePoint, Run, Stopwatch

_REPORT_EVERY_S = 0.05


def side_by_side[Result](
    work: Callable[[Run], Result], run: Run, count: int, at_once: int
) -> list[Result]:
    """The results of `count` parts of a run, in order.

    The run's callbacks are called on this thread only. While its `progress` waits, every part
    stands still, and when that or a part raises, the rest are cancelled.
    """
    if at_once == 1:
        return [work(run.part(index, count)) for index in range(count)]
    done, points = [0.0] * count, deque[CurvePoint]()
    gate, stopped = threading.Lock(), threading.Event()

    def do_part(index: int) -> Result:
        def note(_step: str, fraction: float) -> None:
            with gate:
                done[index] = fraction
            if stopped.is_set():
                raise Cancelled

        note("", 0.0)
        part = run.part(index, count, at_once)
        # With a stopwatch of its own, or a pause would be taken off the run's once for each part.
        return work(Run(part.left_s, note, points.append, part.checkpoint, Stopwatch(), index))

    with hardware.one_thread(), ThreadPoolExecutor(at_once, "member") as pool:
        try:
            futures = [pool.submit(do_part, index) for index in range(count)]
            pending = set(futures)
            while pending:
                ended, pending = wait(pending, _REPORT_EVERY_S, FIRST_EXCEPTION)
                for each in ended:
                    each.result()
                while points:
                    run.on_point(points.popleft())
                with gate:
                    run.advance(sum(done) / count)
        finally:
            stopped.set()
    return [each.result() for each in futures]
