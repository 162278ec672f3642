"""From a URL to an engine whose waits are bounded."""

from contextlib import suppress
from math import ceil
from typing import Any

from sqlalchemy import URL, Engine, create_engine, make_url
from sqlalchemy.exc import ArgumentError

from learntrace.store import sqlite
from learntrace.types.errors import ConfigurationError

_DEFAULT_DRIVERS = {
    "postgres": "postgresql+psycopg",
    "postgresql": "postgresql+psycopg",
    "mysql": "mysql+pymysql",
    "mariadb": "mariadb+pymysql",
}


def open_engine(database_url: str | URL, timeout_s: float) -> Engine:
    url = _parse(database_url)
    try:
        _require_supported(url)
        if url.get_backend_name() == "sqlite":
            return sqlite.open_engine(url, timeout_s)
        return _open_server(url, timeout_s)
    except (ImportError, ArgumentError) as error:
        raise ConfigurationError(
            f"The database driver {url.drivername} is not installed. learntrace's `postgres` and "
            "`mysql` extras bring the drivers for URLs that start postgresql:// and mysql://."
        ) from error


def borrow_engine(engine: Engine, schema: str | None) -> Engine:
    _require_supported(engine.url)
    mapped = engine.get_execution_options().get("schema_translate_map") or {}
    if mapped.get(None) and not schema:
        # Following it would hide the tables from workers, which know only a URL.
        raise ConfigurationError(
            "Your engine has a schema_translate_map, which learntrace does not follow. Say where "
            "its tables are: with database_schema on PostgreSQL, or else by giving it a URL."
        )
    # The host's engine may be set to commit every statement by itself.
    level = "SERIALIZABLE" if engine.name == "sqlite" else "READ COMMITTED"
    return engine.execution_options(isolation_level=level, schema_translate_map=None)


def _require_supported(url: URL) -> None:
    backend = url.get_backend_name()
    if backend == "sqlite":
        sqlite.require_recent()
    if backend != "sqlite" and backend not in _DEFAULT_DRIVERS:
        raise ConfigurationError(
            f"learntrace does not run on {backend}. Use SQLite, PostgreSQL, MySQL or MariaDB."
        )
    if url.get_dialect().is_async:
        raise ConfigurationError(
            f"{url.drivername} is an asyncio driver. Take its name out of the URL: learntrace's "
            "asyncio client does not need one."
        )


def _open_server(url: URL, timeout_s: float) -> Engine:
    defaults: dict[str, Any] = {"connect_timeout": max(2, ceil(timeout_s / 2))}
    if url.get_driver_name() in ("psycopg", "psycopg2"):
        # Without these, a server that vanishes holds a connection for hours.
        defaults |= {"keepalives_idle": 10, "keepalives_interval": 5, "tcp_user_timeout": 30_000}
        defaults |= {"fallback_application_name": "learntrace", "client_encoding": "utf8"}
        if url.get_driver_name() == "psycopg":
            defaults["prepare_threshold"] = None
    elif url.get_driver_name() == "pymysql":
        defaults |= {"charset": "utf8mb4"}
    else:
        defaults = {}
    return create_engine(
        url,
        connect_args={name: value for name, value in defaults.items() if name not in url.query},
        isolation_level="READ COMMITTED",
        pool_pre_ping=True,
        pool_timeout=timeout_s,
        hide_parameters=True,
    )


def _parse(database_url: str | URL) -> URL:
    with suppress(ArgumentError, ValueError):  # these may quote the password, so neither is kept
        url = make_url(database_url)
        # The rest of a password with an @ in it would be shown in errors, as the host.
        if "@" not in (url.host or "") and not (url.password and "@" in (url.database or "")):
            return url.set(drivername=_DEFAULT_DRIVERS.get(url.drivername, url.drivername))
    raise ConfigurationError(
        "The database URL cannot be read. It should look like sqlite:///learntrace.db or "
        "postgresql://user:password@host/name, with any @ in the password written as %40."
    )
