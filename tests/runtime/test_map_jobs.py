import threading

import numpy as np
import pytest

from widemargin._runtime import threads

PATIENCE = 60


def test_jobs_overlap_share_the_threads_and_keep_their_order():
    meeting = threading.Barrier(3, timeout=PATIENCE)

    def job(number):
        meeting.wait()
        return number, threads.current(), np.geterr()["over"]

    with threads.limit(3), np.errstate(over="raise"):
        assert threads.map_jobs(job, range(6), pytest.fail) == [(n, 1, "raise") for n in range(6)]
        assert threads.current() == 3


@pytest.mark.parametrize("failing", [0, 1])
def test_an_error_cancels_the_other_jobs_and_waits_for_them(failing):
    meeting, cancelled, ended = threading.Barrier(2, timeout=PATIENCE), threading.Event(), []

    def job(number):
        meeting.wait()
        if number == failing:
            raise ZeroDivisionError
        ended.append(cancelled.wait(PATIENCE))

    with threads.limit(2), pytest.raises(ZeroDivisionError):
        threads.map_jobs(job, range(9), cancelled.set)
    assert ended == [True]


def test_the_caller_does_it_all_if_no_thread_starts(monkeypatch):
    def refuse(thread):
        raise RuntimeError("can't start new thread")

    monkeypatch.setattr(threading.Thread, "start", refuse)
    with threads.limit(4):
        assert threads.map_jobs(abs, [-1, -2, -3], pytest.fail) == [1, 2, 3]
