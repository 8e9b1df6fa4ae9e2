"""The report's first screen: what was tested, what held, what failed and what was not assessed."""

from dataclasses import dataclass

import pandas as pd

from slidetrial.report import wording
from slidetrial.report.outputs import Outputs, pick
from slidetrial.report.sections import readers

STATUS_WORDS = {
    "fail": "Failed",
    "inconclusive": "Inconclusive",
    "pass": "Held",
    "not_assessed": "Not assessed",
}
CHECKS = {
    "criterion": "Criterion",
    "study_size": "Large enough",
    "patient_leakage": "Patients kept apart",
    "duplicate_images": "No duplicate images",
    "external_site": "External site",
    "confounder": "No confounding",
    "metadata_baseline": "Metadata alone is uninformative",
    "within_level": "Holds within levels",
    "hidden_stratum": "No hidden stratum",
    "rater_agreement": "Rater agreement",
    "rater_out_of_line": "Raters in line",
    "slide_quality": "Slides readable",
    "washout": "Washout",
    "test_set": "Test set complete",
    "model_vs_raters": "Non-inferior to raters",
    "calibration": "Calibration",
    "subgroup": "Subgroups",
    "reader_study": "Reader study",
    "reader_non_inferiority": "Readers no worse",
    "reader_superiority": "Readers better",
    "site_verification": "Developer's claims",
    "case_mix": "Case mix as claimed",
    "recalibration": "Recalibration helps",
    "drift": "No drift",
    "localisation": "Localisation",
    "outlines_vs_raters": "Outlines like the raters'",
    "background_control": "Background is uninformative",
    "lesion_free_control": "Lesion-free tissue is uninformative",
    "shuffled_control": "Shuffled labels are uninformative",
    "repeatability": "Repeatability",
    "reproducibility": "Reproducibility",
    "robustness": "Robustness",
}


@dataclass(frozen=True)
class Summary:
    """`others` maps each status to its checks, each as (stage, check, the subjects that have that status)."""

    tested: str
    criteria: pd.DataFrame
    others: dict[str, list[tuple[str, str, str]]]


def summarise(outputs: Outputs) -> Summary:
    findings = outputs.findings
    rest = findings[findings["check"] != "criterion"]
    # A check that fails for one condition must not also be listed as held.
    rank = rest["status"].map(list(STATUS_WORDS).index)
    rest = rest[rank == rank.groupby([rest["check"], rest["subject"]]).transform("min")]
    others = {
        status: [
            (
                stage,
                check,
                wording.listing([name for name in rows["subject"].unique() if name not in ("", "panel")], 3),
            )
            for (stage, check), rows in pick(rest, status=status).groupby(["stage", "check"], sort=False)
        ]
        for status in STATUS_WORDS
    }
    effect = f"\n{readers.headline(outputs)}" if readers.leads(outputs) else ""
    return Summary(_tested(outputs) + effect, pick(findings, check="criterion"), others)


def _tested(outputs: Outputs) -> str:
    study = outputs.study
    name, task = next(iter(study.tasks.items()))
    if len(study.tasks) > 1:
        question = f"{len(study.tasks)} tasks ({wording.listing(list(study.tasks))})"
    elif task.type == "binary":
        question = f"{task.classes[1]} against {task.classes[0]}"
    else:
        question = (
            f"{len(task.classes)} classes ({wording.listing(task.classes)})"
            if task.classes
            else "a measurement"
        )
    if not study.models:
        slides = outputs.slides
        size = (
            f"{wording.count(len(slides), 'slide')} of "
            f"{wording.count(slides['patient_id'].nunique(), 'patient')}"
        )
        return f"This study has no model. It measures how raters agree on {question}, on {size}."
    row = pick(outputs.table("testsets", "sizes"), task=name, test_set="all").iloc[0]
    return (
        f"{wording.listing(list(study.models))} {'was' if len(study.models) == 1 else 'were'} tested for "
        f"{task.intended_use.replace('_', ' ')}: {question}, on {wording.count(row['n'], task.unit)}"
        + (f" of {wording.count(row['n_patients'], 'patient')}." if task.unit != "patient" else ".")
    )
