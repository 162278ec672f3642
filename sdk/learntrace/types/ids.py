"""Ids that are derived from a row's content, so that reading it again gives the same ones."""

from hashlib import blake2b


def digest(text: str) -> str:
    """Stored event ids rest on this: a change would make every old file import twice."""
    return blake2b(text.encode(errors="surrogatepass"), digest_size=12).hexdigest()


def shortened(name: str, limit: int) -> str:
    """The name, or, if it is too long, its start and a digest of the whole."""
    if len(name) <= limit:
        return name
    tail = f"~{digest(name)}"
    return name[: limit - len(tail)] + tail
