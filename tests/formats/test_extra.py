import subprocess
import sys

import pytest

SCRIPT = """
import sys

sys.modules[{package!r}] = None  # as if it were not installed
import learntrace.xapi.batch, learntrace.xapi.caliper
from learntrace.formats import ReadOptions

ReadOptions(timezone="Europe/Berlin")
try:
    from learntrace.formats import {name}
except learntrace.ConfigurationError as error:
    print(error)
"""


@pytest.mark.parametrize(
    ("package", "name"),
    [
        ("polars", "read_history"),
        ("polars", "read_questions"),
        ("polars", "write_csv"),
        ("fastexcel", "read_history"),
    ],
)
def test_without_the_files_extra_only_its_names_fail_and_name_it(package, name):
    script = SCRIPT.format(package=package, name=name)
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert package in printed
    assert "`files` extra" in printed
