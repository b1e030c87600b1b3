"""Reading the documents of a finished release."""

from collections.abc import Iterator
from pathlib import Path

import orjson
import pyarrow as pa

from corpus_platform.core.errors import InputError
from corpus_platform.store.releases import CONFIG, Release, find_release
from corpus_platform.store.store import Store

_SCHEMA = pa.schema(
    {"id": pa.string(), "source": pa.string(), "domain": pa.string(), "text": pa.large_string()}
)
_BLOCK_BYTES = 16 << 20


def locate_release(name: str, folder: Path, store: Store) -> Release:
    """By its folder, the folder of a recipe's releases (for the current one), or its version."""
    path = folder / Path(name).expanduser()
    pointer = path if path.name == "current" else path / "current"
    if pointer.is_file():
        path = pointer.with_name(pointer.read_text().strip())
    if found := Release(path) if (path / CONFIG).is_file() else find_release(store, name):
        return found
    raise InputError(f"`{name}` is not a release's folder, nor a version in {store.root}.")


def document_files(release: Release) -> dict[str, list[Path]]:
    """By split."""
    if not (splits := release.config["paths"].get("jsonl")):
        raise InputError(f"The release {release.path} has no text: `export` left out `jsonl`.")
    return {split: [release.path / name for name in names] for split, names in splits.items()}


def read_documents(path: Path) -> Iterator[pa.Table]:
    """`id`, `source`, `domain` and `text`. A document that the mix repeats may come again."""
    try:
        with pa.input_stream(path) as stream:
            rest = b""
            while block := stream.read(_BLOCK_BYTES):
                *lines, rest = (rest + block).split(b"\n")
                yield pa.Table.from_pylist(list(map(orjson.loads, lines)), _SCHEMA)
            if rest:
                raise OSError("it ends in the middle of a line")
    except (OSError, orjson.JSONDecodeError) as error:
        raise InputError(f"The release's file {path} is missing or damaged: {error}") from error
