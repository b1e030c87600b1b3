import json
import os
import shutil
import subprocess
import sys
import zipfile

import pytest
from hatchling.build import build_wheel

from corpus_platform.core.machine_code import cache_folder
from corpus_platform_tests.workspace import ROOT, copy_examples

pytestmark = pytest.mark.slow

ENTRY = """
import importlib.metadata, sys
[found] = importlib.metadata.distributions(path=[sys.argv.pop(1)])
main = found.entry_points["corpus"].load()
assert main.__code__.co_filename.startswith(str(found.locate_file("")))
main()
"""


def test_the_wheel_holds_the_whole_package_and_builds_outside_the_checkout(tmp_path, monkeypatch):
    monkeypatch.chdir(ROOT)
    with zipfile.ZipFile(tmp_path / build_wheel(str(tmp_path))) as wheel:
        wheel.extractall(site := tmp_path / "site")
        packed = {name for name in wheel.namelist() if ".dist-info/" not in name}
    files = (path for path in (ROOT / "corpus_platform").rglob("*") if path.is_file())
    assert packed == {str(p.relative_to(ROOT)) for p in files if "__pycache__" not in p.parts}

    # Compiling again would take longer than all the rest.
    shutil.copytree(cache_folder(), site / "corpus_platform/__pycache__" / cache_folder().name)
    folder = copy_examples(ROOT / "examples/tutorial", tmp_path / "elsewhere")

    def corpus(*arguments):
        command = [sys.executable, "-c", ENTRY, str(site), *arguments, "--json"]
        environment = os.environ | {"PYTHONPATH": str(site)}
        return json.loads(subprocess.check_output(command, cwd=folder, env=environment))

    assert list(corpus("init", "pages")["sources"]) == ["en", "zh"]
    assert corpus("build", "recipe.yaml")["funnel"]["documents_out"] == 7
