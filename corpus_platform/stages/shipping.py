"""Getting the recipe's own files to workers that share only the store.

A job first goes without them, since its node may see the same disk or have them from before.
If not, it comes back, its files go into the store, and it is sent again.
"""

import fcntl
import functools
import hashlib
import shutil
import tarfile
import tempfile
import uuid
from collections import Counter
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import platformdirs

from corpus_platform.core.errors import CorpusError, InputError, StoreError
from corpus_platform.core.files import Place, drafting, for_each, remove_files
from corpus_platform.core.hashing import digest_value
from corpus_platform.core.plugins import Plugin
from corpus_platform.core.resources import Resource
from corpus_platform.engines.engine import Engine, WorkerLostError, priority_of
from corpus_platform.stages.task import Job, found_in, swapped
from corpus_platform.store.store import SHIPPED, Store

_BLOCK_BYTES = 1 << 20
_SHA256_DIGITS = 64
_UP = "%2E%2E"


@dataclass(frozen=True)
class Parcel:
    """Files that travel as one archive, and keep their places relative to each other."""

    files: tuple[Resource, ...]
    is_kept: bool = False
    """A node keeps models, lists and code. What a single job reads goes when the job ends."""

    @classmethod
    def of(cls, files: list[Resource]) -> Parcel:
        return cls(tuple(sorted(set(files), key=lambda file: file.path)))

    @functools.cached_property
    def name(self) -> str:
        return digest_value([[str(file.path), file.digest] for file in self.files])

    def send(self, depot: Place) -> None:
        with (
            drafting(depot / self.name) as target,
            tarfile.open(fileobj=target, mode="w|", bufsize=_BLOCK_BYTES, dereference=True) as tar,
        ):
            for number, file in enumerate(self.files):
                tar.add(file.path, str(number))

    def unpack(self, depot: Place, root: Path) -> None:
        with (depot / self.name).open("rb") as source, tarfile.open(None, "r|", source) as tar:
            for file, member in zip(self.files, tar, strict=True):
                (path := _under(root, file.path)).parent.mkdir(parents=True, exist_ok=True)
                content: Any = tar.extractfile(member)
                with path.open("wb") as target:
                    shutil.copyfileobj(content, target, _BLOCK_BYTES)
                if not _holds(path, file.digest):
                    raise InputError(f"{file.path} changed on its way to a worker. Build again.")


def _holds(path: Path, digest: str) -> bool:
    """A release's files go by the SHA-256 in its manifest."""
    if len(digest) != _SHA256_DIGITS:
        return Resource.of(path).digest == digest
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest() == digest


def _under(root: Path, path: Path) -> Path:
    """`..` must not lead out of `root`."""
    return root.joinpath(*(_UP if part == ".." else part for part in path.parts[1:]))


@dataclass(frozen=True)
class Wanting:
    """What a shipment returns in place of its job's result."""

    parcels: list[str]


@dataclass(frozen=True)
class Shipment[T]:
    job: Callable[[], T]
    parcels: list[Parcel]
    depot: Place

    @property
    def priority(self) -> int:
        return priority_of(self.job)

    def __call__(self) -> T | Wanting:
        with ExitStack() as scratch:
            roots, wanted = {}, []
            for parcel in (each for each in self.parcels if not _is_in_sight(each)):
                try:
                    roots[parcel] = self._fetch(parcel, scratch)
                except FileNotFoundError:
                    wanted.append(parcel.name)
            return Wanting(wanted) if wanted else self._run(roots)

    def _fetch(self, parcel: Parcel, scratch: ExitStack) -> Path:
        if not parcel.is_kept:
            root = Path(scratch.enter_context(tempfile.TemporaryDirectory(prefix="corpus-")))
            parcel.unpack(self.depot, root)
            return root
        root = platformdirs.user_cache_path("corpus-platform") / SHIPPED / parcel.name
        root.parent.mkdir(parents=True, exist_ok=True)
        # One of the node's workers fetches, and the others wait for it.
        with root.with_suffix(".lock").open("a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not root.exists():
                parcel.unpack(self.depot, draft := root.with_suffix(".draft"))
                draft.rename(root)
        return root

    def _run(self, roots: dict[Parcel, Path]) -> T:
        moved = {
            file: replace(file, location=str(_under(root, file.path)))
            for parcel, root in roots.items()
            for file in parcel.files
        }
        try:
            return (swapped(self.job, Resource, lambda f: moved.get(f, f)) if moved else self.job)()
        except CorpusError as error:
            # Users know their files by the paths that they gave.
            for root in roots.values():
                error.args = tuple(
                    part.replace(str(root), "").replace(_UP, "..")
                    if isinstance(part, str)
                    else part
                    for part in error.args
                )
            raise


@functools.lru_cache(16)
def _is_in_sight(parcel: Parcel) -> bool:
    with suppress(OSError):
        return all(_holds(file.path, file.digest) for file in parcel.files)
    return False


class Shipping:
    """An engine whose jobs take their files along."""

    def __init__(self, engine: Engine, store: Store) -> None:
        self._engine = engine
        self._depot = store.root / SHIPPED / uuid.uuid4().hex
        self._sent: set[str] = set()

    def map[T](
        self, jobs: Sequence[Callable[[], T]], input_bytes: int, **needs: Any
    ) -> Generator[tuple[int, T]]:
        shipments = list(self._shipments(jobs))
        places = list(range(len(jobs)))
        while places:
            given, again, wanted = [shipments[place] for place in places], [], dict[str, Parcel]()
            try:
                with closing(self._engine.map(given, input_bytes, **needs)) as results:
                    for number, result in results:
                        if isinstance(result, Wanting):
                            again.append(places[number])
                            own = given[number].parcels
                            wanted |= {p.name: p for p in own if p.name in result.parcels}
                            continue
                        yield places[number], result
                        appended = list(self._shipments(jobs[len(shipments) :]))
                        places += range(len(shipments), len(jobs))
                        shipments += appended
                        given += appended
            except WorkerLostError as lost:
                raise WorkerLostError(places[lost.place], lost.cause) from None
            if not self._sent.isdisjoint(wanted):
                raise StoreError(f"A worker cannot find what was put for it in {self._depot}.")
            self._sent.update(wanted)
            for_each(self._depot, lambda parcel: parcel.send(self._depot), wanted.values())
            places = sorted(again)

    def close(self) -> None:
        self._engine.close()
        # Sources are unmasked. What stays after a failure here goes with the next `gc`.
        sent, self._sent = self._sent, set()
        if sent:
            with suppress(StoreError):
                remove_files(self._depot.parent, [f"{self._depot.name}/{name}" for name in sent])

    def _shipments[T](self, jobs: Sequence[Callable[[], T]]) -> Iterator[Shipment[T]]:
        code = functools.cache(_code_of)
        loads = []
        for job in jobs:
            parts = list(found_in(job, (Plugin, Resource)))
            plugins = [part for part in parts if isinstance(part, Plugin)]
            own = {
                code(each.source, each.root, *found_in(each.options, Resource)) for each in plugins
            }
            loads.append((own, Parcel.of([part for part in parts if isinstance(part, Resource)])))
        users = Counter(data for _, data in loads)
        for job, (own, data) in zip(jobs, loads, strict=True):
            is_kept = users[data] > 1 and not (isinstance(job, Job) and job.stage == "raw")
            rest = [replace(data, is_kept=is_kept)] if data.files else []
            yield Shipment(job, [*own, *rest], self._depot)


def _code_of(source: Resource, root: Path, *options: Resource) -> Parcel:
    """A plug-in beside the recipe takes along the modules and packages that it could import."""
    paths = []
    if root.name not in ("site-packages", "dist-packages"):
        packages = {path.parent for path in root.glob("*/__init__.py")}
        packages |= {folder for folder in source.path.parents if folder.parent == root}
        paths = [*root.glob("*.py"), *(path for own in packages for path in own.rglob("*.py"))]
    modules = [Resource.of(path) for path in paths if path != source.path and path.is_file()]
    return replace(Parcel.of([source, *options, *modules]), is_kept=True)
