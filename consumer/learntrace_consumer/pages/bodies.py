"""Reads a request's body within limits of size and time."""

import asyncio

from fastapi import HTTPException, Request
from starlette.requests import ClientDisconnect

BODY_TIMEOUT_S = 30


async def read_body(request: Request, most_mib: int) -> bytes:
    too_large = HTTPException(413, f"The body is over {most_mib} MiB. Send less at once.")
    if int(request.headers.get("content-length", 0)) > most_mib << 20:
        raise too_large
    body = bytearray()
    try:
        async with asyncio.timeout(BODY_TIMEOUT_S):
            async for chunk in request.stream():
                body += chunk
                if len(body) > most_mib << 20:
                    raise too_large
    except (TimeoutError, ClientDisconnect) as error:
        raise HTTPException(408, f"The body did not arrive in {BODY_TIMEOUT_S} s.") from error
    return bytes(body)
