"""The command line's options, as the environment carries them to Dagster's processes."""

import json
import os
from dataclasses import dataclass
from pathlib import Path

from corpus_platform.stages.graph import Graph

ALERT_URLS, UI_URL = "CORPUS_ALERT_URLS", "CORPUS_UI_URL"
_DEMO = Path(__file__).parents[2] / "examples" / "demo" / "recipe.yaml"


@dataclass(frozen=True)
class Options:
    recipe: Path
    overrides: tuple[str, ...] = ()
    store: str | None = None
    lock: Path | None = None
    workers: int | None = None
    engine: str | None = None
    address: str | None = None

    @classmethod
    def from_environment(cls) -> Options:
        get = os.environ.get
        return cls(
            Path(get("CORPUS_RECIPE") or _DEMO),
            tuple(json.loads(get("CORPUS_SET") or "[]")),
            get("CORPUS_STORE") or None,
            Path(lock) if (lock := get("CORPUS_LOCK")) else None,
            int(workers) if (workers := get("CORPUS_WORKERS")) else None,
            get("CORPUS_ENGINE") or None,
        )

    def as_environment(self) -> dict[str, str]:
        return {
            "CORPUS_RECIPE": str(self.recipe),
            "CORPUS_SET": json.dumps(self.overrides),
            "CORPUS_STORE": str(self.store or ""),
            "CORPUS_LOCK": str(self.lock or ""),
            "CORPUS_WORKERS": str(self.workers or ""),
            "CORPUS_ENGINE": self.engine or ("ray" if self.address else ""),
        } | ({"RAY_ADDRESS": self.address} if self.address else {})

    def open(self) -> Graph:
        """Reads the recipe as it is now."""
        return Graph.open(self.recipe, self.overrides, self.store, self.lock)


def run_url(run_id: str) -> str:
    """The default is the address of `dagster dev`."""
    return f"{os.environ.get(UI_URL, 'http://127.0.0.1:3000').rstrip('/')}/runs/{run_id}"
