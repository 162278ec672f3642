"""Numbers in sentences."""


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def percent(share: float) -> int:
    """A forecast is never a certainty."""
    return min(max(round(100 * share), 1), 99)
