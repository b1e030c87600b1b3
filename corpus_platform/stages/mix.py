"""The `mix` stage."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpus_platform.core.arrays import categories, constant, numbers, offsets_of
from corpus_platform.core.compiled import I64
from corpus_platform.core.errors import RecipeError
from corpus_platform.core.formatting import short_count
from corpus_platform.core.hashing import lottery
from corpus_platform.core.shuffling import group_by
from corpus_platform.mixing.pool import Pool
from corpus_platform.mixing.presets import missing_domains
from corpus_platform.mixing.receipt import ACCOUNTS, model_budget, receipt
from corpus_platform.mixing.sampling import Draws, shuffle
from corpus_platform.mixing.schedule import schedule
from corpus_platform.mixing.settings import MixSettings
from corpus_platform.stages import curated, tokens
from corpus_platform.stages.finding import Finding
from corpus_platform.stages.graph import Graph, Rounds
from corpus_platform.stages.task import Stats, Task
from corpus_platform.stages.tokenizer import synthetic_sources
from corpus_platform.store.store import Output
from corpus_platform.store.stored import Stored
from corpus_platform.tokenizing.fit import MIN_BYTES_PER_TOKEN

PART = "mix"
# A lot of documents holds this many bytes of text for each of `pack.shard_tokens`.
_BYTES_PER_TOKEN = 4
_MAX_SHARE_MISS = 0.001
_MIN_FIT_BYTES, _MIN_FIT_SHARE = 10_000, 0.01
_CHOICE_COLUMNS = {"quality_score": pa.float32(), "cluster_size": pa.int64()}


@dataclass(frozen=True)
class Series:
    """Files that are read in one go: a split, or one phase of the training split."""

    split: str
    phase: str | None = None
    number: int = 0

    @property
    def name(self) -> str:
        return f"{self.split}-{self.number:02d}-{self.phase}" if self.phase else self.split

    def stem(self, index: int) -> str:
        """Of its nth file. A split's stems sort in training order."""
        label = f"{self.number:02d}-{self.phase}-" if self.phase else ""
        return f"{self.split}/{label}{index:05d}"


def rounds(graph: Graph) -> Rounds:
    """How often each document is used, in which phase, and the shuffled order of the draws."""
    curated.kept_groups(graph)
    recipe = graph.recipe
    rows = [phase.seq_len or recipe.pack.seq_len for phase in recipe.mix.phases]
    arguments = {
        "candidates": graph.files("curated", curated.CANDIDATES),
        "counts": graph.files("tokens", tokens.COUNTS) if recipe.tokenizer else None,
        "sources": [shard.source for shard in graph.shards],
        "synthetic": synthetic_sources(graph),
        "settings": recipe.mix,
        "seed": recipe.seed,
        "longest_row": max(rows, default=recipe.pack.seq_len) if recipe.tokenizer else None,
        "lot_bytes": recipe.pack.shard_tokens * _BYTES_PER_TOKEN,
    }
    yield [Task(PART, mix, arguments)]


def uses_file(index: int) -> str:
    """The ledger's columns, for each row of the input shard with this index."""
    return f"uses-{index}.parquet"


def draws_file(index: int) -> str:
    """For each draw from that shard: its `row`, `start` and `end`, `lot`, and `place` overall."""
    return f"draws-{index}.parquet"


def series_of(graph: Graph) -> list[tuple[Series, Stats]]:
    """In output order, each with its `draws`, `size`, `most_copies` and number of `lots`."""
    found = graph.receipt("mix", PART).stats["series"]
    return [(Series(**facts["series"]), facts) for facts in found]


def seq_len_of(graph: Graph, series: Series) -> int:
    own = graph.recipe.mix.phases[series.number].seq_len if series.phase else None
    return own or graph.recipe.pack.seq_len


def mix(
    out: Output,
    *,
    candidates: list[Stored],
    counts: list[Stored] | None,
    sources: list[str],
    synthetic: list[str],
    settings: MixSettings,
    seed: int,
    longest_row: int | None,
    lot_bytes: int,
) -> Stats:
    """Sizes are tokens, with each document's end token; without a tokenizer they are bytes."""
    kept = _read_kept(candidates, counts, sources)
    codes, splits = categories(kept["split"])
    if curated.TRAIN not in splits:
        raise RecipeError("`holdout` leaves no document for training.")
    training = np.flatnonzero(codes == splits.index(curated.TRAIN))
    pool = Pool.of(kept.take(training), synthetic)
    deliveries = schedule(pool, settings, seed, longest_row or math.inf)
    drawn = {
        Series(curated.TRAIN, each.phase.name if each.phase else None, number): Draws(
            training[each.draws.documents], each.draws.starts, each.draws.ends
        )
        for number, each in enumerate(deliveries)
    }
    _write_uses(out, kept, candidates, drawn, has_tokens=bool(counts))
    held_out = {}
    for split in sorted(set(splits) - {curated.TRAIN}):
        own = np.flatnonzero(codes == splits.index(split))
        drawn[Series(split)] = draws = Draws(own, 0 * own, numbers(kept["size"])[own])
        held_out[split] = {"documents": len(own), "size": int(draws.ends.sum())}
    return {
        "unit": "tokens" if counts else "bytes",
        **receipt(pool, deliveries),
        "phases": {each.phase.name: receipt(pool, [each]) for each in deliveries if each.phase},
        "held_out": held_out,
        "model": model_budget(settings),
        "text_bytes": pool.labels["language"].sums(numbers(pool.table["bytes"])),
        **_write_draws(out, kept, len(candidates), drawn, seed, lot_bytes),
    }


def _read_kept(
    candidates: list[Stored], counts: list[Stored] | None, sources: list[str]
) -> pa.Table:
    tables = []
    for index, file in enumerate(candidates):
        table = file.table()
        labels = {name: table[name] for name in ("split", "domain", "language")}
        labels["source"] = constant(sources[index], len(table))
        columns = {
            "shard": np.full(len(table), index),
            "row": np.arange(len(table)),
            "identity": table["identity"],
            "bytes": table["bytes"].cast(pa.int64()),
            "size": (counts[index].column("tokens") if counts else table["bytes"]).cast(pa.int64()),
            **{name: pc.dictionary_encode(column) for name, column in labels.items()},
            **{
                name: table[name].cast(kind)
                if name in table.column_names
                else pa.nulls(len(table), kind)
                for name, kind in _CHOICE_COLUMNS.items()
            },
        }
        tables.append(pa.table(columns).filter(table["split"].is_valid()))
    return pa.concat_tables(tables).unify_dictionaries().combine_chunks()


def _write_uses(
    out: Output,
    kept: pa.Table,
    candidates: list[Stored],
    drawn: dict[Series, Draws],
    *,
    has_tokens: bool,
) -> None:
    draws = Draws.joined(list(drawn.values()))
    uses = np.bincount(draws.documents[draws.starts == 0], minlength=len(kept))
    columns = {"uses": pa.array(uses, pa.int32())}
    if has_tokens:
        columns["drawn_tokens"] = pa.array(draws.per_document(len(kept)))
    if phases := [series.phase for series in drawn if series.phase]:
        of_draws = np.repeat(np.arange(len(phases)), [len(own.starts) for own in drawn.values()])
        order, bounds = group_by(draws.documents, len(kept))
        columns["phases"] = pa.LargeListArray.from_arrays(
            bounds, pa.array(phases).take(of_draws[order])
        )
    table, rows = pa.table(columns), numbers(kept["row"])
    bounds = np.searchsorted(numbers(kept["shard"]), np.arange(len(candidates) + 1))
    for index, (start, end) in enumerate(pairwise(bounds.tolist())):
        places = np.full(candidates[index].rows or 0, -1)
        places[rows[start:end]] = np.arange(start, end)
        own = table.take(pa.array(places, mask=places < 0))
        out.write_table(
            uses_file(index),
            {name: own[name].fill_null([] if name == "phases" else 0) for name in columns},
        )


def _write_draws(
    out: Output, kept: pa.Table, shards: int, drawn: dict[Series, Draws], seed: int, lot_bytes: int
) -> Stats:
    everything = Pool.of(kept, [])
    strata, luck = everything.strata(), lottery(everything.identities, seed, "shuffle")
    tables, facts, lots = [], [], 0
    for series, unordered in drawn.items():
        draws, positions = shuffle(unordered, strata, luck)
        portions = draws.lengths / everything.sizes[draws.documents]
        lot_of = even_lots(np.ceil(numbers(kept["bytes"])[draws.documents] * portions), lot_bytes)
        columns = {
            **{name: numbers(kept[name])[draws.documents] for name in ("shard", "row")},
            "start": draws.starts,
            "end": draws.ends,
            "is_partial": portions < 1,
            "lot": lots + lot_of,
            "position": positions,
            "stratum": strata[draws.documents],
        }
        tables.append(pa.table(columns))
        lots += int(lot_of[-1]) + 1
        facts.append(
            {
                "series": vars(series),
                "draws": len(positions),
                "size": int(draws.lengths.sum()),
                "most_copies": int(np.bincount(draws.documents).max()),
                "partial_shards": np.unique(columns["shard"][portions < 1]).tolist(),
                "lots": np.bincount(lot_of).tolist(),
            }
        )
    return {"series": facts, **write_by_shard(out, pa.concat_tables(tables), shards)}


def even_lots(sizes: Any, limit: int) -> I64:
    """The lot of each item in turn. Lots are of about equal size, near `limit` at most."""
    offsets = offsets_of(sizes.clip(1))
    lots = offsets[:-1] // -(-offsets[-1] // -(-offsets[-1] // limit))
    return offsets_of(np.diff(lots) > 0)


def write_by_shard(out: Output, draws: pa.Table, shards: int) -> Stats:
    """One `draws_file` per input shard, from draws in output order."""
    order, bounds = group_by(numbers(draws["shard"]), shards)
    lengths = numbers(draws["end"]) - numbers(draws["start"])
    sizes = np.bincount(numbers(draws["shard"]), lengths, shards).astype(np.int64)
    draws = draws.drop_columns("shard").combine_chunks()
    for index, (start, end) in enumerate(pairwise(bounds.tolist())):
        places = order[start:end]
        out.write_table(draws_file(index), draws.take(places).append_column("place", [places]))
    return {"shard_sizes": sizes.tolist()}


def summary(graph: Graph) -> Stats:
    stats = graph.receipt("mix", PART).stats
    return {name: value for name, value in stats.items() if name not in ("series", "shard_sizes")}


def findings(graph: Graph) -> Iterator[Finding]:
    stats, settings = graph.receipt("mix", PART).stats, graph.recipe.mix
    if stats["unit"] == "tokens":
        yield from _misfit_languages(stats)
    for phase in settings.stretches:
        own = stats["phases"][phase.name] if phase else stats
        where = f"Phase `{phase.name}`" if phase else "The mix"
        misses = [
            f"`{name}` {row['delivered_share']:.2%} for {row['ordered_share']:.2%}"
            for key in ACCOUNTS.values()
            for name, row in own[key].items()
            if row["ordered"]
            and abs(row["delivered_share"] - row["ordered_share"]) > _MAX_SHARE_MISS
        ]
        if misses:
            yield Finding(
                "mix_missed",
                f"{where} delivers {', '.join(misses)}. Whole documents come no closer in a "
                f"budget of {short_count(own['ordered'])} {stats['unit']}.",
            )
        if missing := missing_domains(blend := settings.blend(phase), own["domains"]):
            yield Finding(
                "preset_incomplete",
                f"{where} follows the preset `{blend.preset}`, but no kept document is in "
                f"{', '.join(f'`{name}`' for name in missing)}. The others took their shares.",
            )


def _misfit_languages(stats: Stats) -> Iterator[Finding]:
    for language, size in stats["text_bytes"].items():
        row = stats["by_language"][language]
        ratio = size / row["available"]
        matters = size >= _MIN_FIT_BYTES and row["delivered_share"] >= _MIN_FIT_SHARE
        if matters and ratio < MIN_BYTES_PER_TOKEN:
            yield Finding(
                "tokenizer_fit",
                f"The tokenizer fits `{language}` badly: {ratio:.2f} bytes per token, where "
                f"{MIN_BYTES_PER_TOKEN} is the least expected. `corpus tokenizer compare` shows "
                "what others would give.",
                language=language,
            )
