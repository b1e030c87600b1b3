"""Keeping SQLite open during a run.

Dagster opens its databases anew for each event, which compiles every statement and syncs the disk
every time. That is most of what a partition costs.
"""

import functools
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import dagster as dg
import sqlalchemy
from dagster._core.storage.event_log.sqlite.sqlite_event_log import SqliteEventLogStorage

_BUSY_SECONDS = 60


@contextmanager
def kept_open(instance: dg.DagsterInstance) -> Iterator[None]:
    log: Any = instance.event_log_storage
    if not isinstance(instance.event_log_storage, SqliteEventLogStorage):
        yield
        return
    connect, has_table, engines = log._connect, log.has_table, dict[str, sqlalchemy.Engine]()

    @contextmanager
    def reuse(database: str) -> Iterator[sqlalchemy.Connection]:
        if database not in engines:
            # Dagster's own way creates the tables.
            with connect(database):
                engines[database] = _engine(log.conn_string_for_shard(database))
        with log._db_lock, engines[database].begin() as connection:
            yield connection

    log._connect, log.has_table = reuse, functools.cache(has_table)
    try:
        yield
    finally:
        log._connect, log.has_table = connect, has_table
        for engine in engines.values():
            engine.dispose()


def _engine(url: str) -> sqlalchemy.Engine:
    engine = sqlalchemy.create_engine(url, connect_args={"timeout": _BUSY_SECONDS})
    # A power cut can then lose the last events, which the sensor reports again.
    pragma = "PRAGMA synchronous=NORMAL"
    sqlalchemy.event.listen(engine, "connect", lambda connection, _: connection.execute(pragma))
    return engine
