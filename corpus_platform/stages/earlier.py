"""Fingerprints of the earlier releases that a recipe dedups against."""

from collections.abc import Generator
from pathlib import Path

import pyarrow as pa

from corpus_platform.core.arrays import text_batches
from corpus_platform.core.errors import InputError
from corpus_platform.core.files import place_of
from corpus_platform.core.resources import Resource
from corpus_platform.dedup.fingerprints import Fingerprinting
from corpus_platform.sources.remote import RemoteFile
from corpus_platform.stages.graph import Graph
from corpus_platform.stages.raw import RECORDS
from corpus_platform.stages.released import document_files, locate_release, read_documents
from corpus_platform.stages.signals import write_fingerprints
from corpus_platform.stages.task import Planned, Stats, Task
from corpus_platform.store.store import Output
from corpus_platform.store.stored import Receipt
from corpus_platform.text.units import split_units


def fingerprinted(graph: Graph, names: list[str]) -> Generator[list[Planned], None, list[Receipt]]:
    """One receipt per file. Held-out splits count too, so that they stay out of training."""
    tasks: dict[str, Planned] = {}
    for name in names:
        try:
            release = locate_release(name, graph.project.folder, graph.store)
            paths = [path for own in document_files(release).values() for path in own]
        except InputError as error:
            raise InputError(f"dedup.against: {error}") from error
        for path in paths:
            file = str(path).removeprefix(f"{release.path}/")
            facts = release.config["files"][file]
            arguments = {
                "file": Resource(str(path), facts["sha256"], facts["bytes"])
                if isinstance(path, Path)
                else RemoteFile(str(path), facts["bytes"], facts["sha256"]),
                "settings": Fingerprinting.of(graph.recipe.dedup),
            }
            part = f"{release.version}/{file}"
            tasks[part] = Task(part, fingerprint_release, arguments)
    if tasks:
        yield list(tasks.values())
    return [graph.receipt("duplicates", part) for part in tasks]


def fingerprint_release(
    out: Output, *, file: Resource | RemoteFile, settings: Fingerprinting
) -> Stats:
    ids, prints = [], []
    for table in read_documents(file.path if isinstance(file, Resource) else place_of(file.url)):
        ids.append(table.select(["id"]))
        prints += [settings.take(split_units(batch)) for batch in text_batches(table["text"])]
    out.write_table(RECORDS, pa.concat_tables(ids))
    write_fingerprints(out, prints)
    return {"documents": sum(map(len, ids))}
