"""A first recipe for the files at hand."""

import glob
import itertools
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import orjson
import yaml

from corpus_platform.core.errors import RecipeError
from corpus_platform.core.files import write_atomically
from corpus_platform.core.formatting import short_bytes
from corpus_platform.recipe.schema import schema_text
from corpus_platform.sources.discovery import AnyFile, Finder
from corpus_platform.sources.remote import is_url, without_secrets

_MAX_FILE_SOURCES = 5
# Hidden, so that a source in the same folder does not take it for data.
_SCHEMA_FILE = ".recipe.schema.json"
_HEAD = """\
# yaml-language-server: $schema={schema}
# `corpus build` makes a release from this recipe. Lines that start with # show what to set.
name: {name}
# seed: 0
# usage: research               # `commercial` refuses sources without a licence that allows it
# languages: [zh, en]           # or `any`

sources:
"""
_SOURCE = """\
  {name}:
    path: {path}  # {files}{exclude}
    # domain: news              # code, math, books, ...; undeclared prose gets the rules for web
    # level: raw                # or filtered, curated
    # license: CC-BY-4.0
    # preset: fineweb           # or c4, common_crawl, pile, wudao, ...
"""
_TAIL = """
# rules:                        # signal: bounds, merged over the defaults
#   chars: {min: 50}
# dedup: {threshold: 0.7}
# tokenizer: {vocab_size: 32000}  # or {from: openai-community/gpt2}
# mix:
#   tokens: 50B                 # default: everything once
#   weights: {web: 0.7, code: 0.3}
#   max_epochs: 3
# pack: {seq_len: 2048}
# export: [jsonl, parquet]
"""


def write_starter(
    paths: Sequence[str | Path], output: Path, *, force: bool = False
) -> dict[str, str]:
    """One source per path, or per subfolder of a folder that holds only subfolders."""
    if output.is_dir():
        raise RecipeError(f"--output: {output} is a folder. Name a file, such as recipe.yaml.")
    if output.exists() and not force:
        raise RecipeError(f"{output} exists. Choose another --output, or replace it with --force.")
    folder = output.absolute().parent
    sources: dict[str, str] = {}
    blocks = [_HEAD.format(schema=_SCHEMA_FILE, name=_quoted(_as_name(folder.name)))]
    for given in _as_globs(list(map(str, paths))):
        for path, files in _sources_under(given, folder).items():
            parts = Path(without_secrets(path) if is_url(path) else os.path.normpath(folder / path))
            last = next(part for part in reversed(parts.parts) if "*" not in part)
            name = base = _as_name(last.split(".")[0])
            for number in itertools.count(2):
                if name not in sources:
                    break
                name = f"{base}_{number}"
            sources[name] = path
            size = short_bytes(sum(file.size for file in files))
            extent = f"{len(files):,} file{'s' * (len(files) != 1)}, {size}"
            exclude = (
                _own_files(output)
                if folder.resolve().is_relative_to((folder / path).resolve())
                else ""
            )
            blocks.append(
                _SOURCE.format(
                    name=_quoted(name), path=_quoted(path), files=extent, exclude=exclude
                )
            )
    write_atomically(output, "".join([*blocks, _TAIL]).encode())
    write_atomically(output.with_name(_SCHEMA_FILE), schema_text())
    return sources


def _as_globs(paths: list[str]) -> Iterator[str]:
    """A shell expands `data/*.jsonl` before we see it. A source for each file would not do."""
    by_pattern: dict[str, list[str]] = {}
    for path in paths:
        pattern = str(Path(glob.escape(str(Path(path).parent))) / f"*{Path(path).suffix}")
        by_pattern.setdefault(pattern, []).append(path)
    for pattern, own in by_pattern.items():
        are_files = len(own) > _MAX_FILE_SOURCES and all(map(os.path.isfile, own))
        is_all = are_files and set(map(Path, own)) == set(map(Path, glob.glob(pattern)))  # noqa: PTH207
        yield from [pattern] if is_all else own


def _sources_under(given: str, folder: Path) -> dict[str, list[AnyFile]]:
    """By their paths as a recipe in `folder` would write them."""
    if is_url(given):
        return {given: Finder("url", folder).find([given])}
    path = Path(given).expanduser().absolute()
    files = Finder(path.name, folder).find([str(path)])
    is_one = not path.is_dir() or any("/" not in file.name for file in files)
    nearby = path.is_relative_to(folder.parent) and folder.parent != Path(folder.anchor)
    sources: dict[str, list[AnyFile]] = {}
    for file in files:
        own = path if is_one else path / file.name.split("/")[0]
        sources.setdefault(os.path.relpath(own, folder) if nearby else str(own), []).append(file)
    return sources


def _own_files(recipe: Path) -> str:
    """The line that keeps the recipe, its lock and its labels out of the source around them."""
    names = (recipe.with_suffix(end).name for end in (recipe.suffix, ".lock", ".labels.jsonl"))
    return f"\n    exclude: [{', '.join(_quoted(glob.escape(name)) for name in names)}]"


def _as_name(text: str) -> str:
    return re.sub(r"[^\w\-]+", "_", text).strip("_-")[:80] or "corpus"


def _quoted(text: str) -> str:
    is_plain = re.fullmatch(r"[\w./][\w./*\-]*", text) and yaml.safe_load(text) == text
    return text if is_plain else orjson.dumps(text).decode()
