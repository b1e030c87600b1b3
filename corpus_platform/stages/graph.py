"""What is known of a recipe's tasks: its shards, and the receipts found so far."""

from collections import Counter, defaultdict
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass, field, replace
from itertools import chain, zip_longest
from pathlib import Path
from typing import Any, cast

from corpus_platform.recipe.document import Overrides
from corpus_platform.recipe.lock import Lock, Pin, read_lock
from corpus_platform.recipe.model import Recipe
from corpus_platform.recipe.project import Project, load_project
from corpus_platform.stages.task import Planned, Task, Waiting
from corpus_platform.store.releases import Shelf
from corpus_platform.store.store import Store
from corpus_platform.store.stored import Receipt, Stored

# A stage yields its tasks in rounds, and resumes when a round's receipts are in the graph.
Rounds = Iterator[list[Planned]]
AWAIT_UPSTREAM: list[Planned] = []
"""A stage that begins early yields this before it reads the rest of its upstream."""


def replayed[T](rounds: Generator[list[Planned], None, T]) -> T:
    """What rounds return, once they are built."""
    try:
        while True:
            next(rounds)
    except StopIteration as end:
        return cast(T, end.value)


def together(*lanes: Rounds) -> Rounds:
    """Rounds that need nothing of each other, so that one's lone task leaves no worker idle."""
    for rounds in zip_longest(*lanes, fillvalue=()):
        yield list(chain.from_iterable(rounds))


class NotBuiltError(Exception):
    """Planning reached for an output that does not exist yet."""

    def __init__(self, stage: str) -> None:
        super().__init__(stage)
        self.stage = stage


@dataclass(frozen=True)
class Shard:
    source: str
    group: str
    """The file, or the group of small files, that it was read from."""
    index: int = 0
    """Which part of a split file it is."""

    @property
    def name(self) -> str:
        return f"{self.source}/{self.group}" + (f"#{self.index}" if self.index else "")


@dataclass
class Graph:
    project: Project
    store: Store
    lock_path: Path
    lock: Lock
    retrain: bool = False
    smoke: bool = False
    """Build from a fixed sample, and pin nothing."""
    shards: list[Shard] = field(default_factory=list)
    """In the order of the recipe's sources, then by name. Set by the `raw` stage."""
    unknown_files: dict[str, list[str]] = field(default_factory=dict)
    """By source, the files of no known format that `raw` passed over."""
    recalls_listings: bool = False
    """Take remote files as they were last listed, so that questions need no network."""
    baseline: Graph | None = None
    """In a preview, the build that it is compared with."""
    receipts: defaultdict[str, dict[str, Receipt]] = field(
        default_factory=lambda: defaultdict(dict)
    )
    """By stage and part."""
    pins: dict[tuple[str, str], Pin] = field(default_factory=dict)
    """The pins in use, by what was trained and the digest of its settings."""

    @classmethod
    def open(
        cls,
        recipe: str | Path,
        overrides: Overrides = (),
        store: str | Path | None = None,
        lock: str | Path | None = None,
        *,
        retrain: bool = False,
    ) -> Graph:
        project = load_project(recipe, overrides)
        lock_path = Path(lock) if lock else project.path.with_suffix(".lock")
        return cls(
            project, Store.beside(project.path, store), lock_path, read_lock(lock_path), retrain
        )

    def fresh(self, **changes: Any) -> Graph:
        """A graph like this one, with nothing found yet."""
        changes = {"recalls_listings": False} | changes
        return replace(self, shards=[], receipts=defaultdict(dict), pins={}, **changes)

    @property
    def recipe(self) -> Recipe:
        return self.project.recipe

    @property
    def shelf(self) -> Shelf:
        return Shelf(self.store, self.recipe.name)

    def receipt(self, stage: str, part: Shard | str) -> Receipt:
        name = part if isinstance(part, str) else part.name
        if not (found := self.receipts[stage].get(name)):
            raise NotBuiltError(stage)
        return found

    def file(self, stage: str, part: Shard | str, name: str) -> Stored:
        return self.receipt(stage, part).files[name]

    def files(self, stage: str, name: str) -> list[Stored]:
        """The file of that name from every shard."""
        return [self.file(stage, shard, name) for shard in self.shards]

    def stats(self, stage: str) -> list[tuple[Shard, dict[str, Any]]]:
        return [(shard, self.receipt(stage, shard).stats) for shard in self.shards]

    def total(self, stage: str, figure: str) -> Counter[str]:
        """The sum of every shard's counts of that name, in the order of their keys."""
        totals = Counter[str]()
        for _, stats in self.stats(stage):
            totals.update(stats[figure])
        return Counter(dict(sorted(totals.items())))

    def per_shard(self, make: Callable[[Shard], Task], suffix: str = "") -> list[Planned]:
        """A task for each shard whose inputs are built. `make` names it the shard plus `suffix`."""
        tasks: list[Planned] = []
        for shard in self.shards:
            try:
                tasks.append(make(shard))
            except NotBuiltError as missing:
                tasks.append(Waiting(shard.name + suffix, missing.stage))
        return tasks
