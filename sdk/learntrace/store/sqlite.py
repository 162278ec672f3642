"""SQLite: a private, durable file that several processes can share."""

import os
import shutil
import sqlite3
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Engine, QueuePool, create_engine, event

from learntrace.types.errors import ConfigurationError

PRAGMAS = "PRAGMA synchronous = FULL; PRAGMA secure_delete = ON; PRAGMA cache_size = -16000"
# Rewriting a file of this size takes about a fifth of a second.
MOST_REWRITTEN_BYTES = 32 << 20


def require_recent() -> None:
    if sqlite3.sqlite_version_info < (3, 38):
        raise ConfigurationError(
            f"This Python has SQLite {sqlite3.sqlite_version}. learntrace needs 3.38 or later."
        )


def has_wal_reset_fault() -> bool:
    """Whether a checkpoint that races another connection's write can corrupt the file."""
    version = sqlite3.sqlite_version_info
    mended = (3, 44, 6) <= version < (3, 45) or (3, 50, 7) <= version < (3, 51)
    return version < (3, 51, 3) and not mended


def wipe(connection: Connection, *, may_rewrite: bool) -> None:
    """SQLite keeps copies of deleted rows in its write-ahead log, and a few in pages that split.

    The rows are gone by now, so a busy or full disk is no failure of the erasure.
    """
    driver: Any = connection.connection.driver_connection
    with suppress(sqlite3.OperationalError):
        if path := may_rewrite and driver.execute("PRAGMA database_list").fetchone()[2]:
            ((size,),) = driver.execute(
                "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
            )
            if size <= MOST_REWRITTEN_BYTES and shutil.disk_usage(path).free > 4 * size:
                driver.execute("VACUUM")
    with suppress(sqlite3.OperationalError):
        driver.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()


def in_memory(url: URL) -> bool:
    return url.database in (None, "", ":memory:") or url.query.get("mode") == "memory"


def open_engine(url: URL, timeout_s: float) -> Engine:
    if url.database and not in_memory(url) and "uri" not in url.query:
        path = Path(url.database).expanduser().absolute()
        url = url.set(database=str(path))
        try:
            # SQLite gives its journals the same permissions.
            with suppress(FileExistsError):
                os.close(os.open(path, os.O_CREAT | os.O_EXCL, 0o600))
        except OSError as error:
            raise ConfigurationError(
                f"Cannot create the database {path}: {error.strerror}. Choose another place."
            ) from error
    engine = create_engine(
        url,
        connect_args={"timeout": timeout_s, "check_same_thread": False},
        poolclass=QueuePool,
        # A database in memory lives in its one connection.
        pool_size=1 if in_memory(url) else 8,
        max_overflow=0 if in_memory(url) else -1,
        pool_timeout=timeout_s,
        hide_parameters=True,
    )

    @event.listens_for(engine, "connect")
    def prepare(connection: sqlite3.Connection, _: object) -> None:
        _switch_to_wal(connection, time.monotonic() + timeout_s)
        connection.executescript(PRAGMAS)

    return engine


def _switch_to_wal(connection: sqlite3.Connection, deadline: float) -> None:
    # When processes race to do this, SQLite fails at once instead of waiting.
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorname.startswith("SQLITE_READONLY"):
                return  # a copy that can only be read stays as it is
            if not error.sqlite_errorname.startswith("SQLITE_BUSY") or time.monotonic() > deadline:
                raise
            time.sleep(0.01)
