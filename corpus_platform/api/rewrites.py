"""Having a large model rewrite documents."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Unpack

from pydantic import ValidationError

from corpus_platform.api import Location, Where
from corpus_platform.core.errors import CorpusError
from corpus_platform.core.llm import Endpoint
from corpus_platform.insight import rewriting
from corpus_platform.insight.ledger import Ledger
from corpus_platform.stages.graph import Graph


def rewrite(
    recipe: Location,
    output: Location,
    *,
    url: str,
    model: str,
    key_env: str | None = None,
    concurrency: int = 4,
    condition: str = "true",
    documents: int = 1000,
    prompt: str | None = None,
    progress: Callable[[int, int], None] = lambda _done, _wanted: None,
    **where: Unpack[Where],
) -> dict[str, Any]:
    """Add rewrites of training documents that meet an SQL `condition` to a JSONL file."""
    try:
        endpoint = Endpoint(url=url, model=model, key_env=key_env, concurrency=concurrency)
    except ValidationError as error:
        raise CorpusError("Expected an http(s) URL, and a concurrency of 1 to 256.") from error
    return rewriting.rewrite(
        Ledger(Graph.open(recipe, **where)),
        endpoint,
        Path(output),
        condition=condition,
        documents=documents,
        prompt=prompt,
        progress=progress,
    )
