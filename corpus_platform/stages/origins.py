"""Where each source came from and what may be done with it, for the release and the checks."""

from collections.abc import Iterator
from typing import Any

import orjson

from corpus_platform.core.formatting import inert_markdown
from corpus_platform.recipe.source import Source
from corpus_platform.sources.licenses import terms_of
from corpus_platform.sources.presets import PRESETS
from corpus_platform.sources.remote import is_url, without_secrets
from corpus_platform.stages.finding import Finding
from corpus_platform.stages.graph import Graph

MANIFEST, ATTRIBUTIONS = "licenses.json", "ATTRIBUTION.md"
_MAX_SAMENESS = 0.8


def summary(graph: Graph) -> dict[str, dict[str, Any]]:
    """The manifest, by source. None stands for unknown."""
    stats: dict[str, list[dict[str, Any]]] = {name: [] for name in graph.recipe.sources}
    for shard, own in graph.stats("raw"):
        stats[shard.source].append(own)
    return {name: _entry(source, stats[name]) for name, source in graph.recipe.sources.items()}


def _entry(source: Source, shards: list[dict[str, Any]]) -> dict[str, Any]:
    terms, preset = terms_of(source.license), PRESETS.get(source.preset or "")
    variants = source.synthetic and source.synthetic.variants
    measured = [stats for stats in shards if stats.get("sameness") is not None]
    documents = sum(stats["documents"] for stats in measured)
    same = sum(stats["sameness"] * stats["documents"] for stats in measured)
    return {
        "license": source.license,
        "commercial": source.allows_commercial_use,
        "commercial_stated_in_recipe": source.commercial is not None,
        "training_allowed": source.training_allowed,
        "attribution_required": terms.needs_attribution,
        "share_alike": terms.share_alike,
        "attribution": source.attribution,
        "terms": preset.terms if preset else None,
        "obtained": source.obtained.model_dump(),
        "urls": [without_secrets(path) for path in source.path if is_url(path)],
        "preset": source.preset,
        "level": source.level,
        "window": {"since": source.since, "until": source.until},
        "files": sum(stats.get("files", 0) for stats in shards),
        "records": sum(stats["documents"] for stats in shards),
        "synthetic": source.is_synthetic,
        "written_by": variants.model if variants else None,
        "sameness": round(same / documents, 4) if documents else None,
    }


def files(graph: Graph) -> dict[str, str]:
    """What a release carries, by file name."""
    sources = summary(graph)
    manifest = {"format": 1, "usage": graph.recipe.usage, "sources": sources}
    lines = [
        "# Attribution",
        "",
        "This data set was filtered, edited and mixed from these sources.",
    ]
    for name, entry in sources.items():
        lines += ["", f"## {name}", "", *(f"- {inert_markdown(line)}" for line in _credit(entry))]
    return {
        MANIFEST: orjson.dumps(manifest, option=orjson.OPT_INDENT_2).decode() + "\n",
        ATTRIBUTIONS: "\n".join(lines) + "\n",
    }


def _credit(entry: dict[str, Any]) -> Iterator[str]:
    if entry["attribution"]:
        yield entry["attribution"]
    elif entry["attribution_required"]:
        yield "The licence asks for attribution, and the recipe gives none."
    yield f"Licence: {entry['license'] or 'not stated'}"
    yield "Commercial use: " + {True: "yes", False: "no", None: "unknown"}[entry["commercial"]]
    if entry["share_alike"]:
        yield "Adaptations must be shared under the same licence."
    if entry["terms"]:
        yield entry["terms"]
    if entry["synthetic"]:
        yield "Synthetic" + (f", written by {model}" if (model := entry["written_by"]) else "")
    obtained = zip(("by", "from", "on"), entry["obtained"].values(), strict=True)
    if said := " ".join(f"{word} {value}" for word, value in obtained if value):
        yield f"Obtained {said}"


def findings(graph: Graph) -> Iterator[Finding]:
    guesses = {
        (shard.source, " + ".join(f"`{field:.40}`" for field in fields))
        for shard, stats in graph.stats("raw")
        for fields in stats.get("guessed_text", [])
    }
    for name, fields in sorted(guesses):
        message = (
            f"Source `{name}` has no `text` field, so {fields} was read as the text. "
            "Set `fields.text` to confirm or change that."
        )
        yield Finding("guessed_text", message, source=name)
    for name, entry in summary(graph).items():
        if (entry["sameness"] or 0) > _MAX_SAMENESS:
            message = (
                f"Synthetic source `{name}` repeats itself: {entry['sameness']:.0%} of its "
                "5-grams are in more than one document. Add templates, slots or variants."
            )
            yield Finding("synthetic_sameness", message, source=name)
        is_owed = entry["attribution_required"] and not entry["attribution"]
        if is_owed and graph.recipe.usage == "commercial":
            message = f"Source `{name}`: its licence asks for credit. Give it an `attribution`."
            yield Finding("missing_attribution", message, source=name)
        if unknown := graph.unknown_files.get(name):
            message = (
                f"Source `{name}`: files of no known format were not read ({len(unknown):,}, such "
                f"as {unknown[0]}). Set `format` to read them, or name them in `exclude`."
            )
            yield Finding("unread_files", message, source=name)
