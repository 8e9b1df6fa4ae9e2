"""Start one job: `python -I launch.py STUDY LOG JOB [ARGUMENT ...]`.

The interpreter may belong to a conda environment in which slidetrial is not installed. So this file loads
the package by its location, and puts nothing else from the host's installation on the path.
"""

import importlib.util
import sys
from pathlib import Path

if __name__ == "__main__":
    spec = importlib.util.spec_from_file_location("slidetrial", Path(__file__).with_name("__init__.py"))
    assert spec and spec.loader
    sys.modules["slidetrial"] = package = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(package)

    from slidetrial.stages.jobs import run_job

    study, log, job, *arguments = sys.argv[1:]
    sys.exit(run_job(Path(study), Path(log), job, arguments))
