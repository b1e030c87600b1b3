"""Raw text in, a versioned, trainer-ready pretraining set out."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from corpus_platform.api import (
        ablate,
        build,
        calibrate,
        compare_tokenizers,
        crawl,
        dedup_recall,
        diff,
        evaluate,
        explain,
        explain_rows,
        explain_step,
        gc,
        init,
        label,
        leaks,
        plan,
        preview,
        query,
        release,
        releases,
        retrain,
        review,
        review_summary,
        rollback,
        search,
        sweep,
        trial,
        verify,
    )
    from corpus_platform.core.errors import CorpusError
    from corpus_platform.core.plugins import Signal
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
    "release",
    "releases",
    "retrain",
    "review",
    "review_summary",
    "rollback",
    "search",
    "sweep",
    "trial",
    "verify",
]

# Imported on first use, so that `corpus --help` loads none of it. The verbs are in `api`.
_HOMES = {
    "BlockedError": "stages.building",
    "CorpusError": "core.errors",
    "Reader": "sources.plugin",
    "Release": "store.releases",
    "Signal": "core.plugins",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES.get(name, 'api')}"), name)
