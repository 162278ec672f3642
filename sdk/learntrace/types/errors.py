"""Every error that learntrace raises."""


class LearntraceError(Exception):
    """The base of all errors. The message names the cause and the remedy."""


class InvalidInputError(LearntraceError, ValueError):
    """An argument, message or file cannot be used as it is."""


class ConfigurationError(LearntraceError):
    """The settings are wrong, or an optional dependency is missing."""


class SchemaError(LearntraceError):
    """The database's tables are missing, or do not fit this release."""


class BundleError(LearntraceError):
    """A model bundle is damaged, or is of a format that this release cannot read."""

    def __init__(self, message: str, model_id: str | None = None) -> None:
        super().__init__(message)
        self.model_id = model_id  # of a model that loaded, and failed as it ran


class UnavailableError(LearntraceError):
    """The database or the broker did not do what was asked. Trying again is safe."""


class OutcomeUnknownError(UnavailableError):
    """A write may or may not have been stored. Repeat it with the same `event_id`.

    For a call with many responses, `event_ids` has the id of each one, in the order given.
    An erasure or a repair has none, and is simply repeated.
    """

    def __init__(self, message: str, event_ids: tuple[str, ...] = ()) -> None:
        super().__init__(message)
        self.event_ids = event_ids

    @property
    def event_id(self) -> str | None:
        return self.event_ids[0] if self.event_ids else None
