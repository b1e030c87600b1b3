"""A recipe as YAML: its values, the line of each, and `--set` on top."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from corpus_platform.core.errors import RecipeError
from corpus_platform.core.hashing import digest_bytes

MAX_BYTES = 4 << 20
MAX_DEPTH = 20
MAX_VALUES = 500_000
_HOME = re.compile(r"~[\w.-]+/")
_STARTING = "`corpus init PATH` writes one for your data."
# By a part of the parser's message.
_HINTS = {
    "'\\t'": "Indent with spaces, not tabs.",
    "values are not allowed": "Check the indentation, and that a plain space follows each colon.",
    "alias": "Put quotes around a path that starts with `*`.",
    "document start": f"Is this a recipe? {_STARTING}",
}

Place = tuple[str, ...]
Overrides = Iterable[str] | Mapping[str, Any]


@dataclass
class Document:
    path: Path
    values: dict[str, Any] = field(default_factory=dict)
    lines: dict[Place, int] = field(default_factory=dict)
    overridden: list[Place] = field(default_factory=list)

    @property
    def digest(self) -> str:
        return digest_bytes(ascii(self.values).encode())

    def error(self, place: Place, cause: str) -> str:
        """A message that starts with where the value came from."""
        name = f"`{'.'.join(place)}`: " if place else ""
        if any(place[: len(given)] == given[: len(place)] for given in self.overridden if place):
            return f"--set {name}{cause}"
        known = (place[:depth] for depth in range(len(place), 0, -1))
        line = next((f", line {self.lines[at]}" for at in known if at in self.lines), "")
        return f"{self.path}{line}: {name}{cause}"


def read_document(location: str | Path, overrides: Overrides = ()) -> Document:
    """A folder stands for its recipe.yaml."""
    path = Path(location).expanduser()
    path = path / "recipe.yaml" if path.is_dir() else path
    document = Document(path)
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise RecipeError(
            f"Cannot read the recipe {path}: {error.strerror}. {_STARTING}"
        ) from error
    if len(content) > MAX_BYTES:
        raise RecipeError(f"{path} is over {MAX_BYTES >> 20} MiB, so it is not a recipe.")
    values = _parse(content, document)
    if not isinstance(values, dict):
        raise RecipeError(f"{path}: a recipe is a mapping with at least `sources:`.")
    document.values = values
    for key, value in override_pairs(overrides):
        _override(document, key, value)
    return document


def override_pairs(overrides: Overrides) -> Iterable[tuple[str, Any]]:
    return overrides.items() if isinstance(overrides, Mapping) else map(_parse_override, overrides)


def _parse(content: bytes | str, document: Document) -> Any:
    try:
        loader = yaml.SafeLoader(content)
        node = loader.get_single_node()
        return node and _construct(loader, node, (), document)
    except yaml.MarkedYAMLError as error:
        marks = [mark for mark in (error.context_mark, error.problem_mark) if mark]
        lines = " to ".join(dict.fromkeys(str(mark.line + 1) for mark in marks))
        cause = ", ".join(filter(None, (error.context, error.problem)))
        hint = next((f" {hint}" for sign, hint in _HINTS.items() if sign in cause), "")
        raise RecipeError(f"{document.path}, line {lines}: invalid YAML: {cause}.{hint}") from error
    except yaml.reader.ReaderError as error:
        raise RecipeError(
            f"{document.path}: byte {error.position} is not UTF-8 text. Save the recipe as UTF-8."
        ) from error
    except (ValueError, OverflowError) as error:
        raise RecipeError(f"{document.path}: invalid YAML: {error}.") from error
    except RecursionError as error:
        raise RecipeError(f"{document.path}: nested deeper than {MAX_DEPTH} levels.") from error


def _construct(loader: yaml.SafeLoader, node: yaml.Node, place: Place, document: Document) -> Any:
    """Keys stay as typed, so that a source named `2024` or `no` keeps its name."""
    if len(place) > MAX_DEPTH or len(document.lines) > MAX_VALUES:
        limits = f"over the limit of {MAX_DEPTH} levels or {MAX_VALUES:,} values"
        raise RecipeError(document.error(place[:2], limits))
    document.lines.setdefault(place, node.start_mark.line + 1)
    if isinstance(node, yaml.SequenceNode):
        return [
            _construct(loader, item, (*place, str(n)), document)
            for n, item in enumerate(node.value)
        ]
    if not isinstance(node, yaml.MappingNode):
        return _scalar(loader, node, place, document)
    inherited: dict[str, Any] = {}
    values: dict[str, Any] = {}
    for key_node, value_node in node.value:
        key = str(key_node.value)
        document.lines[*place, key] = key_node.start_mark.line + 1
        if key in values:
            raise RecipeError(document.error((*place, key), "this key is given twice."))
        value = _construct(loader, value_node, (*place, key), document)
        if key != "<<":
            values[key] = value
            continue
        for base in reversed(value if isinstance(value, list) else [value]):
            if not isinstance(base, dict):
                raise RecipeError(document.error((*place, key), "only a mapping can be merged."))
            inherited |= base
    return inherited | values


def _scalar(loader: yaml.SafeLoader, node: yaml.Node, place: Place, document: Document) -> Any:
    try:
        # JSON writes a rare character as two halves, which YAML leaves apart.
        node.value = node.value.encode("utf-16", "surrogatepass").decode("utf-16")
        if "\0" in node.value:
            raise ValueError
        if _HOME.match(node.value):
            Path(node.value).expanduser()
        return node.value if node.tag.endswith(":timestamp") else loader.construct_object(node)
    except (ValueError, LookupError, RuntimeError) as error:
        hint = " No user has that name; your own home is ~/." if _HOME.match(node.value) else ""
        cause = f"{node.value!r:.60} is no valid value.{hint}"
        raise RecipeError(document.error(place, cause)) from error


def _parse_override(text: str) -> tuple[str, Any]:
    key, equals, value = text.partition("=")
    # An empty value is more often an unset shell variable than a way to write `null`.
    if not (equals and key.strip() and value.strip()):
        raise RecipeError(f"--set {text}: expected key.path=value, such as rules.chars.min=100.")
    return key.strip(), _parse(value, Document(Path(f"--set {key}")))


def _override(document: Document, key: str, value: Any) -> None:
    holder, parts, place = document.values, key.split("."), list[str]()
    while True:
        # A source's name may hold dots.
        size = next((n for n in range(len(parts), 1, -1) if ".".join(parts[:n]) in holder), 1)
        name, parts = ".".join(parts[:size]), parts[size:]
        place.append(name)
        if not parts:
            break
        if not isinstance(inner := holder.get(name), dict):
            is_bare_path = place[:-1] == ["sources"] and inner
            holder[name] = {"path": inner} if is_bare_path else {}
        holder = holder[name]
    holder[name] = value
    document.overridden.append(tuple(place))
