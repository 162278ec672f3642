"""Which of the drivers' errors a retry cures, which waiting cures, and which neither."""

from enum import Enum, auto


class Failure(Enum):
    CONFLICT = auto()
    OUTAGE = auto()
    REFUSAL = auto()
    # These two are outages once the database has worked: a restore or a failover passes through.
    ABSENT = auto()
    READ_ONLY = auto()


# PostgreSQL's SQLSTATEs and their classes, MySQL's numbers, and SQLite's names.
_CODES: dict[Failure, set[str | int]] = {
    Failure.CONFLICT: {"23505", "40P01", "40001", 1062, 1213},
    Failure.ABSENT: {"3D", "3F", "42P01", 1049, 1146, "SQLITE_CANTOPEN"},
    Failure.READ_ONLY: {"25006", 1290, 1792, 1836, "SQLITE_READONLY"},
    Failure.REFUSAL: {
        *("0A", "22", "23", "28", "42", "54", "P0"),
        *(1044, 1045, 1054, 1064, 1130, 1142, 1143, 1153, 1227, 1698, 1862, 3118, 3159, 3819, 4025),
        *("SQLITE_AUTH", "SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_PERM"),
    },
}
# libpq gives no code for a connection that it could not open.
_PHRASES = {
    "authentication failed": Failure.REFUSAL,
    "no password supplied": Failure.REFUSAL,
    "pg_hba.conf": Failure.REFUSAL,
    "permission denied": Failure.REFUSAL,
    "not permitted to log in": Failure.REFUSAL,
    "certificate": Failure.REFUSAL,
    "SSL was required": Failure.REFUSAL,
    "invalid connection option": Failure.REFUSAL,
    "does not exist": Failure.ABSENT,
    "no such database": Failure.ABSENT,
}


def failure_of(error: Exception) -> Failure:
    state = getattr(error, "sqlstate", None) or getattr(error, "pgcode", None) or ""
    name = "_".join(getattr(error, "sqlite_errorname", "").split("_")[:2])
    number = next((part for part in error.args[:1] if isinstance(part, int)), None)
    for failure, codes in _CODES.items():
        if not codes.isdisjoint([number] if number else [state, state[:2], name]):
            return failure
    phrases = () if state or name else _PHRASES.items()
    return next((failure for phrase, failure in phrases if phrase in str(error)), Failure.OUTAGE)
