import itertools
import threading
import time

import pytest

from hsiscope.core.errors import ModelError
from hsiscope.learning.run import CurvePoint, Run
from hsiscope.learning.side_by_side import side_by_side


def test_parts_run_at_once_and_report_on_the_callers_thread():
    both, reports, points = threading.Barrier(2, timeout=60), [], []

    def work(part):
        both.wait()
        part.on_point(CurvePoint(part.member, 1, 0.5, None))
        part.advance(1)
        return part.member

    run = Run(
        progress=lambda _, fraction: reports.append((threading.current_thread(), fraction)),
        on_point=points.append,
    )
    assert side_by_side(work, run, 4, 2) == [0, 1, 2, 3]
    assert sorted(each.member for each in points) == [0, 1, 2, 3]
    assert {thread for thread, _ in reports} == {threading.current_thread()}
    assert reports[-1][1] == 1


def test_each_part_has_the_time_of_its_round():
    run = Run(6000)
    shares_s = [run.part(index, 4, at_once=2).left_s for index in range(4)]
    assert shares_s == pytest.approx([3000, 3000, 6000, 6000], rel=0.01)


def test_a_pause_holds_every_part_and_is_not_counted():
    steps, gained, resumed = [], [], threading.Event()

    def work(part):
        started_s = time.monotonic()
        while not resumed.is_set():
            steps.append(part.member)
            part.advance(0.5)
            time.sleep(0.001)
        return time.monotonic() - started_s - part.stopwatch.elapsed_s()

    def pause(_step, _fraction):
        if len(set(steps)) == 2 and not resumed.is_set():
            before = len(steps)
            time.sleep(0.6)
            gained.append(len(steps) - before)
            resumed.set()

    left_out_s = side_by_side(work, Run(progress=pause), 2, 2)
    assert gained[0] <= 2  # each may finish the step that it was on
    assert min(left_out_s) > 0.1


def test_one_parts_failure_is_raised_and_ends_the_others():
    started = []

    def work(part):
        started.append(part.member)
        if part.member == 1:
            raise ModelError("Training diverged.")
        for _ in itertools.count():
            part.advance(0)
            time.sleep(0.001)

    with pytest.raises(ModelError, match="diverged"):
        side_by_side(work, Run(), 9, 2)
    assert len(started) <= 3
