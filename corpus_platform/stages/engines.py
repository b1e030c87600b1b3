"""Choosing an engine, and what a worker on another machine must show before it gets work."""

import functools
import importlib.metadata
import os
import platform
import unicodedata
import uuid
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TypedDict, Unpack

from corpus_platform.core.errors import CorpusError, StoreError, suggest
from corpus_platform.core.files import write_once
from corpus_platform.core.hashing import digest_bytes, digest_value
from corpus_platform.engines.engine import Engine
from corpus_platform.engines.processes import ProcessPool
from corpus_platform.stages.table import STAGES
from corpus_platform.store.store import Store

ENGINES = ("local", "ray")
_EVERY_STAGE_USES = ("numba", "numpy", "orjson", "pyarrow", "pydantic", "xxhash")
# Compared only where both sides have them.
_OPTIONAL = ("torch", "transformers")
_MARK = "identity"


class How(TypedDict, total=False):
    """Where tasks run. None of it changes a result."""

    engine: str | None
    """`local`, or `ray`, which an address implies."""
    address: str | None
    """Of a Ray cluster. Default: RAY_ADDRESS, or else one is started on this machine."""
    workers: int | None
    isolate: bool
    """Run even small work in a worker, so that the caller outlives a crash and hears Ctrl-C."""


def open_engine(store: Store, **how: Unpack[How]) -> Engine:
    """Nothing starts until there is work."""
    address, workers = how.get("address"), how.get("workers")
    name = (how.get("engine") or ("ray" if address else "local")).strip().lower()
    if name not in ENGINES:
        raise CorpusError(f"There is no engine `{name}`. {suggest(name, ENGINES)}")
    if name == "local":
        if address:
            raise CorpusError("An address is for the engine `ray`, not `local`.")
        return ProcessPool(workers, isolate=how.get("isolate", False))
    from corpus_platform.engines.ray_cluster import RayCluster
    from corpus_platform.stages.shipping import Shipping

    address = address or os.environ.get("RAY_ADDRESS")
    return Shipping(RayCluster(address, workers, lambda: Admission.to(store)), store)


@dataclass(frozen=True)
class Admission:
    """Runs on each new worker."""

    software: dict[str, str]
    store: Store
    mark: bytes
    """Tells the store from another folder of the same name."""

    @classmethod
    def to(cls, store: Store) -> Admission:
        return cls(_software(), store, write_once(store.root / _MARK, uuid.uuid4().hex.encode()))

    def __call__(self) -> None:
        worker, own = f"The Ray worker on {platform.node()}", _software()
        differences = [
            f"{name} {own.get(name, 'is missing')}, not {version}"
            for name, version in self.software.items()
            if own.get(name, version if name in _OPTIONAL else None) != version
        ]
        if differences:
            raise CorpusError(
                f"{worker} could give other bytes than this machine: {'; '.join(differences)}. "
                "Install the same versions on every node."
            )
        try:
            with suppress(FileNotFoundError, NotADirectoryError):
                if (self.store.root / _MARK).read_bytes() == self.mark:
                    return
        except (OSError, StoreError) as error:
            raise StoreError(
                f"{worker} cannot read the store: {error} Each node needs its own AWS settings."
                if not self.store.is_local
                else f"{worker} cannot read the store: {error}."
            ) from error
        raise StoreError(
            f"{worker} cannot see the store {self.store.root}. Use a folder that every node "
            "mounts at that path, or --store s3://BUCKET/PATH with the same AWS settings on each."
        )


@functools.cache
def _software() -> dict[str, str]:
    """The package counts by its code, since a checkout's version number seldom changes."""
    package = Path(__file__).parent.parent
    code = {
        str(path.relative_to(package)): digest_bytes(path.read_bytes())
        for path in sorted(package.rglob("*.py"))
    }
    versions = {"unicodedata": unicodedata.unidata_version}
    shaping = {name for stage in STAGES for name in stage.libraries} - set(versions)
    for name in sorted({"corpus-platform", *shaping, *_EVERY_STAGE_USES, *_OPTIONAL}):
        with suppress(importlib.metadata.PackageNotFoundError):
            # What follows `+` names the hardware that it was built for.
            versions[name] = importlib.metadata.version(name).partition("+")[0]
    return versions | {"corpus-platform's code is": digest_value(code)[:12]}
