"""From arguments, then from LEARNTRACE_* variables. See docs/reference/settings.md."""

from typing import Annotated, Any, Self

from pydantic import Field, PositiveFloat, PositiveInt, SecretStr, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict, SettingsError

from learntrace.types.errors import ConfigurationError
from learntrace.types.fields import explain

EMBEDDED_URL = "sqlite:///learntrace.db"

Topic = Annotated[str, Field(pattern=r"^[A-Za-z0-9._-]{1,249}$")]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="LEARNTRACE_", env_ignore_empty=True, frozen=True, hide_input_in_errors=True
    )

    database_url: SecretStr | None = None
    database_schema: Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_-]{0,62}$")] | None = None
    database_timeout_s: PositiveFloat = 8.0

    kafka: str = ""  # bootstrap servers, separated by commas
    kafka_options: dict[str, Any] = Field(default={}, repr=False)
    kafka_timeout_s: PositiveFloat = 1.0
    topic: Topic = "learntrace.events"
    max_unapplied: PositiveInt = 20_000

    group: str = "learntrace"
    partitions: PositiveInt = 12
    retention_days: PositiveFloat = 14.0
    changes_topic: Topic | None = None
    batch_size: PositiveInt = 10_000

    @classmethod
    def load(cls, **arguments: Any) -> Self:
        """An argument that is None counts as not given."""
        try:
            return cls(**{name: value for name, value in arguments.items() if value is not None})
        except ValidationError as error:
            raise ConfigurationError(f"A setting is wrong. {explain(error.errors())}") from error
        except SettingsError as error:
            raise ConfigurationError("LEARNTRACE_KAFKA_OPTIONS must be a JSON object.") from error

    @property
    def topic_of_changes(self) -> str:
        return self.changes_topic or f"{self.topic.removesuffix('.events')}.changes"

    def require_kafka(self) -> None:
        if not self.kafka:
            raise ConfigurationError("No broker is set. Set LEARNTRACE_KAFKA, or pass --kafka.")

    def require_database_url(self) -> str:
        if self.database_url:
            return self.database_url.get_secret_value()
        if self.kafka:
            raise ConfigurationError(
                "Kafka is set but no database is. Set LEARNTRACE_DATABASE_URL, or pass `database`, "
                "to the database that the consumer writes."
            )
        return EMBEDDED_URL
