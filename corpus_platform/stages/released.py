"""Reading the documents of a finished release."""

from collections.abc import Iterator
from pathlib import Path

import orjson
import pyarrow as pa

from corpus_platform.core.errors import InputError
from corpus_platform.core.files import Place, place_of
from corpus_platform.store.releases import Release, find_release, release_at
from corpus_platform.store.store import Store

_SCHEMA = pa.schema(
    dict.fromkeys(("id", "source", "domain", "language"), pa.string()) | {"text": pa.large_string()}
)
_BLOCK_BYTES = 16 << 20


def locate_release(name: str, folder: Path, store: Store) -> Release:
    """By its folder, the folder of a recipe's releases (for the current one), or its version."""
    place = place_of(name)
    found = release_at(folder / place if isinstance(place, Path) else place)
    if found := found or find_release(store, name):
        return found
    raise InputError(f"`{name}` is not a release's folder, nor a version in {store.root}.")


def document_files(release: Release) -> dict[str, list[Place]]:
    """By split."""
    if not (splits := release.config["paths"].get("jsonl")):
        raise InputError(f"The release {release.path} has no text: `export` left out `jsonl`.")
    return {split: [release.path / name for name in names] for split, names in splits.items()}


def read_documents(path: Place) -> Iterator[pa.Table]:
    """Each one's labels and text. A document that the mix repeats may come again."""
    try:
        with path.open("rb") as file, pa.CompressedInputStream(file, "zstd") as stream:
            rest = b""
            while block := stream.read(_BLOCK_BYTES):
                *lines, rest = (rest + block).split(b"\n")
                yield pa.Table.from_pylist(list(map(orjson.loads, lines)), _SCHEMA)
            if rest:
                raise OSError("it ends in the middle of a line")
    except (OSError, orjson.JSONDecodeError) as error:
        raise InputError(f"The release's file {path} is missing or damaged: {error}") from error
