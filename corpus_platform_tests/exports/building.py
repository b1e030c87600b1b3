"""A recipe with every export, and finding their files."""

from corpus_platform_tests.tokenizing.models import byte_level_tokenizer
from corpus_platform_tests.workspace import VERBATIM, packed_rows, released_documents, unpack

EXPORTS = ["jsonl", "parquet", "megatron", "nanotron"]


def configure(workspace, filler=0, **recipe):
    byte_level_tokenizer(workspace.folder / "bytes.json", filler)
    workspace.configure(tokenizer={"from": "bytes.json"}, export=EXPORTS, **VERBATIM | recipe)


def paths(release, export, suffix):
    names = release.config["paths"][export]["train"]
    return [release.path / name for name in names if name.endswith(suffix)]


def documents_in_order(release):
    ids = unpack(packed_rows(release))
    return [ids[document["id"]] for document in released_documents(release)]
