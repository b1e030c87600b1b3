"""DuckDB, kept off the network."""

from typing import Any


def connect() -> Any:
    import duckdb

    return duckdb.connect(
        config={"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    )
