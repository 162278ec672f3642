"""Opens kafka-python's clients, and makes up for what their constructors get wrong in 3.0."""

from collections.abc import Collection, Mapping
from typing import Any

from kafka.errors import (
    KafkaConnectionError,
    KafkaError,
    KafkaTimeoutError,
    SaslAuthenticationFailedError,
)

# A broker that is going down may drop one login. One that drops this many is refusing them.
DROPPED_LOGINS = 3


def open_client(kind: Any, options: Mapping[str, Any]) -> Any:
    """The client never creates a topic. A failure names its cause, and leaves nothing open."""
    networks: list[Any] = []
    connections: set[Any] = set()

    def open_network(**config: Any) -> Any:
        network = kind.DEFAULT_CONFIG["kafka_client"](**config)
        # The constructors take this option, but do not pass it on.
        network.cluster.config["allow_auto_create_topics"] = False
        get_connection = network._manager.get_connection

        def get_and_note_connection(*arguments: Any, **named: Any) -> Any:
            connections.add(connection := get_connection(*arguments, **named))
            return connection

        network._manager.get_connection = get_and_note_connection
        networks.append(network)
        return network

    try:
        return kind(**{"kafka_client": open_network, **options})
    except BaseException as error:
        cause = _cause(connections, options) if isinstance(error, KafkaTimeoutError) else None
        for network in networks:
            network.close()
        raise cause or error from None
    finally:
        for network in networks:
            del network._manager.get_connection


def _cause(connections: Collection[Any], options: Mapping[str, Any]) -> Exception | None:
    """Why no connection came up. kafka-python gives every cause as a timeout."""
    failed = [one for one in tuple(connections) if one.init_future.failed()]
    errors: list[Exception] = [one.init_future.exception for one in failed]
    # A refusal is lost when it arrives together with the end of the connection. What is left to
    # see is a broker that told us its version, and then hung up.
    dropped = sum(
        bool(one.sasl_enabled and one.broker_version_data and not options.get("api_version"))
        and isinstance(one.init_future.exception, KafkaConnectionError)
        for one in failed
    )
    if dropped >= DROPPED_LOGINS:
        errors.insert(0, SaslAuthenticationFailedError("the broker hung up on each login"))
    refusals = [error for error in errors if isinstance(error, SaslAuthenticationFailedError)]
    return next(iter(refusals + [error for error in errors if isinstance(error, KafkaError)]), None)
