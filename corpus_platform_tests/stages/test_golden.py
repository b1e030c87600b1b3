"""Fails when a stage's output changes and its version does not, which would leave stale caches.

After raising the version in the stage table, record the new output with
`python -m corpus_platform_tests.stages.test_golden`.
"""

import hashlib
import json
import tempfile
from pathlib import Path

from corpus_platform.engines.processes import ProcessPool
from corpus_platform.stages.graph import Graph
from corpus_platform.stages.runner import Runner
from corpus_platform.stages.table import STAGES
from corpus_platform_tests.workspace import DEMO

GOLDEN = Path(__file__).with_name("golden.json")


def content(name, file):
    """Parquet by its values, since its bytes follow the library's version."""
    return file.table().to_pylist() if name.endswith(".parquet") else file.digest


def outputs(scratch):
    graph = Graph.open(DEMO / "recipe.yaml", store=scratch, lock=scratch / "lock")
    Runner(graph, ProcessPool(1)).run()
    found = {}
    for stage in STAGES:
        results = [
            (
                part,
                [(name, content(name, file)) for name, file in receipt.files.items()],
                # Stamps are the times of files.
                {name: value for name, value in receipt.stats.items() if name != "stamps"},
            )
            for part, receipt in sorted(graph.receipts[stage.name].items())
            # The release's version digests the whole recipe, with every default.
            if part != "release"
        ]
        digest = hashlib.sha256(repr(results).encode()).hexdigest()[:16]
        found[stage.name] = {"version": stage.version, "output": digest}
    return found


def test_output_changes_only_with_a_version(tmp_path):
    assert outputs(tmp_path) == json.loads(GOLDEN.read_text()), __doc__


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        GOLDEN.write_text(json.dumps(outputs(Path(folder)), indent=2) + "\n")
