"""Interfaces for users' own code, and loading it by `module:Class`."""

import importlib.util
import sys
from abc import abstractmethod
from dataclasses import dataclass
from importlib.machinery import PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any

import pyarrow as pa
from pydantic import ValidationError

from corpus_platform.core.errors import RecipeError
from corpus_platform.core.resources import Resource
from corpus_platform.core.settings import Settings


class Signal(Settings):
    """Measures documents. Its fields are its settings; a `Path` field counts by its content."""

    @abstractmethod
    def measure(self, batch: pa.RecordBatch) -> dict[str, pa.Array]:
        """Columns with one value per row of `batch`, which holds `text`, `url` and `language`.

        A null means that the signal is undefined for the document, and passes every bound.
        """


@dataclass(frozen=True)
class Plugin:
    """A class and its settings, in a form that enters a task's key and travels to workers."""

    reference: str
    source: Resource
    options: dict[str, Any]

    @classmethod
    def find(
        cls, reference: str, options: dict[str, Any], folder: Path, kind: type[Settings]
    ) -> Plugin:
        """Look beside the recipe first, then among installed packages."""
        source = Resource.of(_locate(reference.partition(":")[0], folder))
        files = {}
        for name, value in cls(reference, source, options).create(kind):
            if isinstance(value, Path):
                if not (folder / value).is_file():
                    raise RecipeError(f"Plug-in {reference}: `{name}` names no file: {value}")
                files[name] = Resource.of(folder / value)
        return cls(reference, source, options | files)

    @property
    def root(self) -> Path:
        """The folder that its module's name starts from."""
        is_package = self.source.path.name == "__init__.py"
        return self.source.path.parents[self.reference.count(".") + is_package]

    def create[T: Settings](self, kind: type[T]) -> T:
        module_name, _, class_name = self.reference.partition(":")
        try:
            found = getattr(_load(module_name, self.source, self.root), class_name, None)
        except Exception as error:
            raise RecipeError(f"Plug-in {self.reference} failed to import: {error!r}") from error
        if not (isinstance(found, type) and issubclass(found, kind)):
            raise RecipeError(
                f"Plug-in {self.reference}: {self.source.path} has no class `{class_name}` "
                f"that extends corpus_platform.{kind.__name__}."
            )
        options = {k: v.path if isinstance(v, Resource) else v for k, v in self.options.items()}
        try:
            return found(**options)
        except ValidationError as error:
            causes = "; ".join(f"`{e['loc'][0]}`: {e['msg']}" for e in error.errors())
            raise RecipeError(f"Plug-in {self.reference}: {causes}") from error
        except TypeError as error:
            raise RecipeError(f"Plug-in {self.reference}: {error}") from error


def _locate(module_name: str, folder: Path) -> Path:
    *packages, last = module_name.split(".")
    importlib.invalidate_caches()
    spec = PathFinder.find_spec(last, [str(folder.joinpath(*packages))])
    if spec is None or spec.origin is None:
        try:
            spec = importlib.util.find_spec(module_name)
        except ImportError, ValueError:
            spec = None
    if spec is None or spec.origin is None:
        raise RecipeError(f"Plug-in module `{module_name}` is neither in {folder} nor installed.")
    return Path(spec.origin)


def _load(module_name: str, source: Resource, root: Path) -> ModuleType:
    """Named by digest and run from source, so that a long-lived process sees every edit."""
    name = f"{module_name}_{source.digest}"
    if name not in sys.modules:
        is_package = source.path.name == "__init__.py"
        if str(root) not in sys.path:
            sys.path.append(str(root))
        module = sys.modules[name] = ModuleType(name)
        module.__file__ = str(source.path)
        module.__package__ = module_name if is_package else module_name.rpartition(".")[0]
        try:
            exec(compile(source.path.read_bytes(), source.path, "exec"), module.__dict__)
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]
