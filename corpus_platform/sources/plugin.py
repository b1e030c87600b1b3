"""Users' own readers."""

import json
from abc import abstractmethod
from collections.abc import Iterable
from typing import IO, Any

from corpus_platform.core.plugins import Plugin
from corpus_platform.core.settings import Settings
from corpus_platform.sources.jsonl import parse_record
from corpus_platform.sources.limits import RefusedError
from corpus_platform.sources.records import Records


class Reader(Settings):
    """Reads a format of your own. Its fields are its settings."""

    @abstractmethod
    def read(self, stream: IO[bytes], name: str) -> Iterable[dict[str, Any]]:
        """The records of one file, which is already decompressed and out of its archive.

        Raise `OSError` or `EOFError` if the file is damaged.
        """


def read_with(plugin: Plugin, stream: IO[bytes], name: str) -> Records:
    reader = plugin.create(Reader)
    try:
        for number, record in enumerate(reader.read(stream, name), 1):
            # Through JSON, so that its records get the repairs that a file's get.
            yield number, parse_record(json.dumps(record, default=str).encode())
    except OSError, EOFError, RefusedError:
        raise
    except Exception as error:
        raise RefusedError(f"the reader {plugin.reference} failed: {error!r:.200}") from error
