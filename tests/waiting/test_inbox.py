import contextlib
import queue
import signal
import threading
import time

import pytest

import readyhook
from readyhook.attempts.inbox import Inbox

pytestmark = pytest.mark.timeout(60)


@contextlib.contextmanager
def interrupted_by(handler):
    before = signal.signal(signal.SIGUSR1, lambda *_: handler())
    timer = threading.Timer(0.05, signal.pthread_kill, (threading.get_ident(), signal.SIGUSR1))
    timer.start()
    try:
        yield
    finally:
        timer.join()
        signal.signal(signal.SIGUSR1, before)


def test_a_reader_that_is_held_up_past_its_timeout_still_gives_up():
    with interrupted_by(lambda: time.sleep(0.4)), pytest.raises(queue.Empty):
        Inbox().get(timeout=0.2)


def test_a_wait_that_is_held_up_past_its_deadline_still_ends():
    with interrupted_by(lambda: time.sleep(0.6)), pytest.raises(readyhook.NotReady):
        readyhook.wait(lambda: False, timeout=0.3, interval=10)


def test_nothing_is_lost_or_reordered_among_many_writers():
    inbox = Inbox()
    for name in "abcd":
        threading.Thread(target=lambda name=name: [inbox.put((name, n)) for n in range(2000)]).start()
    taken = [inbox.get(timeout=1e12) for _ in range(8000)]
    assert [[n for writer, n in taken if writer == name] for name in "abcd"] == [list(range(2000))] * 4
    assert inbox.empty()


def test_a_signal_handler_wakes_the_reader_that_it_interrupts():
    inbox = Inbox()
    with interrupted_by(lambda: inbox.put("stop")):
        assert inbox.get(timeout=1e12) == "stop"
