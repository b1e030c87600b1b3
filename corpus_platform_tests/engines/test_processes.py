import os
from contextlib import closing
from functools import partial

import pytest

from corpus_platform.engines.engine import WorkerLostError
from corpus_platform.engines.processes import ProcessPool

PLENTY = 10**9


def test_results_come_from_other_processes_with_their_places():
    with closing(ProcessPool(2)) as pool:
        assert dict(pool.map([partial(pow, n, 2) for n in range(9)], PLENTY)) == {
            n: n * n for n in range(9)
        }
        assert os.getpid() not in dict(pool.map([os.getpid] * 4, PLENTY)).values()


def test_a_dead_worker_is_traced_to_its_job():
    jobs = [os.getpid, os.getpid, partial(os._exit, 1), *[os.getpid] * 5]
    with closing(ProcessPool(2)) as pool, pytest.raises(WorkerLostError) as lost:
        list(pool.map(jobs, PLENTY))
    assert 2 in lost.value.jobs
    assert len(lost.value.jobs) <= 2
