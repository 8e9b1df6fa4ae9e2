import subprocess
import sys
from pathlib import Path

import pytest

COMMAND = Path(sys.executable).with_name("slidetrial")


@pytest.fixture(scope="session")
def slidetrial():
    """Run the installed command, check its exit status, and return all that it printed."""

    def run(*arguments, status=0, command=COMMAND, **options):
        done = subprocess.run([command, *map(str, arguments)], capture_output=True, text=True, **options)
        printed = done.stdout + done.stderr
        assert done.returncode == status, printed
        assert "Traceback" not in printed
        return printed

    return run
