"""The study as the rules see it: the command that starts a job, and the keys that make it rerun."""

import shlex
import sys
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from slidetrial import bundle
from slidetrial.files import digest, file_digest
from slidetrial.stages.jobs import JOBS
from slidetrial.study.load import load_study

if TYPE_CHECKING:
    import pandas as pd
    from snakemake.settings.types import DeploymentSettings


class Plan:
    """One study. `await_demo` raises Snakemake's checkpoint signal until the demo's data exist."""

    def __init__(
        self, study: str, deployment: "DeploymentSettings", await_demo: Callable[[], object]
    ) -> None:
        self.study = load_study(study)
        self.is_demo = self.study.path.resolve() == bundle.DEMO_STUDY
        self._await_demo = await_demo
        conda = any(method.name == "CONDA" for method in deployment.deployment_method)
        self.launch = self.launch_with("python" if conda else sys.executable)

    def launch_with(self, python: str) -> str:
        """A job's progress goes to standard output, apart from Snakemake's own messages."""
        return "2>&1 " + shlex.join([python, "-I", str(bundle.PACKAGE / "launch.py"), str(self.study.path)])

    def key(self, name: str) -> str:
        """What a job depends on besides its input files: its part of the protocol, and its code."""
        job = JOBS[name]
        settings = self.study.model_dump_json(include=set(job.keys))
        return digest(settings, [bundle.code_digest(part) for part in job.code])

    def ready(self, _wildcards: object = None) -> list[Path]:
        """An input function for every rule that reads the user's files: it waits for the demo's data."""
        if not self.is_demo:
            return []
        self._await_demo()
        return [self.demo_folder / "slides.csv"]

    @property
    def demo_folder(self) -> Path:
        return bundle.ROOT / "resources" / "demo"

    def tables_digest(self, _wildcards: object = None) -> str:
        """The content of the user's tables, since a replaced file may carry an older date."""
        self.ready()
        paths = [self.study.locate(source.file) for source in self.study.sources]
        return digest([path.is_file() and file_digest(path) for path in paths])

    @cached_property
    def slides(self) -> "pd.DataFrame":
        """The slides table, as ingest will write it. Raises InputError."""
        from slidetrial.study.tables.slides import read_slides_only

        self.ready()
        return read_slides_only(self.study)

    @property
    def networks(self) -> list[str]:
        """The models that the workflow runs itself."""
        return [name for name in self.study.models if name not in self.study.imported]

    @property
    def has_images(self) -> bool:
        return self.study.slides is not None and bool(self.slides["path"].notna().any())
