"""For a host whose own migrations run on the database that holds learntrace's tables."""

PREFIX = "learntrace_"


def include_name(name: str | None, kind: str, parents: object = None) -> bool:
    """Give it to Alembic's `context.configure`, or autogenerate proposes to drop those tables."""
    return not (kind == "table" and (name or "").startswith(PREFIX))
