"""A real browser, a real server process, and the accessibility checker."""

import shutil
import subprocess
from contextlib import contextmanager, suppress

import httpx
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

from tests.support import eventually

PHONE = {"width": 320, "height": 640}
DESK = {"width": 1280, "height": 800}
_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--test-third-party-cookie-phaseout",
]
_RULES = ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "wcag22aa", "best-practice"]

expect.set_options(timeout=60_000)  # a busy machine can take over the default 5 s for a page


@contextmanager
def serving(command, port, **options):
    url = f"http://127.0.0.1:{port}"
    with subprocess.Popen([*map(str, command)], **options) as server:

        def is_up():
            assert server.poll() is None, "the server stopped"
            with suppress(httpx.TransportError):
                return httpx.get(url, trust_env=False, timeout=60)

        try:
            eventually(is_up)
            yield url
        finally:
            server.terminate()


@contextmanager
def chromium():
    """It blocks third-party cookies, and keeps pages for the Back button as users' browsers do."""
    path = shutil.which("chromium")
    assert path, "install Chromium, and put it on PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=path,
            args=_FLAGS,
            ignore_default_args=["--disable-back-forward-cache"],
        )


def barriers(frame, page=None):
    """What axe finds in a page or a frame, at a desk's width and a phone's, and any overflow."""
    found = []
    for size in (PHONE, DESK):
        (page or frame).set_viewport_size(size)
        violations = Axe().run(frame, options={"runOnly": _RULES}).response["violations"]
        found += [(one["id"], one["nodes"][0]["html"]) for one in violations]
        if frame.evaluate("document.documentElement.scrollWidth > innerWidth"):
            found.append(("scrolls sideways", size))
    return found
