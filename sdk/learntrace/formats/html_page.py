"""A report as one HTML file, which loads nothing else."""

from html import escape
from pathlib import Path

from learntrace.types.errors import InvalidInputError

_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; max-width: 66rem; margin: 2rem auto; padding: 0 1rem }
table { border-collapse: collapse; font-size: 14px; display: block; overflow-x: auto }
th, td { padding: .3rem .6rem; border-bottom: 1px solid #ddd; text-align: right }
th:first-child, .words { text-align: left; overflow-wrap: anywhere; min-width: 10rem }
td, th { vertical-align: top }
small { display: block; color: #595959; font-weight: normal }
td small { white-space: nowrap }
svg { max-width: 100%; height: auto }
"""


def write_page(title: str, body: str, path: Path) -> None:
    """`body` is HTML already."""
    page = f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{escape(title)}</title>
<style>{_STYLE}</style>
<h1>{escape(title)}</h1>
{body}
</html>
"""
    try:
        path.write_text(page, encoding="utf-8", errors="replace")
    except OSError as error:
        raise InvalidInputError(f"Cannot write {path}: {error.strerror}.") from error
