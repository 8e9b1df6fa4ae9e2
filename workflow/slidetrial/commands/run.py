"""`slidetrial run`: check the inputs, call Snakemake in the study's folder, and say what was found."""

import csv
import os
import sys
import time
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from slidetrial import bundle, layout
from slidetrial.commands.progress import call_snakemake
from slidetrial.errors import BAD_INPUT, InputError, Problem, choices
from slidetrial.pipeline.stages import STAGES
from slidetrial.stages.jobs import FAILED, INPUT_ERROR_MARK
from slidetrial.study.load import load_study

NOT_MET = 3
SHOWN_FAILURES = 12


def run_study(
    path: Path | str,
    stages: Sequence[str] = (),
    *,
    cores: int | None = None,
    force: bool = False,
    profile: str | None = None,
    conda: bool = False,
    strict: bool = False,
    flags: Sequence[str] = (),
) -> int:
    """Run a study, or some of its stages, and return the exit status. Raises InputError."""
    if unknown := [stage for stage in stages if stage not in STAGES]:
        raise InputError(
            *(Problem("The command", f"'{s}' is not a stage.", choices(s, STAGES)) for s in unknown)
        )
    study = load_study(path)
    with ProcessPoolExecutor(1) as apart:  # Its memory is free again before any job starts.
        rebuilt = apart.submit(_check, study.path).result()
    folder = study.path.parent.resolve()
    targets = [*stages, *(["report"] if strict and stages and "report" not in stages else [])] or ["report"]
    command = [sys.executable, "-m", "snakemake", *targets, "--snakefile", str(bundle.SNAKEFILE)]
    command += ["--config", f"study=./{study.path.name}", "--rerun-incomplete"]
    command += ["--cores", str(cores or "all")] if cores or not profile else []
    forced = [rule for stage in stages or STAGES for rule in STAGES[stage] if force] + [
        "prepare_model"
    ] * rebuilt
    command += ["--forcerun", *forced] if forced else []
    command += (
        ["--profile", str(Path(profile).resolve()) if Path(profile).exists() else profile] if profile else []
    )
    command += ["--software-deployment-method", "conda"] if conda else []
    environment = os.environ | ({"SLIDETRIAL_BYPASS_STORE": "1"} if force else {})
    started = time.time()
    if call_snakemake([*command, *flags], folder, environment, verbatim=bool(flags)):
        return BAD_INPUT if _met_bad_input(folder, started) else FAILED
    if "report" not in targets or {"-n", "--dry-run", "--dryrun"} & set(flags):
        return 0
    return _summarise(folder, strict)


def _check(path: Path) -> bool:
    """Raises InputError. True if a network has changed in a way that the rules cannot see."""
    from slidetrial.commands.check import check_study

    study, _ = check_study(path)
    if len(study.imported) == len(study.models):
        return False
    from slidetrial.stages.imaging.preparation import functions_changed

    return functions_changed(study)


def _met_bad_input(folder: Path, since: float) -> bool:
    logs = [log for log in (folder / layout.LOGS).rglob("*.log") if log.stat().st_mtime >= since]
    return any(log.read_text(encoding="utf-8").startswith(INPUT_ERROR_MARK) for log in logs)


def _is_criterion(finding: dict[str, str]) -> bool:
    """A developer's claim counts as one. The finding that a study has no claims names no model."""
    return finding["check"] == "criterion" or (
        finding["check"] == "site_verification" and finding["subject"] != ""
    )


def _summarise(folder: Path, strict: bool) -> int:
    if not (folder / layout.FINDINGS).is_file():
        return 0
    with (folder / layout.FINDINGS).open(encoding="utf-8", newline="") as stream:
        findings = list(csv.DictReader(stream))
    criteria = [row for row in findings if _is_criterion(row)]
    failures = [row for row in findings if row["status"] == "fail" and not _is_criterion(row)]
    failures.sort(key=lambda row: row["check"] != "drift")
    print()
    for row in criteria + failures[:SHOWN_FAILURES]:
        about = ", ".join(filter(None, (row["check"], row["subject"])))
        print(f"{row['status'].upper():<13} {about}: {row['summary']}")
    counts = Counter(row["status"].replace("_", " ") for row in findings)
    print("Findings: " + ", ".join(f"{count} {status}" for status, count in sorted(counts.items())))
    print(f"Report: {folder / layout.REPORT}")
    alarm = any(row["check"] == "drift" for row in failures)
    return NOT_MET if strict and (alarm or any(row["status"] != "pass" for row in criteria)) else 0
