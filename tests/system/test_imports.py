import subprocess
import sys

import pytest

from boss.cli.main import COMMANDS

AFRESH = """
import importlib, sys
for name in sys.argv[1:]:
    for loaded in [each for each in sys.modules if each.split(".")[0] == "boss"]:
        del sys.modules[loaded]
    importlib.import_module(name)
"""


@pytest.mark.slow
def test_each_command_can_be_the_first_to_be_imported():
    """Most tests fork an interpreter that has them all, where a circular import may not show."""
    subprocess.run([sys.executable, "-c", AFRESH, *(f"boss.cli.{name}" for name in COMMANDS)], check=True)
