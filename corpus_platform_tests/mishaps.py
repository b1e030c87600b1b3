"""Plug-ins that crash or hang on cue, and watching a command that meets them."""

import os
import signal
import subprocess
import uuid

import psutil

from corpus_platform_tests.processes import wait_for
from corpus_platform_tests.workspace import CORPUS

PLUGINS = """
import ctypes, os, signal, subprocess
from pathlib import Path
from corpus_platform import Reader, Signal

def obey(text):
    if "SEGFAULT" in text:
        ctypes.string_at(0)
    if "SIGKILL" in text:
        os.kill(os.getpid(), signal.SIGKILL)
    if "HELPER" in text:
        subprocess.Popen(["sleep", "60"], start_new_session=True)
    if "HANG" in text:
        Path(os.environ["CUE"]).touch()
        # Compiled code that holds the interpreter's lock, and never looks for signals.
        while True:
            sum(range(10**13))

class Fragile(Signal):
    def measure(self, batch):
        for text in batch["text"].to_pylist():
            obey(text)
        return {"fragile": [0] * len(batch)}

class Lines(Reader):
    def read(self, stream, name):
        for line in stream.read().decode().splitlines():
            obey(line)
            yield {"text": line}
"""


class Watched:
    """`corpus build` in a process group of its own, as a shell would start it."""

    def __init__(self, workspace, *options):
        self.cue = workspace.folder / uuid.uuid4().hex
        self.process = subprocess.Popen(
            [CORPUS, "build", workspace.recipe, *map(str, options)],
            env=os.environ | {"CUE": str(self.cue)},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )

    def once_it_hangs(self):
        """Returns its processes."""
        wait_for(lambda: self.cue.exists() or self.process.poll() is not None)
        assert self.cue.exists(), self.process.communicate()
        return psutil.Process(self.process.pid).children(recursive=True)

    def interrupt(self):
        os.killpg(self.process.pid, signal.SIGINT)
        return self.process.communicate(timeout=30)[1]
