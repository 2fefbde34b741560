"""Turns on the cores, and room in memory."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from uavdemo import memory
from uavdemo.errors import Unwanted
from uavdemo.ui import requests, turns
from uavdemo.ui.requests import Job, Progress, Requests
from uavdemo.ui.settings import HOSTED_LIMITS
from uavdemo.ui.sharing import Cores, Memory, Work


def work_of(visitor, brief_seconds=0):
    return Work(visitor, lambda: None, brief_seconds)


def unwanted():
    raise Unwanted("gone")


def test_visitors_get_equal_time_however_many_jobs_and_however_long_their_passes():
    cores, running, end = Cores(), [], time.monotonic() + 1
    jobs = [(work_of("greedy"), 0.03) for _ in range(3)] + [(work_of("modest"), 0.01)] * 2

    def compute(work, seconds):
        while time.monotonic() < end:
            with cores.turn(work):
                running.append(work)
                time.sleep(seconds)
                assert set(running) == {work}
                running.remove(work)

    with ThreadPoolExecutor(len(jobs)) as pool:
        list(pool.map(compute, *zip(*jobs, strict=True)))
    assert jobs[-1][0].seconds > 0.5 * sum(work.seconds for work, _ in jobs[:3])


def test_brief_work_waits_for_no_pass_until_it_has_had_its_time():
    cores, brief = Cores(), work_of("b", 0.01)
    with cores.turn(work_of("a")):
        with cores.turn(brief):
            time.sleep(0.02)
        checks = iter([lambda: None, unwanted])
        brief.check = lambda: next(checks)()
        with pytest.raises(Unwanted), cores.turn(brief):
            pytest.fail("it did not wait")
    with cores.turn(work_of("c")):  # the one who left holds no place
        pass


def test_memory_goes_to_what_fits_and_one_visitors_jobs_get_half():
    room = Memory(100)

    def gets(visitor, size):
        try:
            with room.held(work_of(visitor), size, unwanted):
                return True
        except Unwanted:
            return False

    with room.held(work_of("a"), 40, unwanted):
        assert [gets("a", 10), gets("a", 20), gets("b", 60), gets("b", 61)] == [1, 0, 1, 0]
        room.ceiling = 1000  # less than this process holds
        assert not gets("b", 1)
    assert gets("a", 100)


def test_a_hosts_job_pauses_without_its_page_resumes_with_it_and_at_last_ends(monkeypatch):
    monkeypatch.setattr(turns, "limits", replace(HOSTED_LIMITS, absent_seconds=1))
    monkeypatch.setattr(requests, "UNWATCHED_SECONDS", 0.1)
    monkeypatch.setattr(requests, "REFRESH_SECONDS", 0.02)
    stepped = threading.Event()

    def endless():
        while True:
            stepped.set()
            time.sleep(0.005)
            yield Progress("Counting")

    job = Job(Requests().begin(), endless)
    time.sleep(0.3)
    stepped.clear()
    assert not stepped.wait(0.1)
    assert any(stepped.is_set() for _ in job.follow())
    assert job._ended.wait(10) and "page had been closed" in job.error


@pytest.mark.parametrize(
    ("limit", "words"),
    [({"job_seconds": 0.06}, "the 0.001 minutes allowed"), ({"server_memory": 1}, "of memory")],
)
def test_a_hosts_job_ends_when_it_takes_too_much(monkeypatch, limit, words):
    monkeypatch.setattr(turns, "limits", replace(HOSTED_LIMITS, **limit))
    monkeypatch.setattr(turns, "BRIEF_SECONDS", 0.1)
    monkeypatch.setattr(memory, "CROWDED_BYTES", 1)

    def endless():
        yield Progress("Counting")
        while True:  # as a picture of many tiles, which is one step
            with turns._turn():
                time.sleep(0.01)

    list((job := Job(Requests().begin(), endless)).follow())
    assert words in job.error
