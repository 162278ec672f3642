"""uvicorn, which by itself waits for ever for a request's headers."""

import asyncio
import errno

import uvicorn
from starlette.types import ASGIApp
from uvicorn.protocols.http.h11_impl import H11Protocol

from learntrace.types.errors import ConfigurationError

HEADERS_TIMEOUT_S = 5


class _Impatient(H11Protocol):
    _timer: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._await_headers()

    def on_response_complete(self) -> None:
        self._await_headers()
        super().on_response_complete()

    def _await_headers(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = self.loop.call_later(HEADERS_TIMEOUT_S, self._close_unless_busy)

    def _close_unless_busy(self) -> None:
        if not self.cycle or self.cycle.response_complete:
            self.transport.close()


def require_free(host: str, port: int) -> None:
    """Binds as uvicorn will, which would only log its failure and exit."""

    async def bind() -> None:
        loop = asyncio.get_running_loop()
        (await loop.create_server(asyncio.Protocol, host, port, start_serving=False)).close()

    try:
        asyncio.run(bind())
    except (OSError, UnicodeError) as error:
        if isinstance(error, OSError) and error.errno == errno.EADDRINUSE:
            raise ConfigurationError(
                f"Port {port} on {host} is in use. Stop what uses it, or give another --port."
            ) from error
        raise ConfigurationError(
            f"Cannot listen on {host}:{port} ({error}). Choose another host or port."
        ) from error


def serve(app: ASGIApp, host: str, port: int) -> None:
    # An access log would hold students' ids, out of an erasure's reach.
    uvicorn.run(app, host=host, port=port, access_log=False, http=_Impatient)
