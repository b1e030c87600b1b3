import os
import signal
import tempfile
import time
from contextlib import closing
from functools import partial
from itertools import islice
from pathlib import Path

import psutil
import pytest

from corpus_platform.engines import hardware, processes
from corpus_platform.engines.engine import WorkerLostError
from corpus_platform.engines.processes import ProcessPool

PLENTY = 10**9


@pytest.fixture
def pool(monkeypatch):
    monkeypatch.setattr(processes, "load_kernels", lambda: None)
    with closing(ProcessPool(2)) as pool:
        yield pool


def die_at_first(tally, deaths):
    with tally.open("a") as file:
        file.write(".")
    if len(tally.read_text()) <= deaths:
        os.kill(os.getpid(), signal.SIGKILL)
    return len(tally.read_text())


class FussyError(Exception):
    def __init__(self, *, cause):
        super().__init__(cause)


def fail():
    raise FussyError(cause="no good")


def seat():
    time.sleep(0.05)
    return os.getpid(), os.getenv("CUDA_VISIBLE_DEVICES"), os.environ["OMP_NUM_THREADS"]


def test_results_come_from_two_other_processes_with_their_places(pool):
    squares = dict(pool.map([partial(pow, n, 2) for n in range(9)], PLENTY))
    assert squares == {n: n * n for n in range(9)}
    workers = set(dict(pool.map([os.getpid] * 9, PLENTY)).values())
    assert len(workers - {os.getpid()}) == 2


def test_small_work_stays_here_unless_it_is_isolated(pool):
    assert dict(pool.map([os.getpid], 0)) == {0: os.getpid()}
    assert dict(pool.map([os.getpid], 0, isolate=True)) != {0: os.getpid()}


def test_appended_jobs_are_run_by_priority(pool):
    jobs, order = [os.getpid, partial(time.sleep, 600), os.getpid, os.getpid], []
    with closing(pool.map(jobs, PLENTY)) as results:
        order.append(next(results)[0])
        jobs += [partial(os.getpid), partial(os.getpid)]
        jobs[5].priority = 1
        order += [place for place, _ in islice(results, 4)]
    assert order == [0, 2, 5, 3, 4]


def test_work_that_stays_here_takes_nothing_appended(pool):
    results = pool.map(jobs := [os.getpid], 0)
    next(results)
    jobs.append(os.getpid)
    assert not list(results)


def test_a_lost_worker_costs_only_its_own_job(pool, tmp_path):
    jobs = [partial(die_at_first, tmp_path / str(n), 2 * (n == 1)) for n in range(4)]
    assert dict(pool.map(jobs, PLENTY)) == {0: 1, 1: 3, 2: 1, 3: 1}


def test_a_job_that_kills_three_workers_is_given_up(pool, tmp_path):
    with pytest.raises(WorkerLostError, match="signal 9") as lost:
        list(pool.map([os.getpid, partial(die_at_first, tmp_path / "t", 3), os.getpid], PLENTY))
    assert lost.value.place == 1


def test_an_error_stops_the_other_jobs_and_leaves_the_pool_usable(pool):
    with pytest.raises(RuntimeError, match="FussyError: no good") as failure:
        list(pool.map([partial(time.sleep, 600), fail], PLENTY))
    assert "in fail" in str(failure.value.__cause__)
    assert dict(pool.map([partial(abs, -1)] * 2, PLENTY)) == {0: 1, 1: 1}


def test_closing_leaves_neither_workers_nor_their_scratch_files(pool):
    [worker, scratch] = (dict(pool.map([job], PLENTY))[0] for job in (os.getpid, tempfile.mkdtemp))
    pool.close()
    assert not psutil.pid_exists(worker)
    assert not Path(scratch).exists()


@pytest.mark.parametrize(
    ("gpus", "share", "jobs", "seats"),
    [
        (["3", "5"], 1, 12, [("3", "4"), ("5", "4")]),
        (["3", "5"], 0.5, 12, [("3", "2"), ("3", "2"), ("5", "2"), ("5", "2")]),
        (["3", "5"], 0.25, 2, [("3", "4"), ("5", "4")]),
        ([], 1, 12, [(None, "1")] * 8),
        ([], 1, 2, [(None, "4")] * 2),
    ],
)
def test_models_divide_the_gpus_and_cores_and_then_give_them_back(
    monkeypatch, gpus, share, jobs, seats
):
    for module in (hardware, processes):
        monkeypatch.setattr(module, "cores", lambda: 8)
    monkeypatch.setattr(processes, "load_kernels", lambda: None)
    monkeypatch.setattr(processes, "visible_gpus", gpus.copy)
    for name in ("CUDA_VISIBLE_DEVICES", "OMP_NUM_THREADS"):
        monkeypatch.delenv(name, raising=False)
    with closing(ProcessPool()) as pool:
        found = set(dict(pool.map([seat] * jobs, PLENTY, gpus=share)).values())
        assert sorted(own[1:] for own in found) == seats
        assert not any(psutil.pid_exists(pid) for pid, *_ in found)
        assert dict(pool.map([seat], PLENTY))[0][1:] == (None, "1")


@pytest.mark.torch
def test_workers_can_use_pytorch_after_this_process_has(pool, monkeypatch):
    import torch

    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    job = partial(torch.sum, torch.ones(1_000_000))
    assert job() == 1_000_000
    assert dict(pool.map([job] * 2, PLENTY, gpus=1)) == {0: 1_000_000, 1: 1_000_000}
