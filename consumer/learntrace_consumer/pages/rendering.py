"""Pages and downloads as responses. Users' text stays text in both."""

import csv
import io
from base64 import b64encode
from collections.abc import Iterable, Sequence
from datetime import datetime
from hashlib import sha256
from importlib.resources import files
from typing import Any

from fastapi.responses import HTMLResponse, Response
from jinja2 import Environment, PackageLoader, StrictUndefined

from learntrace.types.spreadsheets import as_text
from learntrace.types.wording import counted, percent
from learntrace_consumer.pages import words

_STYLE = files(__package__).joinpath("templates", "style.css").read_text("utf-8")
# Browsers keep even a no-store page for the Back button.
_SCRIPT = "onpageshow = event => event.persisted && location.reload()"
PRIVATE = {
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def _day(time: datetime | None) -> str:
    return f"{time.day} {time:%b %Y}" if time else ""


_TEMPLATES = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters |= {"percent": percent, "plural": counted, "day": _day}
_TEMPLATES.globals |= {"words": words, "style": _STYLE}


def page(
    template: str, status: int = 200, *, framed: bool = False, script: str = _SCRIPT, **values: Any
) -> HTMLResponse:
    """Only a `framed` page may be shown inside another site's."""
    policy = (
        f"default-src 'none'; img-src data:; style-src {_allowing(_STYLE)}; base-uri 'none'; "
        f"script-src {_allowing(script)}; form-action 'self'"
        f"{'' if framed else "; frame-ancestors 'self'"}"
    )
    html = _TEMPLATES.get_template(template).render(script=script, **values)
    headers = PRIVATE | {"Content-Security-Policy": policy}
    return HTMLResponse(html.encode(errors="replace"), status, headers)


def download(name: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> Response:
    file = io.StringIO()
    csv.writer(file).writerows(
        [as_text(cell) if isinstance(cell, str) else cell for cell in row]
        for row in (header, *rows)
    )
    headers = PRIVATE | {"Content-Disposition": f'attachment; filename="{name}.csv"'}
    # Without the byte order mark, Excel garbles names.
    return Response(file.getvalue().encode("utf-8-sig", "replace"), 200, headers, "text/csv")


def _allowing(inline: str) -> str:
    return f"'sha256-{b64encode(sha256(inline.encode()).digest()).decode()}'"
