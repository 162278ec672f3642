"""The Alembic environment and revisions of learntrace's tables."""

import threading
from pathlib import Path

from sqlalchemy import Connection

VERSION_TABLE = "learntrace_alembic_version"

_ALEMBIC = threading.Lock()  # it keeps the running migration in module globals


def upgrade(connection: Connection) -> None:
    """Brings the tables up to date, inside the connection's transaction."""
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
    with _ALEMBIC:
        command.upgrade(config, "head")
