"""Waiting for other processes, and ending them."""

import time
from contextlib import suppress

import psutil


def wait_for(condition, seconds=120):
    """The longer it has taken, the less often it asks."""
    started = time.monotonic()
    while not (found := condition()):
        waited = time.monotonic() - started
        assert waited < seconds, f"waited {seconds} s"
        time.sleep(min(0.02 + waited / 10, 0.25))
    return found


def kill_tree(pid):
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(pid)
        for each in [process, *process.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                each.kill()


def are_gone(processes):
    def is_alive(process):
        try:
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return not any(map(is_alive, processes))
