from tests.sdk.conftest import deployment, embedded, sdk

__all__ = ["deployment", "embedded", "sdk"]
