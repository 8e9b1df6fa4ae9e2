import os
import textwrap
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of public slides, annotations and reference tables, which is not in the repository."""
    if "SLIDETRIAL_DATA" not in os.environ:
        pytest.skip("set SLIDETRIAL_DATA to the folder of public test data")
    return Path(os.environ["SLIDETRIAL_DATA"]).resolve()


def pytest_sessionfinish(session):
    """In CI every test must run."""
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("CI") and reporter and reporter.stats.get("skipped"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


@pytest.fixture
def write_study(tmp_path):
    """Write a study file and its tables (text, bytes or data frames), and return the file's path."""

    def write(protocol, **tables):
        for name, table in tables.items():
            path = tmp_path / f"{name}.csv"
            if hasattr(table, "to_csv"):
                table.to_csv(path, index=False)
            else:
                path.write_bytes(table if isinstance(table, bytes) else textwrap.dedent(table).encode())
        (tmp_path / "study.yaml").write_text(textwrap.dedent(protocol), encoding="utf-8")
        return tmp_path / "study.yaml"

    return write
