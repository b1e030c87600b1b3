"""Raw text in, a versioned, trainer-ready pretraining set out."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from corpus_platform.api.builds import (
        build,
        dedup_recall,
        init,
        plan,
        retrain,
    )
    from corpus_platform.api.experiments import (
        ablate,
        compare_tokenizers,
        evaluate,
        trial,
    )
    from corpus_platform.api.explanations import explain, explain_rows, explain_step
    from corpus_platform.api.history import (
        diff,
        gc,
        release,
        releases,
        report,
        rollback,
        verify,
    )
    from corpus_platform.api.labels import (
        calibrate,
        label,
        review,
        review_summary,
    )
    from corpus_platform.api.questions import (
        preview,
        query,
        query_batches,
        sweep,
    )
    from corpus_platform.api.retrieval import leaks, search
    from corpus_platform.api.rewrites import rewrite
    from corpus_platform.core.errors import CorpusError
    from corpus_platform.core.plugins import Signal
    from corpus_platform.orchestration.server import ui
    from corpus_platform.recipe.schema import schema
    from corpus_platform.sources.crawling import crawl
    from corpus_platform.sources.plugin import Reader
    from corpus_platform.stages.building import BlockedError
    from corpus_platform.store.releases import Release

__all__ = [
    "BlockedError",
    "CorpusError",
    "Reader",
    "Release",
    "Signal",
    "ablate",
    "build",
    "calibrate",
    "compare_tokenizers",
    "crawl",
    "dedup_recall",
    "diff",
    "evaluate",
    "explain",
    "explain_rows",
    "explain_step",
    "gc",
    "init",
    "label",
    "leaks",
    "plan",
    "preview",
    "query",
    "query_batches",
    "release",
    "releases",
    "report",
    "retrain",
    "review",
    "review_summary",
    "rewrite",
    "rollback",
    "schema",
    "search",
    "sweep",
    "trial",
    "ui",
    "verify",
]

# Imported on first use, so that a command loads only what it runs.
_NAMES = {
    "api.builds": "init build retrain plan dedup_recall",
    "api.experiments": "compare_tokenizers trial ablate evaluate",
    "api.explanations": "explain explain_rows explain_step",
    "api.history": "release releases report diff rollback verify gc",
    "api.labels": "review review_summary label calibrate",
    "api.questions": "query query_batches preview sweep",
    "api.retrieval": "search leaks",
    "api.rewrites": "rewrite",
    "core.errors": "CorpusError",
    "core.plugins": "Signal",
    "recipe.schema": "schema",
    "orchestration.server": "ui",
    "sources.crawling": "crawl",
    "sources.plugin": "Reader",
    "stages.building": "BlockedError",
    "store.releases": "Release",
}
_HOMES = {name: module for module, names in _NAMES.items() for name in names.split()}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
