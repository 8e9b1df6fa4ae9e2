import importlib
import os
import textwrap
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import settings

from slidetrial.stages.jobs import JOBS
from slidetrial.study.load import load_study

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


class Answers:
    """What the stages wrote into `results/` of the working directory."""

    def table(self, stage, name):
        return pd.read_parquet(Path("results", stage, f"{name}.parquet"))

    def rows(self, kind="estimates", **equal):
        table = pd.concat(map(pd.read_parquet, sorted(Path("results").glob(f"*/*{kind}.parquet"))))
        for column, value in equal.items():
            table = table[table[column] == value]
        return table

    def estimate(self, metric, subject="m", test_set="all", group="", **equal):
        (row,) = self.rows(
            metric=metric, subject=subject, test_set=test_set, group=group, **equal
        ).itertuples()
        return row

    def finding(self, check, **equal):
        (row,) = self.rows("findings", check=check, **equal).itertuples()
        return row


@pytest.fixture
def answers():
    return Answers()


@pytest.fixture
def analyse(write_study, tmp_path, monkeypatch):
    """Write a study of tables, and run its jobs in this process up to `performance`, then those in `more`."""

    def run(protocol, more=(), without=(), **tables):
        monkeypatch.chdir(tmp_path)
        study = load_study(write_study(protocol, **tables))
        for name in (
            "tables",
            "leakage",
            "reference",
            "agreement",
            "testsets",
            "scores",
            "performance",
            *more,
        ):
            if name in without:
                continue
            job = JOBS[name]
            getattr(importlib.import_module(f"slidetrial.stages.{job.module}"), job.function)(
                study.only(job.keys)
            )
        return Answers()

    return run
