import os
import subprocess
import sys

import pytest


@pytest.mark.slow
def test_every_kernel_is_reached_and_stays_in_bounds(pytestconfig):
    """Checked kernels are compiled and kept apart from the others."""
    command = [sys.executable, "-X", "faulthandler", "-m", "corpus_platform_tests.fuzzing.kernels"]
    checked = os.environ | {"NUMBA_BOUNDSCHECK": "1"}
    subprocess.run(command, env=checked, cwd=pytestconfig.rootpath, check=True)
