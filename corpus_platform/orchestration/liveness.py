"""Noticing runs whose process was killed. Dagster would show them as running for ever."""

import fcntl
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import dagster as dg

from corpus_platform.core.files import draft_beside

KILLED = "The run's process was killed. Finished work is kept, so the next run resumes."
_RUNNING = [
    dg.DagsterRunStatus.STARTING,
    dg.DagsterRunStatus.STARTED,
    dg.DagsterRunStatus.CANCELING,
]
_WAITING = [dg.DagsterRunStatus.NOT_STARTED, dg.DagsterRunStatus.QUEUED]
_START_SECONDS = 120


def _sign_of_life(instance: dg.DagsterInstance, run_id: str) -> Path:
    return Path(instance.storage_directory()) / "alive" / run_id


@contextmanager
def alive(instance: dg.DagsterInstance, run_id: str) -> Iterator[None]:
    """Holds a lock, which the system frees however the process ends."""
    path = _sign_of_life(instance, run_id)
    path.parent.mkdir(parents=True, exist_ok=True)
    with (draft := draft_beside(path)).open("w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        draft.rename(path)
        try:
            yield
        finally:
            path.unlink(missing_ok=True)


def unfinished_runs(instance: dg.DagsterInstance) -> list[dg.DagsterRun]:
    """Those that are dead are marked as failed, and left out."""
    runs = []
    for record in instance.get_run_records(dg.RunsFilter(statuses=[*_RUNNING, *_WAITING])):
        run = record.dagster_run
        path = _sign_of_life(instance, run.run_id)
        is_alive = _is_locked(path)
        if is_alive is None:
            # Another launcher's runs may live on another machine, and Dagster watches those.
            is_local = isinstance(instance.run_launcher, dg.DefaultRunLauncher)
            age = time.time() - record.update_timestamp.timestamp()
            is_queued = run.status == dg.DagsterRunStatus.QUEUED
            is_alive = is_queued or not is_local or age < _START_SECONDS
        if is_alive:
            runs.append(run)
        elif (now := instance.get_run_by_id(run.run_id)) and not now.is_finished:
            instance.report_run_failed(now, KILLED)
            path.unlink(missing_ok=True)
    return runs


def _is_locked(path: Path) -> bool | None:
    """None while a run starts or ends."""
    try:
        with path.open() as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except FileNotFoundError:
        return None
    except BlockingIOError:
        return True
    return False if path.exists() else None
