"""uvicorn, which by itself waits for ever for a request's headers."""

import asyncio

import uvicorn
from starlette.types import ASGIApp
from uvicorn.protocols.http.h11_impl import H11Protocol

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


def serve(app: ASGIApp, host: str, port: int) -> None:
    # An access log would hold students' ids, out of an erasure's reach.
    uvicorn.run(app, host=host, port=port, access_log=False, http=_Impatient)
