"""The recipe's `orchestration` section."""

from corpus_platform.core.settings import Settings


class OrchestrationSettings(Settings):
    """What `corpus ui` does by itself. It is no part of a release."""

    automatic: bool = True
    """Rebuild after each edit. With `false`, the UI shows what is stale and waits for you."""
    smoke_first: bool = False
    """Build a small sample before each rebuild, and stop if that fails or is blocked."""
