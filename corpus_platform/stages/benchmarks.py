"""The `benchmarks` stage."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import pyarrow as pa

from corpus_platform.cleaning.pii.names import NameModel
from corpus_platform.cleaning.pii.settings import PiiSettings
from corpus_platform.cleaning.prepare import prepare
from corpus_platform.cleaning.settings import CleaningSettings
from corpus_platform.core.arrays import whole
from corpus_platform.core.errors import InputError
from corpus_platform.core.hashing import digest_value
from corpus_platform.core.resources import Resource
from corpus_platform.leakage.index import MIN_UNITS, is_checkable
from corpus_platform.leakage.items import ITEMS, find_item_files, read_items
from corpus_platform.leakage.settings import ItemFields
from corpus_platform.stages.cleaned import name_models
from corpus_platform.stages.finding import Finding
from corpus_platform.stages.graph import Graph, Rounds
from corpus_platform.stages.task import Stats, Task
from corpus_platform.store.store import Output

PART, ITEM_FILE = "benchmarks", "items.parquet"
_MAX_UNCHECKED_SHARE = 0.5


def rounds(graph: Graph) -> Rounds:
    """Benchmark items, normalised and masked as documents are."""
    recipe = graph.recipe
    if not recipe.benchmarks:
        return
    found = {
        name: find_item_files(name, own.path, graph.project.folder)
        for name, own in recipe.benchmarks.items()
    }
    arguments = {
        "files": {
            name: {file: Resource.of(path) for file, path in files.items()}
            for name, files in found.items()
        },
        "fields": {name: own.fields for name, own in recipe.benchmarks.items()},
        "cleaning": recipe.cleaning,
        "pii": recipe.pii,
        "models": name_models(graph),
    }
    yield [Task(PART, gather_items, arguments)]


def checkable_items(
    name: str,
    files: dict[str, Path],
    fields: ItemFields,
    cleaning: CleaningSettings | None,
    pii: PiiSettings | None,
    models: Sequence[NameModel] = (),
) -> tuple[pa.Table, Stats]:
    """The items that can be looked for, and the count of all."""
    items = read_items(name, files, fields)
    choices = whole(items["choices"])
    question, options, answer = (
        prepare(whole(texts), cleaning, pii, models)
        for texts in (items["question"], choices.flatten(), items["answer"])
    )
    options = pa.ListArray.from_arrays(choices.offsets, options)
    items = pa.table([items["benchmark"], items["item"], question, options, answer], schema=ITEMS)
    kept = items.filter(is_checkable(items))
    if not len(kept):
        raise InputError(
            f"Benchmark `{name}`: none of its {len(items):,} items has the {MIN_UNITS} words or "
            "Han characters that a check needs. Is `fields.question` right?"
        )
    return kept, {"items": len(items), "indexed": len(kept), "too_short": len(items) - len(kept)}


def benchmark_digest(files: Iterable[Resource], fields: ItemFields) -> str:
    """Names the items that a release was checked against."""
    return digest_value([[file.digest for file in files], fields.model_dump()])


def gather_items(
    out: Output,
    *,
    files: dict[str, dict[str, Resource]],
    fields: dict[str, ItemFields],
    cleaning: CleaningSettings | None,
    pii: PiiSettings | None,
    models: list[NameModel],
) -> Stats:
    tables, stats = [], {}
    for name, own in files.items():
        paths = {file: resource.path for file, resource in own.items()}
        table, counts = checkable_items(name, paths, fields[name], cleaning, pii, models)
        stats[name] = counts | {"digest": benchmark_digest(own.values(), fields[name])}
        tables.append(table)
    out.write_table(ITEM_FILE, pa.concat_tables(tables))
    return stats


def findings(graph: Graph) -> Iterator[Finding]:
    for name in graph.recipe.benchmarks:
        counts = graph.receipt("benchmarks", PART).stats[name]
        if counts["too_short"] > _MAX_UNCHECKED_SHARE * counts["items"]:
            yield Finding(
                "benchmark_unchecked",
                f"Benchmark `{name}`: {counts['too_short']:,} of {counts['items']:,} items are "
                "too short to look for, so training may hold them.",
            )
