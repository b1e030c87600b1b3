"""Searching a corpus, and checking an evaluation set against a release."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from corpus_platform.core.arrays import byte_lengths
from corpus_platform.core.errors import InputError
from corpus_platform.insight.ledger import Ledger
from corpus_platform.leakage.embedding import DEFAULT_MODEL, Embedder
from corpus_platform.leakage.index import Index
from corpus_platform.leakage.items import find_item_files, read_items
from corpus_platform.leakage.search import Documents, Hit, by_meaning, by_words
from corpus_platform.leakage.settings import ItemFields
from corpus_platform.recipe.model import Recipe
from corpus_platform.stages.benchmarks import checkable_items
from corpus_platform.stages.curated import TRAIN
from corpus_platform.stages.overlap import account
from corpus_platform.stages.released import document_files, read_documents
from corpus_platform.store.releases import Release

MAX_TOP, MAX_RESULTS = 10_000, 10_000_000
_HIT = pa.schema(dict.fromkeys(("item", "match", "id", "source"), pa.string()))


@dataclass(frozen=True)
class Paraphrases:
    """Compare meanings, with an embedding model."""

    model: str | None = None
    exhaustive: bool = False
    """Embed every passage, and not only those that share words with a query."""
    min_similarity: float = 0.8
    """The cosine from which `leaks` counts a passage as a leak."""

    def find(self, queries: list[str], documents: Documents, top: int) -> list[list[Hit]]:
        embedder = Embedder(self.model or DEFAULT_MODEL)
        return by_meaning(queries, documents, top, embedder, exhaustive=self.exhaustive)


def search(
    ledger: Ledger,
    query: str | None,
    items: str | Path | None,
    *,
    top: int,
    fields: Sequence[str],
    paraphrases: Paraphrases | None,
) -> dict[str, Any]:
    """The nearest training documents, and how they divide among domains and sources."""
    if (query is None) == (items is None):
        raise InputError("Give a query or an evaluation set (--items), and not both.")
    if query is None:
        name = Path(str(items)).name
        table = read_items(name, files_at(str(items)), ItemFields(question=list(fields)))
        names, queries = table["item"].to_pylist(), _as_queries(table)
    elif not any(map(str.isalnum, query)):
        raise InputError("The query has no words.")
    else:
        names = queries = [query]
    if not 1 <= top <= MAX_TOP or top * len(queries) > MAX_RESULTS:
        raise InputError(f"`top` may be 1 to {min(MAX_TOP, MAX_RESULTS // len(queries)):,} here.")

    def documents() -> Iterator[pa.Table]:
        for shard in ledger.tables(["id", "source", "domain", "text", "split"]):
            yield shard.filter(pc.equal(shard["split"], TRAIN)).drop_columns("split")

    found = (paraphrases.find if paraphrases else by_words)(queries, documents, top)
    nearest = {hit["id"]: hit for hits in found for hit in hits}.values()
    return {
        "documents": len(nearest),
        "domains": dict(Counter(hit["domain"] for hit in nearest).most_common()),
        "sources": dict(Counter(hit["source"] for hit in nearest).most_common()),
        "results": [{"query": n, "hits": hits} for n, hits in zip(names, found, strict=True)],
    }


def leaks(
    release: Release,
    name: str,
    item_files: dict[str, Path],
    fields: ItemFields,
    paraphrases: Paraphrases | None = None,
) -> dict[str, Any]:
    """The items that the release's training text holds."""
    stored = release.config["recipe"]
    recipe = Recipe.model_validate(
        {"name": "leaks", "sources": {"none": "none"}}
        | {key: stored[key] for key in ("cleaning", "pii")}
    )
    items, counts = checkable_items(name, item_files, fields, recipe.cleaning, recipe.pii)
    files = document_files(release)[TRAIN]

    def documents() -> Iterator[pa.Table]:
        return (table for file in files for table in read_documents(file))

    index, hits, searched = Index(items), [], 0
    for table in documents():
        own = index.find(table["text"])
        labels = table.select(["id", "source"]).take(own["row"])
        hits.append(
            pa.table(
                {"item": own["item"], "match": own["match"], **labels.to_pydict()}, schema=_HIT
            )
        )
        searched += int(byte_lengths(table["text"]).sum())
    if paraphrases:
        literal = {name for own in hits for name in own["item"].to_pylist()}
        nearest = paraphrases.find(_as_queries(items), documents, 1)
        rows = [
            hit | {"item": name, "match": "paraphrase"}
            for name, own in zip(items["item"].to_pylist(), nearest, strict=True)
            for hit in own
            if hit["score"] >= paraphrases.min_similarity and name not in literal
        ]
        hits.append(pa.Table.from_pylist(rows, _HIT))
    found = account(pa.concat_tables(hits), None)
    return {"release": release.version, "bytes": searched, **counts, **found}


def files_at(path: str | Path) -> dict[str, Path]:
    return find_item_files(Path(path).name, [str(path)], Path.cwd())


def _as_queries(items: pa.Table) -> list[str]:
    rows = items.select(["question", "choices"]).to_pylist()
    return ["\n".join([row["question"], *row["choices"]]) for row in rows]
