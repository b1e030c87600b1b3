"""The command line's verbs, in Python.

`recipe` is a path. `overrides` is what `--set` takes: `{"rules.chars.min": 100}`, or a list of
`key=value` strings. Failures raise `CorpusError`.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypedDict, Unpack

from corpus_platform.core.errors import CorpusError
from corpus_platform.engines.processes import ProcessPool
from corpus_platform.insight import (
    calibrating,
    collecting,
    comparing,
    explaining,
    labelling,
    previewing,
    reviewing,
    tokenizers,
    versions,
)
from corpus_platform.insight import query as querying
from corpus_platform.insight import search as searching
from corpus_platform.insight.ledger import Ledger
from corpus_platform.insight.proxy.settings import TrialSettings
from corpus_platform.insight.query import Rows
from corpus_platform.recipe.document import Overrides, override_pairs
from corpus_platform.recipe.starter import write_starter
from corpus_platform.sources.crawling import crawl as crawl
from corpus_platform.stages import building, duplicates
from corpus_platform.stages.building import BuiltRelease, StagePlan
from corpus_platform.stages.graph import Graph
from corpus_platform.stages.runner import Observer
from corpus_platform.stages.smoke import smoke_graph
from corpus_platform.store.releases import Release

Location = str | Path


class Where(TypedDict, total=False):
    """`--set`, `--store` and `--lock`."""

    overrides: Overrides
    store: Location | None
    lock: Location | None


def init(*paths: Location, output: Location = "recipe.yaml", force: bool = False) -> Path:
    """Write a commented recipe for these files, folders or globs."""
    write_starter(paths, Path(output), force=force)
    return Path(output)


def build(
    recipe: Location,
    *,
    overrides: Overrides = (),
    workers: int | None = None,
    store: Location | None = None,
    lock: Location | None = None,
    retrain: bool = False,
    smoke: bool = False,
    observer: Observer | None = None,
) -> BuiltRelease:
    """Build what is stale, and return the release. A blocking check raises `BlockedError`."""
    graph = Graph.open(recipe, overrides, store, lock, retrain=retrain)
    return building.build(
        smoke_graph(graph) if smoke else graph, ProcessPool(workers), observer or Observer()
    )


def retrain(recipe: Location, **options: Any) -> BuiltRelease:
    """Like `build`, but train what is pinned again on today's corpus, and pin that."""
    return build(recipe, retrain=True, **options)


def compare_tokenizers(
    recipe: Location,
    *,
    sizes: Sequence[int | str] | None = None,
    others: Sequence[str] = (),
    hidden_size: int = 4096,
    workers: int | None = None,
    observer: Observer | None = None,
    **where: Unpack[Where],
) -> dict[str, Any]:
    """Vocabulary sizes (default: 32K, 64K, 96K) and outside tokenizers, on the recipe's mix."""
    graph, engine = Graph.open(recipe, **where), ProcessPool(workers)
    sizes = tokenizers.DEFAULT_SIZES if sizes is None else sizes
    return tokenizers.compare(graph, engine, observer or Observer(), sizes, others, hidden_size)


def plan(recipe: Location, **where: Unpack[Where]) -> dict[str, StagePlan]:
    """What a build would run in each stage, and why."""
    return building.plan(Graph.open(recipe, **where))


def dedup_recall(recipe: Location, **where: Unpack[Where]) -> dict[str, Any] | None:
    """The recipe's MinHash bands, and what they find at each Jaccard similarity."""
    return duplicates.recall(Graph.open(recipe, **where).recipe.dedup)


def search(
    recipe: Location,
    query: str | None = None,
    *,
    items: Location | None = None,
    top: int = 10,
    fields: Sequence[str] = (),
    paraphrases: searching.Paraphrases | None = None,
    **where: Unpack[Where],
) -> dict[str, Any]:
    """The training documents nearest to a query, or to each item of an evaluation set."""
    ledger = Ledger(Graph.open(recipe, **where))
    return searching.search(ledger, query, items, top=top, fields=fields, paraphrases=paraphrases)


def leaks(
    name: Location | Release,
    path: Location,
    *,
    fields: Sequence[str] = (),
    paraphrases: searching.Paraphrases | None = None,
    store: Location | None = None,
) -> dict[str, Any]:
    """The items of an evaluation set that a release's training text holds; `found` counts them."""
    found = versions.locate(Path(name), None, store)
    return searching.leaks(found, path, fields=fields, paraphrases=paraphrases)


def query(
    recipe: Location, sql: str, parameters: Sequence[Any] = (), **where: Unpack[Where]
) -> Rows:
    """DuckDB SQL over the view `documents`. `parameters` fill its `?` marks."""
    return querying.query(Ledger(Graph.open(recipe, **where)), sql, parameters)


def explain(recipe: Location, id_or_url: str, **where: Unpack[Where]) -> list[dict[str, Any]]:
    """The story of each document with this id, URL or id of its own."""
    return explaining.explain(Ledger(Graph.open(recipe, **where), through=None), id_or_url)


def explain_rows(
    recipe: Location, rows: Iterable[int], *, split: str = "train", **where: Unpack[Where]
) -> list[dict[str, Any]]:
    """The documents in these packed rows."""
    return explaining.explain_rows(Ledger(Graph.open(recipe, **where), through=None), split, rows)


def explain_step(
    recipe: Location, step: int, batch_size: int, **where: Unpack[Where]
) -> list[dict[str, Any]]:
    """The documents that the loader gives at a step. `batch_size` counts rows over all ranks."""
    return explaining.explain_step(
        Ledger(Graph.open(recipe, **where), through=None), step, batch_size
    )


def preview(
    recipe: Location,
    overrides: Overrides,
    *,
    exact: bool = False,
    store: Location | None = None,
    lock: Location | None = None,
) -> dict[str, Any]:
    """What `overrides` would gain and lose against the recipe as built."""
    base = Ledger(Graph.open(recipe, (), store, lock), through="tokens").graph
    return previewing.preview(base, Graph.open(recipe, overrides, store, lock), exact=exact)


def sweep(
    recipe: Location,
    values: str,
    overrides: Overrides = (),
    *,
    exact: bool = False,
    store: Location | None = None,
    lock: Location | None = None,
) -> dict[str, Any]:
    """A preview for each of `KEY=A,B,C` or `KEY=START:STOP:STEPS`."""
    key, numbers = previewing.sweep_values(values)
    base = Ledger(Graph.open(recipe, (), store, lock), through="tokens").graph
    points = []
    for number in numbers:
        changed = Graph.open(recipe, dict(override_pairs(overrides)) | {key: number}, store, lock)
        points.append(
            {"value": number} | previewing.preview(base, changed, exact=exact, examples=0)
        )
    return {"key": key, "points": points}


def review(
    recipe: Location, *, documents: int = 300, port: int = 0, **where: Unpack[Where]
) -> reviewing.ReviewServer:
    """The review page. `with review(...) as server:` serves it at `server.url`."""
    return reviewing.ReviewServer(reviewing.Review(Graph.open(recipe, **where), documents), port)


def review_summary(recipe: Location, **where: Unpack[Where]) -> dict[str, Any]:
    """How often the review labels disagree with the recipe's verdicts."""
    return reviewing.Review(Graph.open(recipe, **where), 0).rates()


def label(
    recipe: Location,
    *,
    url: str | None = None,
    model: str | None = None,
    documents: int = 1000,
    max_tokens: int | None = None,
    progress: Callable[[int, int], None] = lambda _done, _wanted: None,
    **where: Unpack[Where],
) -> dict[str, Any]:
    """Have a large model grade a sample. Both limits include earlier runs."""
    given = {f"quality.labeller.{k}": v for k, v in (("url", url), ("model", model)) if v}
    where["overrides"] = dict(override_pairs(where.get("overrides", ()))) | given
    return labelling.label(Graph.open(recipe, **where), documents, max_tokens, progress)


def calibrate(
    recipe: Location,
    *,
    recall: float = 0.95,
    label_field: str | None = None,
    **where: Unpack[Where],
) -> dict[str, Any]:
    """Each signal against the labels, and the bounds that keep `recall` of the good."""
    return calibrating.calibrate(Graph.open(recipe, **where), recall, label_field)


def release(
    name: Location, *, recipe: Location | None = None, store: Location | None = None
) -> Release:
    """A release by its folder, by a recipe (the current one), or by its version."""
    return versions.locate(name, recipe, store)


def releases(recipe: Location, **where: Unpack[Where]) -> list[dict[str, Any]]:
    """The recipe's releases, newest first."""
    return versions.listing(Graph.open(recipe, **where).shelf)


def diff(
    before: Location,
    after: Location,
    *,
    recipe: Location | None = None,
    store: Location | None = None,
) -> dict[str, Any]:
    """What changed between two releases."""
    return comparing.compare(*(versions.locate(name, recipe, store) for name in (before, after)))


def rollback(recipe: Location, version: str | None = None, **where: Unpack[Where]) -> Release:
    """Point `current` at this version, or at the release before it."""
    return versions.roll_back(Graph.open(recipe, **where).shelf, version)


def verify(
    name: Location, *, recipe: Location | None = None, store: Location | None = None
) -> dict[str, Any]:
    """`faults` names each file that is missing, altered or unlisted."""
    found = versions.locate(name, recipe, store)
    return {
        "release": str(found.path),
        "files": len(found.config["files"]),
        "faults": found.faults(),
    }


def gc(
    recipe: Location,
    *,
    keep: int | None = None,
    purge: bool = False,
    delete: bool = False,
    **where: Unpack[Where],
) -> dict[str, Any]:
    """What no kept release and no current plan needs. Only `delete` removes it."""
    return collecting.collect(Graph.open(recipe, **where), keep=keep, purge=purge, delete=delete)


def trial(
    name: Location,
    *,
    output: Location | None = None,
    resume: Location | None = None,
    recipe: Location | None = None,
    store: Location | None = None,
    tell: Callable[[str], None] = lambda _message: None,
    **size: Any,
) -> dict[str, Any]:
    """Train a small GPT on a release. `size` takes the fields of `TrialSettings`."""
    from corpus_platform.insight.proxy import trials

    folders = (Path(folder) if folder else None for folder in (output, resume))
    found = versions.locate(name, recipe, store)
    return trials.trial(found, TrialSettings(**size), next(folders), next(folders), tell)


def ablate(
    recipe: Location,
    variants: Mapping[str, Overrides],
    *,
    seeds: int = 3,
    overrides: Overrides = (),
    workers: int | None = None,
    store: Location | None = None,
    lock: Location | None = None,
    tell: Callable[[str], None] = lambda _message: None,
    **size: Any,
) -> dict[str, Any]:
    """Compare named variants with the recipe. Their releases are filed under `<name>.ablation`."""
    from corpus_platform.insight.proxy import trials

    if seeds < 2 or trials.BASELINE in variants:
        raise CorpusError(f"An ablation needs two seeds, and no variant named `{trials.BASELINE}`.")
    settings, shared = TrialSettings(**size), dict(override_pairs(overrides))
    shared["name"] = f"{Graph.open(recipe, shared, store, lock).recipe.name}.ablation"
    built = {}
    for label, changes in {trials.BASELINE: (), **variants}.items():
        tell(f"Building {label}")
        graph = Graph.open(recipe, shared | dict(override_pairs(changes)), store, lock)
        built[label] = graph, Release(building.build(graph, ProcessPool(workers), Observer()).path)
    return trials.ablate(built, settings, seeds, tell)


def evaluate(
    model: Location, recipe: Location, *, documents: int = 200, **where: Unpack[Where]
) -> dict[str, Any]:
    """Score a causal model on the current release's held-out sets and the recipe's benchmarks."""
    from corpus_platform.insight.proxy import evaluating

    graph = Graph.open(recipe, **where)
    texts = evaluating.held_out_texts(graph.shelf.find("current"), documents)
    if not texts and not graph.recipe.benchmarks:
        raise CorpusError(
            "Nothing to evaluate on: the recipe has neither `holdout` nor `benchmarks`."
        )
    scorer = evaluating.open_model(model)
    return {
        "bits_per_byte": evaluating.bits_per_byte(scorer, texts),
        "benchmarks": evaluating.benchmark_scores(scorer, graph, documents),
    }
