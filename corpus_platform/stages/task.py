"""A unit of work, and the key that addresses its result."""

import copy
import dataclasses
import functools
import importlib.metadata
import time
import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from types import FunctionType
from typing import Any

from pydantic import BaseModel

from corpus_platform.core.errors import CorpusError
from corpus_platform.core.hashing import digest_value
from corpus_platform.core.plugins import Plugin
from corpus_platform.core.resources import Resource
from corpus_platform.sources.remote import RemoteFile
from corpus_platform.store.store import Store
from corpus_platform.store.stored import Receipt, Stored

Stats = dict[str, Any]

_FILES, _SCALARS = (Stored, Resource, RemoteFile), (str, int, float)


@dataclass(frozen=True)
class Task:
    """Runs `work(output, **arguments, **aids)`. All that can shape its output is in `arguments`."""

    part: str
    """Unique within the stage. For work on one shard, the shard's name."""
    work: Callable[..., Stats]
    arguments: dict[str, Any]
    aids: dict[str, Any] = field(default_factory=dict)
    """What only saves time or says where things are. It stays out of the key."""
    still_valid: Callable[[Receipt], bool] | None = None
    """For a task with effects outside its own output."""
    gpus: float = 0
    """The share of a GPU that it asks for, where there is one."""

    @functools.cached_property
    def inputs(self) -> dict[str, Any]:
        """The arguments as JSON, with every file replaced by its digest."""
        return {name: _describe(value) for name, value in self.arguments.items()}

    @functools.cached_property
    def input_bytes(self) -> int:
        return sum(file.size for file in found_in(self.arguments, _FILES))

    @property
    def runs_plugin(self) -> bool:
        return any(isinstance(value, Plugin) for value in self.arguments.values())

    def key(self, stage: str, version: int, libraries: tuple[str, ...]) -> str:
        versions = [_library_version(name) for name in libraries]
        return digest_value([stage, version, versions, self.work.__name__, self.inputs])


@dataclass(frozen=True)
class Waiting:
    """Stands for a task whose inputs are not built yet."""

    part: str
    upstream: str


@dataclass(frozen=True)
class Pinned:
    """Stands for a task whose result the lock file names."""

    part: str
    receipt: Receipt


Planned = Task | Waiting | Pinned


@dataclass(frozen=True)
class Job:
    """A task on its way to a worker."""

    store: Store
    stage: str
    key: str
    task: Task
    priority: int = 0

    def __call__(self) -> Receipt:
        # Another build may have done it since, or a worker that died before it could answer.
        if not self.task.still_valid and (receipt := self.store.receipt(self.stage, self.key)):
            return receipt
        started = time.process_time()
        output = self.store.output(self.stage, self.key)
        try:
            stats = self.task.work(output, **self.task.arguments, **self.task.aids)
        except CorpusError:
            raise
        except Exception as error:
            error.add_note(f"in stage `{self.stage}`, on {self.task.part}")
            raise
        return output.commit(self.task.inputs, stats, time.process_time() - started)


@functools.cache
def _library_version(name: str) -> str:
    return (
        unicodedata.unidata_version if name == "unicodedata" else importlib.metadata.version(name)
    )


def _describe(value: Any) -> Any:
    """Refuses whatever has no stable description, rather than hash its address."""
    if isinstance(value, _FILES):
        return f"file:{value.digest}"
    if value is None or isinstance(value, _SCALARS):
        return value
    if isinstance(value, BaseModel):
        return value.model_dump(mode="json")
    if isinstance(value, list | tuple):
        return [_describe(item) for item in value]
    if isinstance(value, dict):
        return {name: _describe(item) for name, item in value.items()}
    if dataclasses.is_dataclass(value):
        return _describe(vars(value))
    if isinstance(value, FunctionType):
        return value.__name__
    raise TypeError(f"{type(value).__name__} cannot be part of a task's key")


def found_in(value: Any, kind: type | tuple[type, ...]) -> Iterator[Any]:
    """What is of that kind in a job or its arguments, at any depth."""
    if isinstance(value, kind):
        yield value
        return
    parts: Any = ()
    if isinstance(value, list | tuple):
        parts = value
    elif isinstance(value, dict):
        parts = value.values()
    elif isinstance(value, functools.partial):
        parts = value.args, value.keywords
    elif dataclasses.is_dataclass(value) and not isinstance(value, Stored):
        parts = [getattr(value, each.name) for each in dataclasses.fields(value)]
    for part in parts:
        if isinstance(part, kind):
            yield part
        elif not isinstance(part, _SCALARS):
            yield from found_in(part, kind)


def swapped[T, P](value: T, kind: type[P], change: Callable[[P], P]) -> T:
    """A copy, with each thing of that kind changed."""
    return copy.deepcopy(value, {id(part): change(part) for part in found_in(value, kind)})
