"""Every job that a rule can start, and what its result depends on besides its input files."""

import importlib
import sys
import time
import traceback
from dataclasses import dataclass
from pathlib import Path

from slidetrial.errors import BAD_INPUT, InputError
from slidetrial.files import write_text
from slidetrial.study.load import load_study
from slidetrial.study.protocol import Study

FAILED = 1
INPUT_ERROR_MARK = "Bad input"


@dataclass(frozen=True)
class Job:
    """`function(study, *arguments)` in `module`, below `slidetrial.stages`.

    The study that it is given has only `sections` and the tasks. Those, and the source files under `code`,
    make up the rule's rerun key.
    """

    module: str
    sections: tuple[str, ...] = ()
    code: tuple[str, ...] = ("stats", "study", "stages")
    function: str = "run"

    @property
    def keys(self) -> tuple[str, ...]:
        return ("task", "named_tasks", *self.sections)


SAMPLING = ("seed", "draws")
EVALUATION = (*SAMPLING, "models", "test_sets", "sampling", "subgroups", "audit", "performance")
IMAGING = ("slides", "models", "stages/imaging")
IMAGING_AND_STATS = (*IMAGING, "stats", "study", "stages")

JOBS = {
    "simulate": Job("simulate", code=("simulate",)),
    "tables": Job(
        "ingest",
        (
            "slides",
            "ratings",
            "models",
            "test_sets",
            "subgroups",
            "criteria",
            "audit",
            "agreement",
            "readers",
            "monitoring",
        ),
    ),
    "inspect": Job("imaging.inspection", code=IMAGING),
    "images": Job("imaging.images", code=IMAGING),
    "train": Job("imaging.training", ("seed", "models", "outlines"), IMAGING),
    "regions": Job("imaging.region_training", ("models", "outlines"), IMAGING),
    "cross_validation": Job("cross_validation", (*SAMPLING, "models", "outlines"), IMAGING_AND_STATS),
    "prepare": Job("imaging.preparation", ("models",), IMAGING),
    "shards": Job(
        "imaging.shards", ("seed", "models", "repeatability", "reproducibility", "robustness"), IMAGING
    ),
    "score": Job("imaging.scoring", code=IMAGING),
    "gallery": Job("imaging.gallery", code=IMAGING),
    "try_environment": Job("imaging.stability_check", ("models",)),
    "networks": Job("imaging.networks", code=IMAGING),
    "leakage": Job("audit.leakage", ("models",)),
    "screens": Job("audit.screens", (*SAMPLING, "audit", "performance")),
    "reference": Job("reference", ("agreement", "slides", "ratings")),
    "agreement": Job("agreement", (*SAMPLING, "agreement")),
    "testsets": Job("testsets", ("seed", "test_sets")),
    "scores": Job("scores", (*SAMPLING, "models", "test_sets")),
    "performance": Job("performance", (*EVALUATION, "criteria", "agreement")),
    "localisation": Job(
        "localisation",
        (*SAMPLING, "models", "ratings", "outlines", "agreement", "criteria", "localisation"),
        IMAGING_AND_STATS,
    ),
    "controls": Job("controls", (*SAMPLING, "models", "outlines", "controls"), IMAGING_AND_STATS),
    "repeatability": Job("stability", (*SAMPLING, "models", "repeatability"), function="repeatability"),
    "reproducibility": Job("stability", (*SAMPLING, "models", "reproducibility"), function="reproducibility"),
    "robustness": Job("stability", (*SAMPLING, "models", "robustness"), function="robustness"),
    "readers": Job("readers", (*SAMPLING, "readers", "agreement", "subgroups")),
    "monitoring": Job("monitoring", (*EVALUATION, "agreement", "recalibration", "monitoring")),
    "report": Job("report", tuple(Study.model_fields), code=("stages", "report")),
}


def run_job(study_path: Path, log: Path, name: str, arguments: list[str]) -> int:
    """Run a job and return its exit status. The cause of a failure goes to the terminal and the log."""
    job = JOBS[name]
    started = time.monotonic()
    try:
        module = importlib.import_module(f"slidetrial.stages.{job.module}")
        getattr(module, job.function)(load_study(study_path).only(job.keys), *arguments)
    except InputError as error:
        print(error, file=sys.stderr)
        write_text(log, f"{INPUT_ERROR_MARK}: {error}\n")
        return BAD_INPUT
    except Exception as error:
        print(f"Job '{name}' failed: {error!r}. The details are in {log}.", file=sys.stderr)
        write_text(log, traceback.format_exc())
        return FAILED
    write_text(log, f"Finished in {time.monotonic() - started:.1f} s.\n")
    return 0
