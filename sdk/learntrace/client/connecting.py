"""Connecting from asyncio. It stands apart so that even the SDK's imports run off the loop."""

import asyncio
from collections.abc import Callable, Generator
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from learntrace.client.asynchronous import AsyncClient
    from learntrace.store.database import DatabaseLike


class Connecting:
    """Await it, or use it in `async with` to close the client afterwards."""

    def __init__(self, open_client: Callable[[], AsyncClient]) -> None:
        self._open_client = open_client

    def __await__(self) -> Generator[Any, None, AsyncClient]:
        return asyncio.to_thread(self._open_client).__await__()

    async def __aenter__(self) -> AsyncClient:
        self._client = await self
        return self._client

    async def __aexit__(self, *_: object) -> None:
        await self._client.close()


def connect_async(database: DatabaseLike | None = None, **options: Any) -> Connecting:
    """Opens an `AsyncClient`. It takes the arguments of `learntrace.connect`."""

    def open_client() -> AsyncClient:
        from learntrace.client.asynchronous import AsyncClient
        from learntrace.client.synchronous import connect

        return AsyncClient(connect(database, **options))

    return Connecting(open_client)
