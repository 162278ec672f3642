"""The protocols' names, apart from their code so that the command line starts quickly."""

from enum import StrEnum


class Protocol(StrEnum):
    NEW_USER = "new-user"
    MOST_RECENT = "most-recent"
    TEN_FORTY = "10+40"
