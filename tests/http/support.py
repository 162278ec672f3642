def secret(name):
    return f"{name}-0123456789abcdef"


def headers(name):
    return {"Authorization": f"Bearer {secret(name)}", "X-Experience-API-Version": "1.0.3"}


TOKENS = ",".join(
    [
        secret("all"),
        *(f"{secret(access)}:{access}" for access in ("read", "write", "record")),
        f"{secret('north')}:all:north",
    ]
)
