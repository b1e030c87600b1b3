"""A graph's catalog. It needs every verdict built, and lists what later stages have added."""

from corpus_platform.stages import curated, filtered, mix, packed, release, signals, tokens
from corpus_platform.stages.exporting import rows_path
from corpus_platform.stages.graph import Graph
from corpus_platform.stages.ordering import first_places, lots_in
from corpus_platform.stages.raw import RECORDS, TEXT
from corpus_platform.stages.screening import policy_for
from corpus_platform.store.catalog import Catalog, Hand, PackedFile, Rules, ShardFiles


def catalog_of(graph: Graph) -> Catalog:
    shards, rules = shard_files(graph), _rules(graph)
    if release.PART not in graph.receipts["release"]:
        return Catalog(shards, rules, None, [], [])
    hands = [Hand(own.start, own.stop, inbox.parts) for own, inbox in packed.pieces_by_hand(graph)]
    files = [
        PackedFile(rows_path(series.stem(number)), lot, firsts[lot])
        for series, piles in packed.piles_of(graph).items()
        for firsts in [first_places(piles)]
        for number, lot in enumerate(lots_in(piles))
    ]
    return Catalog(shards, rules, str(release.release_of(graph).path), hands, files)


def shard_files(graph: Graph) -> list[ShardFiles]:
    uses, found = mix.uses_files(graph), []
    for index, shard in enumerate(graph.shards):
        measured = signals.measurements(graph, shard)
        sidecars = {
            "records": graph.file("cleaned", shard, RECORDS),
            **{f"signals {number}": file for number, file in enumerate(measured)},
            "filtered": graph.file("filtered", shard, filtered.VERDICTS),
            "curated": graph.file("curated", shard, curated.VERDICTS),
        }
        if counted := graph.receipts["tokens"].get(shard.name):
            sidecars["tokens"] = counted.files[tokens.COUNTS]
        if index in uses:
            sidecars["mix"] = uses[index]
        raw_text, texts = graph.file("raw", shard, TEXT), curated.text_inputs(graph, shard)
        found.append(ShardFiles(shard.source, shard.name, sidecars, raw_text, **texts))
    return found


def _rules(graph: Graph) -> list[Rules]:
    kinds = {(own["source"], own["language"], own["domain"]) for own in curated.groups(graph)}
    return [Rules(*kind, policy_for(graph, kind[0]).bounds(*kind[1:])) for kind in sorted(kinds)]
