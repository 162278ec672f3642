"""Puts the pages together."""

from collections.abc import Callable

from fastapi import FastAPI, Request

from learntrace import Client
from learntrace_consumer.pages import class_page, question_pages, student_page
from learntrace_consumer.pages.plumbing import app_of_pages
from learntrace_consumer.pages.viewers import Viewer


def dashboard(
    sdk: Client, viewer: Callable[[Request], Viewer | None], *, framed: bool = False
) -> FastAPI:
    """An ASGI app, to mount at any path.

    `viewer` runs on a worker thread, and says who sent a request. None refuses it. With `framed`,
    other sites may show the pages in a frame.
    """
    app = app_of_pages(framed=framed)
    app.state.sdk, app.state.viewer = sdk, viewer
    for module in (class_page, student_page, question_pages):
        app.include_router(module.router)
    return app
