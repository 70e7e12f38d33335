import multiprocessing
import threading
from multiprocessing.shared_memory import SharedMemory

import numpy as np
import pytest

from hsiscope.processes.channel import SLOT_BYTES, Channel


@pytest.fixture
def ends():
    memory, is_free = SharedMemory(create=True, size=SLOT_BYTES), multiprocessing.Semaphore(1)
    yield [Channel(end, memory, is_free) for end in multiprocessing.Pipe(duplex=False)]
    memory.close()
    memory.unlink()


def test_arrays_of_any_size_and_order_cross_unchanged(ends):
    reader, writer = ends
    large = np.random.default_rng(0).random((5, SLOT_BYTES // 16 + 3))
    sent = [large, large.T, large[:, ::7], np.arange(3), np.empty((0, 2))]
    threading.Thread(target=lambda: [writer.send(each) for each in (sent, "next")]).start()
    for got, expected in zip(reader.receive(60), sent, strict=True):
        assert np.array_equal(got, expected)
        assert got.flags.writeable
    assert reader.receive(60) == "next"


def test_silence_is_an_error(ends):
    with pytest.raises(TimeoutError):
        ends[0].receive(0.01)
