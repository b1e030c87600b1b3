"""From weights and a budget to the amount that each domain must supply."""

from corpus_platform.core.errors import RecipeError, suggest
from corpus_platform.core.formatting import short_count
from corpus_platform.mixing.settings import MixSettings


def domain_shares(available: dict[str, int], weights: dict[str, float]) -> dict[str, float]:
    """Shares that sum to one: the weights, or without any, the natural ones."""
    if not weights:
        weights = dict(available)
    for domain, weight in weights.items():
        if weight and not available.get(domain):
            raise RecipeError(
                f"mix.weights.{domain}: no kept document is in this domain. "
                + suggest(domain, available)
            )
    if missing := [domain for domain in available if domain not in weights]:
        raise RecipeError(
            f"mix.weights has no weight for {', '.join(f'`{name}`' for name in missing)}, "
            "where documents were kept. Give one, or 0 to leave them out."
        )
    if not (total := sum(weights.values())):
        raise RecipeError("mix.weights are all 0.")
    return {domain: weights[domain] / total for domain in available}


def allocate(available: dict[str, int], settings: MixSettings) -> dict[str, int]:
    """Tokens per domain, summing to the budget."""
    shares = domain_shares(available, settings.weights)
    caps = {domain: int(size * settings.max_epochs) for domain, size in available.items()}
    if not settings.weights and not settings.tokens:
        return {domain: min(size, caps[domain]) for domain, size in available.items()}
    wanted = [domain for domain in shares if shares[domain]]
    possible = int(min(caps[domain] / shares[domain] for domain in wanted) + 1e-6)
    budget = settings.tokens or min(possible, sum(available[domain] for domain in wanted))
    if budget > possible:
        shortfalls = (
            f"mix: `{domain}` needs {short_count(budget * shares[domain])} tokens; "
            f"{short_count(available[domain])} x max_epochs {settings.max_epochs:g} "
            f"gives {short_count(caps[domain])}.\n"
            for domain in wanted
            if budget * shares[domain] > caps[domain]
        )
        raise RecipeError(
            f"{''.join(shortfalls)}Lower mix.tokens to {possible:,}, "
            "change the weights, or raise mix.max_epochs."
        )
    amounts = {domain: int(budget * share) for domain, share in shares.items()}
    by_remainder = sorted(wanted, key=lambda domain: amounts[domain] - budget * shares[domain])
    for domain in by_remainder[: budget - sum(amounts.values())]:
        amounts[domain] += 1
    return {domain: min(amount, caps[domain]) for domain, amount in amounts.items()}
