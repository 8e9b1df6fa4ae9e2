"""How often each check fails on seeded cohorts, with a planted fault and without.

    python tests/benchmarks/detection_rates.py            # rewrites the table in docs/detection.md

The checks are the product's own, run in memory. To add one, add its rows to ROWS.
"""

import argparse
import re
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
from detection_rates_controls import ROWS as CONTROL_ROWS
from detection_rates_laboratory import ROWS as LABORATORY_ROWS
from detection_rates_stability import ROWS as STABILITY_ROWS
from tqdm import tqdm

from slidetrial.simulate.cohort import make_cohort
from slidetrial.simulate.design import CLASSES, WEAK_BODY_SITE, Design
from slidetrial.stages.audit import confounders, hidden_strata, leakage, within_level
from slidetrial.stages.audit.scope import scope_of
from slidetrial.stages.cases import predictions_for
from slidetrial.stages.results import Results
from slidetrial.stages.units import units
from slidetrial.study.protocol import ONLY_TASK, Study

PAGE = Path(__file__).parents[2] / "docs" / "detection.md"
SIZES = (200, 500, 2000)
MODEL = "vendor"
# With site, scanner, date, sex, age and body site, that makes 20 columns to screen.
TESTED = Design(raters=0, rescan_share=0, train_share=0, tune_share=0, irrelevant_columns=14)
SPLIT = replace(TESTED, train_share=0.3, tune_share=0.15)
ONE_SLIDE = replace(TESTED, slides_per_patient=1)


@dataclass
class Trial:
    """A simulated cohort in the shapes that the stages read."""

    design: Design

    @cached_property
    def cohort(self):
        return make_cohort(self.design)

    @cached_property
    def study(self):
        return Study(
            seed=self.design.seed,
            task={"type": "binary", "classes": CLASSES},
            slides="slides.csv",
            models={MODEL: {"predictions": "vendor.csv", "threshold": 0.5, "trained_on": "seen.csv"}},
            audit={"follows_label": ["diagnosis"]},
        )

    @cached_property
    def slides(self):
        typed = self.cohort.slides
        return typed.drop(columns="label").assign(date=pd.to_datetime(typed["date"]))

    @cached_property
    def cases(self):
        positive = self.cohort.slides.set_index("slide_id")["label"] == CLASSES[1]
        return units(self.slides, self.study.task).assign(_value=positive.astype(float), _leaked=False)

    @cached_property
    def test(self):
        return scope_of(self.study, ONLY_TASK, self.cases, "test")

    @cached_property
    def decisions(self):
        vendor = self.cohort.vendor
        score = vendor[vendor["run"] == 1].set_index("slide_id")["score"].reindex(self.test.cases.index)
        return pd.DataFrame({"score": score, "call": (score >= 0.5).astype(float), "is_probability": True})


def patient_leakage(trial, results):
    no_folds = pd.DataFrame(columns=["model", "task", "level", "id", "run", "fold"], dtype="str")
    seen = trial.cohort.vendor_training.assign(model=MODEL, slide_id=np.nan).astype("str")
    leakage.assess(trial.study, trial.slides, no_folds, seen, None, results)


def confounder(trial, results):
    confounders.screen(trial.test, scope_of(trial.study, ONLY_TASK, trial.cases, "train", "tune"), results)


def metadata_baseline(trial, results):
    confounders.baseline(trial.test, results)


def within_levels(trial, results):
    predictions = predictions_for(trial.study.task, trial.test.truth, trial.decisions)
    within_level.assess(trial.test, MODEL, predictions, results)


def hidden_stratum(trial, results):
    hidden_strata.assess(trial.test, MODEL, trial.decisions, results)


def hidden_stratum_from_calls(trial, results):
    hidden_strata.assess(
        trial.test, MODEL, trial.decisions.assign(score=np.nan, is_probability=False), results
    )


@dataclass(frozen=True)
class Row:
    """A cohort counts when a finding of `check` fails and names `culprit`; any finding, if that is empty."""

    check: str
    cohort: str
    design: Design
    run: Callable[[Trial, Results], None]
    culprit: str = ""

    def sized(self, patients):
        return replace(self.design, patients=patients)

    def fails(self, trial):
        results = Results("audit")
        self.run(trial, results)
        own = [finding for finding in results.findings if finding["check"] == self.check]
        assert own, f"{self.run.__name__} gave no {self.check} finding"
        return any(f["status"] == "fail" and self.culprit in f"{f['group']} {f['summary']}" for f in own)


TIED = replace(TESTED, site_label_gap=0.4)
WEAK = f"body_site={WEAK_BODY_SITE}"
ROWS = (
    Row(
        "patient_leakage",
        "**One patient in train and test**",
        replace(SPLIT, leaked_patients=1),
        patient_leakage,
    ),
    Row(
        "patient_leakage",
        "**One test patient on the model's training list**",
        replace(SPLIT, vendor_leaked_patients=1),
        patient_leakage,
    ),
    Row("patient_leakage", "Clean", SPLIT, patient_leakage),
    Row("confounder", "**Site tied to the label, 70 to 30**", TIED, confounder, "tied to site"),
    Row("confounder", "Clean", TESTED, confounder),
    Row("metadata_baseline", "**Site tied to the label, 70 to 30**", TIED, metadata_baseline),
    Row("metadata_baseline", "Clean", TESTED, metadata_baseline),
    Row(
        "within_level",
        "**A model that reads the site**",
        replace(TIED, vendor_reads_site=True),
        within_levels,
        "levels of site",
    ),
    Row("within_level", "Site tied to the label, honest model", TIED, within_levels),
    Row("within_level", "Clean", TESTED, within_levels),
    Row(
        "hidden_stratum",
        "**A tenth with 70% sensitivity against 90%**",
        replace(TESTED, weak_stratum_sensitivity=0.7),
        hidden_stratum,
        WEAK,
    ),
    Row(
        "hidden_stratum",
        "**The same, one slide a patient**",
        replace(ONE_SLIDE, weak_stratum_sensitivity=0.7),
        hidden_stratum,
        WEAK,
    ),
    Row(
        "hidden_stratum",
        "**The same, one slide a patient, calls without scores**",
        replace(ONE_SLIDE, weak_stratum_sensitivity=0.7),
        hidden_stratum_from_calls,
        WEAK,
    ),
    Row("hidden_stratum", "Clean", TESTED, hidden_stratum),
    Row("hidden_stratum", "Clean, one slide a patient", ONE_SLIDE, hidden_stratum),
    *STABILITY_ROWS,
    *CONTROL_ROWS,
    *LABORATORY_ROWS,
)


def rates(rows, sizes, seeds):
    """[rows, sizes]: the share of cohorts in which the check failed. Rows of one design share cohorts.

    A costly row answers NaN for the seeds that it skips.
    """
    failures = np.zeros((len(seeds), len(rows), len(sizes)))
    for place, seed in enumerate(tqdm(seeds, unit="seed", mininterval=10)):
        for column, patients in enumerate(sizes):
            designs = [row.sized(patients) for row in rows]
            trials = {design: Trial(replace(design, seed=seed)) for design in designs if design}
            failures[place, :, column] = [
                row.fails(trials[design]) if design else np.nan
                for row, design in zip(rows, designs, strict=True)
            ]
    return np.ma.masked_invalid(failures).mean(axis=0).filled(np.nan)


def markdown(rows, sizes, shares):
    lines = [
        ["Check", "Cohort", *(f"{size:,} patients" for size in sizes)],
        ["---", "---", *["---:"] * len(sizes)],
    ]
    lines += [
        [f"`{row.check}`", row.cohort, *("" if np.isnan(s) else f"{s:.1%}" for s in own)]
        for row, own in zip(rows, shares, strict=True)
    ]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def with_rows(page, table):
    """The page with the table's rows. Checks that were not run keep the rows that they have."""
    old = re.search(r"^\| Check \| Cohort .*\n(\|.*\n)*", page, flags=re.M)[0]
    lines = table.splitlines(keepends=True)[:2]
    for check in dict.fromkeys(row.check for row in ROWS):
        own = rf"^\| `{check}` .*\n"
        lines += re.findall(own, table, flags=re.M) or re.findall(own, old, flags=re.M)
    return page.replace(old, "".join(lines))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--cohorts", type=int, default=200)
    parser.add_argument("--first-seed", type=int, default=1)
    parser.add_argument("--sizes", type=int, nargs="+", default=SIZES)
    parser.add_argument("--check", nargs="+", help="only these checks")
    asked = parser.parse_args()
    rows = [row for row in ROWS if asked.check is None or row.check in asked.check]
    table = markdown(
        rows, asked.sizes, rates(rows, asked.sizes, range(asked.first_seed, asked.first_seed + asked.cohorts))
    )
    print(f"{table}\n{time.process_time():.0f} CPU seconds")
    if vars(asked) | {"check": None} == vars(parser.parse_args([])):
        PAGE.write_text(with_rows(PAGE.read_text(), table))


if __name__ == "__main__":
    main()
