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
from corpus_platform_tests.prose import bilingual, english
from corpus_platform_tests.workspace import DEMO, Workspace

GOLDEN = Path(__file__).with_name("golden.json")


def content(name, file):
    """Parquet by its values, since its bytes follow the library's version."""
    return file.table().to_pylist() if name.endswith(".parquet") else file.digest


def with_what_the_demo_lacks(folder):
    """No classifier, since the last bits of its weights may follow the processor."""
    workspace = Workspace(folder)
    workspace.write("good.jsonl", bilingual(60))
    workspace.write("crawl.jsonl", bilingual(80, 500))
    workspace.write("quiz.txt", english(504))
    workspace.write("takedown.txt", "crawl:7")
    workspace.configure(
        sources={"good": {"path": "good.jsonl"}, "crawl": {"path": "crawl.jsonl"}},
        rules=False,
        quality={"reference": "good", "classifier": False},
        benchmarks={"quiz": "quiz.txt"},
        takedown="takedown.txt",
        holdout={"documents": 3},
    )
    return workspace.recipe


def outputs(scratch):
    graphs = [
        Graph.open(DEMO / "recipe.yaml", store=scratch / "demo", lock=scratch / "lock"),
        Graph.open(with_what_the_demo_lacks(scratch)),
    ]
    for graph in graphs:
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
            for graph in graphs
            for part, receipt in sorted(graph.receipts[stage.name].items())
            # The release's version digests the whole recipe, with every default.
            if part != "release"
        ]
        assert results, f"No recipe here runs `{stage.name}`."
        digest = hashlib.sha256(repr(results).encode()).hexdigest()[:16]
        found[stage.name] = {"version": stage.version, "output": digest}
    return found


def test_output_changes_only_with_a_version(tmp_path):
    assert outputs(tmp_path) == json.loads(GOLDEN.read_text()), __doc__


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        GOLDEN.write_text(json.dumps(outputs(Path(folder)), indent=2) + "\n")
