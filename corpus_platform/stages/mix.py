"""The `mix` stage."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpus_platform.core.arrays import categories, numbers, offsets_of
from corpus_platform.core.compiled import I64, U64
from corpus_platform.core.errors import RecipeError
from corpus_platform.mixing.budget import allocate
from corpus_platform.mixing.sampling import draw, shuffle
from corpus_platform.mixing.settings import MixSettings
from corpus_platform.stages import curated, tokens
from corpus_platform.stages.graph import Graph, Rounds
from corpus_platform.stages.task import Stats, Task
from corpus_platform.store.store import Output
from corpus_platform.store.stored import Stored

PART = "mix"
_BYTES_PER_TOKEN = 3


def rounds(graph: Graph) -> Rounds:
    """How often each document is used, and the shuffled order of the draws."""
    curated.kept_groups(graph)
    recipe = graph.recipe
    arguments = {
        "candidates": graph.files("curated", curated.CANDIDATES),
        "counts": graph.files("tokens", tokens.COUNTS) if recipe.tokenizer else None,
        "settings": recipe.mix,
        "seed": recipe.seed,
        "lot_size": recipe.pack.shard_tokens * (1 if recipe.tokenizer else _BYTES_PER_TOKEN),
    }
    yield [Task(PART, mix, arguments)]


def uses_file(index: int) -> str:
    """`uses`, for each row of the input shard with this index."""
    return f"uses-{index}.parquet"


def draws_file(index: int) -> str:
    """For each draw from that shard: its `row`, its `lot` (output shard), and its `place` there."""
    return f"draws-{index}.parquet"


@dataclass(frozen=True)
class _Pool:
    """The training documents of all shards, as arrays."""

    rows: list[I64]
    identities: U64
    sizes: I64
    domains: pa.Array
    languages: pa.Array


def _read_pool(candidates: list[Stored], counts: list[Stored] | None) -> _Pool:
    rows, tables = [], []
    for index, file in enumerate(candidates):
        table = file.table()
        sizes = counts[index].column("tokens") if counts else table["bytes"].cast(pa.int64())
        rows.append(
            np.flatnonzero(numbers(pc.equal(table["split"], curated.TRAIN).fill_null(False)))
        )
        labels = {name: table[name].dictionary_encode() for name in ("domain", "language")}
        tables.append(
            pa.table({"identity": table["identity"], "size": sizes, **labels}).take(rows[-1])
        )
    pool = pa.concat_tables(tables).unify_dictionaries()
    domains, languages = (pool[name].combine_chunks() for name in ("domain", "language"))
    return _Pool(rows, numbers(pool["identity"]), numbers(pool["size"]), domains, languages)


def mix(
    out: Output,
    *,
    candidates: list[Stored],
    counts: list[Stored] | None,
    settings: MixSettings,
    seed: int,
    lot_size: int,
) -> Stats:
    """Sizes are tokens, with each document's end token; without a tokenizer they are bytes."""
    pool = _read_pool(candidates, counts)
    codes, names = categories(pool.domains)
    members = {name: np.flatnonzero(codes == names.index(name)) for name in sorted(names)}
    available = {name: int(pool.sizes[own].sum()) for name, own in members.items() if len(own)}
    ordered = allocate(available, settings)
    uses = np.zeros(len(codes), np.int64)
    for name, amount in ordered.items():
        own = members[name]
        uses[own] = draw(pool.sizes[own], pool.identities[own], amount, seed)
    if not uses.any():
        raise RecipeError(f"mix.tokens: no document fits a budget of {sum(ordered.values()):,}.")
    drawn = shuffle(uses, pool.identities, seed)
    lots = _write_draws(out, candidates, pool, uses, drawn, lot_size)
    delivered = pool.sizes * uses
    language_codes, languages = categories(pool.languages)
    by_language = np.bincount(language_codes, delivered, len(languages)).astype(np.int64).tolist()
    return {
        "unit": "tokens" if counts else "bytes",
        "lots": lots,
        "documents": int(np.count_nonzero(uses)),
        "draws": len(drawn),
        "size": int(delivered.sum()),
        "languages": {
            name: size for name, size in sorted(zip(languages, by_language, strict=True)) if size
        },
        "domains": {
            name: _account(
                available[name], amount, sum(ordered.values()), delivered, uses, members[name]
            )
            for name, amount in ordered.items()
        },
    }


def _account(available: int, ordered: int, budget: int, sizes: I64, uses: I64, own: I64) -> Stats:
    delivered = int(sizes[own].sum())
    return {
        "available": available,
        "ordered": ordered,
        "delivered": delivered,
        "ordered_share": round(ordered / budget, 6),
        "delivered_share": round(delivered / int(sizes.sum()), 6),
        "epochs": round(delivered / available, 4),
        "documents": int(np.count_nonzero(uses[own])),
    }


def _write_draws(
    out: Output, candidates: list[Stored], pool: _Pool, uses: I64, drawn: I64, lot_size: int
) -> list[Stats]:
    sizes = pool.sizes[drawn]
    # Even lots, so that the last is not a stub that packs badly.
    even = -(-int(sizes.sum()) // -(-int(sizes.sum()) // lot_size))
    _, lot_of = np.unique(offsets_of(sizes)[:-1] // even, return_inverse=True)
    by_document = drawn.argsort(kind="stable")
    starts = offsets_of(np.array([len(rows) for rows in pool.rows]))
    bounds = offsets_of(uses)[starts]
    for index, (file, rows) in enumerate(zip(candidates, pool.rows, strict=True)):
        column = np.zeros(file.rows or 0, np.int32)
        column[rows] = uses[starts[index] : starts[index + 1]]
        out.write_table(uses_file(index), {"uses": column})
        places = by_document[bounds[index] : bounds[index + 1]]
        draws = {"row": rows[drawn[places] - starts[index]], "lot": lot_of[places], "place": places}
        out.write_table(draws_file(index), draws)
    totals = zip(np.bincount(lot_of).tolist(), np.bincount(lot_of, sizes).tolist(), strict=True)
    return [
        {"name": f"{curated.TRAIN}/{index:05d}", "draws": draws, "size": int(size)}
        for index, (draws, size) in enumerate(totals)
    ]
