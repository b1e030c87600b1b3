"""DuckDB, kept off the network and within bounds."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

# Beyond this, sorts, joins and groups spill to disk. Each thread needs its share of it.
_MEMORY, _MAX_THREADS = "1GB", 4


@contextmanager
def connect() -> Iterator[Any]:
    import duckdb

    with tempfile.TemporaryDirectory(prefix="corpus-query-") as scratch:
        config: dict[str, Any] = {
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "memory_limit": _MEMORY,
            "threads": min(_MAX_THREADS, os.cpu_count() or 1),
            "temp_directory": scratch,
        }
        with duckdb.connect(config=config) as connection:
            # It would draw on standard output, which is for data.
            connection.execute("set enable_progress_bar = false")
            yield connection
