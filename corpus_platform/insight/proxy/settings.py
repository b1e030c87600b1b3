"""The size of a trial."""

from dataclasses import dataclass

from corpus_platform.core.errors import CorpusError

HEAD_WIDTH = 32


@dataclass(frozen=True)
class TrialSettings:
    steps: int = 50
    step_tokens: int = 4096
    """Rounded down to whole rows, and at least one."""
    width: int = 128
    layers: int = 2
    learning_rate: float = 3e-3
    seed: int = 0
    documents: int = 50
    """To score: held-out documents of each domain and language, and items of each benchmark."""

    def __post_init__(self) -> None:
        if self.width < 1 or self.width % HEAD_WIDTH:
            raise CorpusError(f"--width must be a multiple of {HEAD_WIDTH}, not {self.width}.")
