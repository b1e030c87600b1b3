"""From what a model should be good at to weights. `rest` is web text and every unnamed domain."""

from collections.abc import Collection

from corpus_platform.mixing.settings import REST, Blend

_NAMED = ("code", "encyclopedia", "books", "papers", "math", "dialogue", REST)
# In percent. LLaMA's Common Crawl and C4 are `rest`, and its Stack Exchange is `dialogue`.
_WEIGHTS = {
    "llama": (4.5, 4.5, 4.5, 2.5, None, 2, 82),
    "bilingual": (10, 10, 8, 5, 4, 3, 60),
    "code": (35, 6, 4, 5, 8, 4, 38),
    "qa": (5, 18, 8, 6, 4, 12, 47),
    "formatting": (20, 14, 4, 14, 6, 8, 34),
}
_LANGUAGES = {"bilingual": {"zh": 0.45, REST: 0.55}}


def preset_weights(name: str) -> dict[str, float]:
    pairs = zip(_NAMED, _WEIGHTS[name], strict=True)
    return {domain: percent / 100 for domain, percent in pairs if percent}


def missing_domains(blend: Blend, domains: Collection[str]) -> list[str]:
    """Those that the blend's preset wants and the corpus lacks."""
    wanted = preset_weights(blend.preset) if blend.preset else {}
    present = {*domains, *blend.weights, *([REST] if set(domains) - set(wanted) else [])}
    return [domain for domain in wanted if domain not in present]


def resolve(blend: Blend, domains: Collection[str]) -> Blend:
    """The preset as weights. What the user's entries leave is shared in the preset's ratios."""
    if not blend.preset:
        return blend
    skipped = {*missing_domains(blend, domains), *blend.weights}
    others = {name: w for name, w in preset_weights(blend.preset).items() if name not in skipped}
    given = sum(blend.weights.values())
    left = max(0, (1 if given <= 1 else 100) - given)
    weights = blend.weights | {name: left * w / sum(others.values()) for name, w in others.items()}
    if not set(domains) - set(weights):
        weights.pop(REST, None)
    languages = blend.languages or _LANGUAGES.get(blend.preset, {})
    return blend.model_copy(update={"weights": weights, "languages": languages})
