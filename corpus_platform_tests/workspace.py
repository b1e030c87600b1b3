"""A folder with data and a recipe, driven as a user would."""

import json
import shutil
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import yaml

import corpus_platform
from corpus_platform.core.files import files_under

CORPUS = str(Path(sys.executable).with_name("corpus"))
ROOT = Path(__file__).parents[1]
DEMO = ROOT / "examples" / "demo"
SMALL_TOKENIZER = {"vocab_size": 800}
UNFILTERED = {"rules": False, "languages": "any"}
VERBATIM = UNFILTERED | {"cleaning": False, "dedup": False}


def jsonl(records):
    """A string stands for a record with that text."""
    rows = ({"id": n, "text": r} if isinstance(r, str) else r for n, r in enumerate(records))
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows).encode()


class Workspace:
    def __init__(self, folder):
        self.folder = folder
        self.recipe = folder / "recipe.yaml"

    def write(self, name, content):
        """`content` is bytes, text, or records to write as JSONL."""
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        data = content.encode() if isinstance(content, str) else content
        path.write_bytes(data if isinstance(data, bytes) else jsonl(data))
        return path

    def configure(self, **recipe):
        """By default one source, `data/`, and no tokenizer."""
        recipe = {"sources": {"data": {"path": "data"}}, "tokenizer": False} | recipe
        self.write("recipe.yaml", yaml.safe_dump(recipe, allow_unicode=True, sort_keys=False))

    def build(self, overrides=(), workers=1, **options):
        return corpus_platform.build(self.recipe, overrides=overrides, workers=workers, **options)

    def query(self, sql, overrides=()):
        return list(corpus_platform.query(self.recipe, sql, overrides=overrides))

    def ledger(self, columns="*", overrides=()):
        return self.query(
            f"select {columns} from documents order by source, file, record", overrides
        )

    def curate(self, records, **recipe):
        """Build these records, and return their rows of the ledger."""
        self.write("data/records.jsonl", records)
        self.configure(**recipe)
        self.build()
        return self.ledger()

    def run(self, *arguments):
        command = [CORPUS, *map(str, arguments)]
        return subprocess.run(command, cwd=self.folder, capture_output=True, text=True, check=False)


def ran(release):
    """The stages in which a build ran something, and how many tasks."""
    return {stage: count["ran"] for stage, count in release.tasks.items() if count["ran"]}


def data_files(release):
    names = (name for name in files_under(release.path) if "/" in name)
    return {name: (release.path / name).read_bytes() for name in names}


def released_documents(release, split="train"):
    paths = (release.path / name for name in release.config["paths"]["jsonl"][split])
    return [json.loads(line) for p in paths for line in pa.input_stream(p).read().splitlines()]


def packed_rows(release, split="train"):
    paths = (release.path / name for name in release.config["paths"]["parquet"][split])
    return [row for path in paths for row in pq.read_table(path).to_pylist()]


def unpack(rows):
    """Each document's ids, put together from its pieces."""
    pieces = defaultdict(dict)
    for row in rows:
        start = 0
        for length, name, offset in zip(
            row["seq_lengths"], row["doc_ids"], row["doc_offsets"], strict=True
        ):
            pieces[name][offset] = row["input_ids"][start : (start := start + length)]
    return {
        name: [token for at in sorted(own) for token in own[at]] for name, own in pieces.items()
    }


def copy_examples(source, target):
    """Without what a build in the checkout has left there."""
    ignored = shutil.ignore_patterns(".corpus", "*.lock")
    return shutil.copytree(source, target, dirs_exist_ok=True, ignore=ignored)


def failed_checks(release):
    return {check["check"] for check in release.checks}


def files_holding(store, *phrases):
    """Compressed files and tables are opened."""

    def content(path):
        if path.suffix == ".parquet":
            return str(pq.read_table(path).to_pylist())
        return pa.input_stream(path).read().decode(errors="ignore")

    files = (path for path in store.rglob("*") if path.is_file())
    return [path for path in files if any(map(content(path).__contains__, phrases))]
