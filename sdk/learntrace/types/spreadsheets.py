"""What a spreadsheet would take for a formula. An apostrophe before it keeps it text."""

import re

# A spreadsheet in another locale may also start a new cell at a semicolon, tab or line break.
CELL_START = r"(^|[;\t\r\n])"
FORMULA = r"""('*(?:[^\S\t\r\n]|")*[=+\-@\uff1d\uff0b\uff0d\uff20])"""
CONTROL = r"('*[\t\r])"


def as_text(cell: str) -> str:
    return re.sub(f"^{CONTROL}", r"'\1", re.sub(CELL_START + FORMULA, r"\1'\2", cell))
