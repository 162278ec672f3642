"""The database's limit: the consumer's own writes, already encoded, and nothing else."""

import time
from contextlib import contextmanager
from unittest.mock import patch

import psycopg

from benchmarks.speed.bench import require_rows
from learntrace.store import servers, tables
from learntrace.store.drivers import postgres

WRITTEN = [
    table.name for table in (tables.responses, tables.student_states, tables.mastery, tables.sums)
]


@contextmanager
def recorded_writes():
    """Gives a list that fills with each transaction's statements and their encoded rows."""
    transactions = []
    send = postgres.PsycopgTransaction._write

    def record(transaction, statement, payload):
        if any(f" {name} " in statement for name in WRITTEN):
            if not hasattr(transaction, "writes"):
                transaction.writes = []
                transactions.append(transaction.writes)
            transaction.writes.append((statement, payload))
        return send(transaction, statement, payload)

    with patch.object(postgres.PsycopgTransaction, "_write", record):
        yield transactions


def replay(url, transactions, count):
    with psycopg.connect(url) as connection:
        transaction = postgres.PsycopgTransaction.__new__(postgres.PsycopgTransaction)
        transaction._cursor = postgres.open_cursor(connection)
        start = time.perf_counter()
        for writes in transactions:
            connection.execute(servers.BY_INDEX)
            for statement, payload in writes:
                transaction._write(statement, payload)
            connection.commit()
        seconds = time.perf_counter() - start
    require_rows(url, count)
    return count / seconds
