import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from slidetrial.report.blocks import Figure, Table
from slidetrial.report.outputs import Outputs
from slidetrial.report.sections.audit import section
from slidetrial.simulate.cohort import make_cohort
from slidetrial.simulate.design import Design
from slidetrial.stages.audit import screens
from slidetrial.stages.results import Results
from slidetrial.study.load import load_study
from slidetrial.study.protocol import Study

CHECKS = ["confounder", "metadata_baseline", "within_level", "hidden_stratum"]
BINARY = "{type: binary, classes: [benign, bcc]}"
THRESHOLD = "{predictions: scores.csv, threshold: 0.5}"


@pytest.fixture
def screen(analyse):
    def run(slides, scores=None, task=BINARY, model=THRESHOLD, more=""):
        protocol = f"task: {task}\nslides: slides.csv\ndraws: 200\n{more}\n"
        if scores is None:
            return analyse(protocol, ["screens"], slides=slides)
        return analyse(f"{protocol}models: {{m: {model}}}", ["screens"], slides=slides, scores=scores)

    return run


def simulated(screen, **options):
    cohort = make_cohort(Design(patients=2000, raters=0, train_share=0.1, tune_share=0.1, **options))
    return screen(cohort.slides, cohort.vendor, more="audit: {follows_label: diagnosis}"), cohort


def failures(answers):
    failed = answers.rows("findings", status="fail")
    failed = failed[failed.check.isin(CHECKS)]
    return set(zip(failed.check, failed.subject, failed.group, strict=True))


def table_of(count, seed=0, **columns):
    ids = [f"id{n:05}" for n in range(count)]
    labels = np.random.default_rng(seed).choice(["benign", "bcc"], count)
    return pd.DataFrame({"slide_id": ids, "patient_id": ids, "label": labels} | columns)


def shown(answers):
    """The report's section, and all of its text."""
    findings = answers.rows("findings").assign(stage="audit").reset_index(drop=True)
    made = section(Outputs(load_study("study.yaml"), answers.rows().reset_index(drop=True), findings))
    tables = [block.cells.to_csv() for block in made.blocks if isinstance(block, Table)]
    return made, " ".join([made.result, *tables, *findings.summary, *findings.group])


def test_a_clean_cohort_fails_nothing_and_its_table_counts_it(screen):
    answers, cohort = simulated(screen, irrelevant_columns=5)
    assert not failures(answers)
    assert answers.finding("within_level").status == answers.finding("metadata_baseline").status == "pass"
    assert "diagnosis" not in set(answers.rows("findings", check="confounder").subject)
    slides = cohort.slides[cohort.slides.rescan_of.isna()]
    table = answers.table("audit", "cohort").set_index(["column", "level", "part"]).n.sort_index()
    assert table["", "patients", "test"] == 1600
    for (level, split), count in slides.groupby(["diagnosis", "split"]).size().items():
        assert table["diagnosis", level, split] == count
    assert table["site", "Site C", "test: bcc"] == ((slides.site == "Site C") & (slides.label == "bcc")).sum()


def test_a_tied_site_is_a_confounder_and_an_honest_model_is_not_blamed(screen):
    answers, _ = simulated(screen, site_label_gap=0.4)
    assert {("confounder", "site", ""), ("metadata_baseline", "metadata alone", "")} <= failures(answers)
    assert answers.finding("within_level").status == "pass"
    found = answers.estimate("cramers_v", "site")
    assert found.lower < 0.4 * (2 / 3) ** 0.5 < found.upper


def test_a_model_that_reads_the_site_is_exposed_and_drawn(screen):
    answers, _ = simulated(screen, site_label_gap=0.4, vendor_reads_site=True, leaked_patients=1)
    assert "within levels of site" in answers.finding("within_level", status="fail").summary
    within = answers.estimate("auroc_within", group="within=site")
    assert within.lower < 0.5 < within.upper
    made, text = shown(answers)
    assert "a model that gains from metadata" in made.result
    assert sum(isinstance(block, Figure) for block in made.blocks) == 3
    assert not set(answers.table("audit", "leaks").slide_id) & set(text.replace(",", " ").split())


def test_a_weak_stratum_is_named(screen):
    answers, _ = simulated(screen, weak_stratum_sensitivity=0.6)
    assert failures(answers) == {("hidden_stratum", "m", "body_site=ear")}


@pytest.mark.parametrize("calls", [True, False])
def test_a_weak_range_of_a_number_is_named_with_or_without_a_threshold(screen, calls):
    rng = np.random.default_rng(1)
    slides = table_of(3000, age=rng.integers(20, 90, 3000))
    sign = np.where(slides.label == "bcc", 1, -1)
    scores = slides[["slide_id"]].assign(score=0.5 + sign * rng.normal(np.where(slides.age >= 76, 0.3, 1.5)))
    answers = screen(slides, scores, model=THRESHOLD if calls else "{predictions: scores.csv}")
    assert {group for _, _, group in failures(answers)} & {f"age={start} to 89" for start in (75, 76, 77)}


def test_a_large_even_study_passes(screen):
    rng = np.random.default_rng(2)
    slides = table_of(8000, sex=rng.choice(["f", "m"], 8000))
    answers = screen(
        slides, slides[["slide_id"]].assign(score=((slides.label == "bcc") ^ (rng.random(8000) < 0.1)) * 1.0)
    )
    assert answers.finding("hidden_stratum").status == answers.finding("confounder").status == "pass"


def test_ties_to_dates_numbers_and_gaps(screen):
    rng, slides = np.random.default_rng(3), table_of(600)
    positive = (slides.label == "bcc").to_numpy()
    days = pd.Timestamp("2025-03-01") + pd.to_timedelta(2 * rng.integers(20, size=600) + positive, "D")
    columns = {
        "date": days,
        "embedded": (
            days.min() + pd.to_timedelta(rng.integers(200, size=600) + 150 * positive, "D")
        ).strftime("%d.%m.%Y"),
        "extreme": rng.normal(0, np.where(positive, 3, 1)).round(2),
        "mostly_zero": np.where(positive & (rng.random(600) < 0.35), rng.random(600).round(3), 0),
        "remark": np.where(positive, "see " + slides.slide_id, ""),
    }
    answers = screen(slides.assign(**columns, noise=rng.random(600)))
    assert {subject for check, subject, _ in failures(answers) if check == "confounder"} == set(columns)


def test_opposite_ties_in_two_splits_do_not_cancel_and_different_prevalences_fake_none(screen):
    slides = table_of(800, split=np.repeat(["train", "test"], 400))
    slides.loc[(slides.split == "test") & (slides.index % 3 > 0), "label"] = "benign"
    slides["stain"] = np.where((slides.label == "bcc") == (slides.split == "test"), "dark", "pale")
    slides["site"] = slides.split + np.random.default_rng(4).choice(["1", "2"], 800)
    assert {subject for check, subject, _ in failures(screen(slides)) if check == "confounder"} == {"stain"}


def test_identifiers_are_never_shown(screen):
    numbers = np.arange(300)
    born = pd.Timestamp("1950-01-01") + pd.to_timedelta(numbers * 37, "D")
    slides = table_of(300, name=[f"Person {n}" for n in numbers], accession=7654321 + numbers, born=born)
    answers = screen(slides, slides[["slide_id"]].assign(score=(numbers > 200) * 1.0))
    assert answers.finding("confounder", subject="name").status == "not_assessed"
    text = shown(answers)[1]
    assert "1950-01" in text
    assert not any(secret in text for secret in ("Person", "7654", "1950-01-01", "id00"))


@pytest.mark.parametrize(
    ("task", "metric"),
    [
        ("{type: multiclass, classes: [0, 1, 2, 3, 4]}", "cramers_v"),
        ("{type: ordinal, classes: [0, 1, 2, 3, 4], cuts: {high: 2}}", "correlation_ratio"),
        ("{type: continuous}", "correlation_ratio"),
    ],
)
def test_other_tasks(screen, task, metric):
    rng = np.random.default_rng(5)
    site, ink = rng.integers(4, size=900), rng.random(900) < 0.2
    label = np.where(rng.random(900) < 0.6, site, rng.integers(4, size=900))
    slides = table_of(900, site=site, ink=ink).assign(label=label)
    calls = slides[["slide_id"]].assign(label=np.where(ink, 4, site))
    answers = screen(slides, calls, task, "{predictions: scores.csv}")
    assert failures(answers) >= {
        ("confounder", "site", ""),
        ("metadata_baseline", "metadata alone", ""),
        ("within_level", "m", ""),
        ("hidden_stratum", "m", "ink=True"),
    }
    assert answers.estimate(metric, "site").estimate == pytest.approx(0.6, abs=0.07)
    assert answers.finding("confounder", subject="ink").status != "fail"
    assert "metadata tied to the label" in shown(answers)[0].result


def test_a_site_for_each_class_never_clears_the_model(screen):
    slides = table_of(200)
    scores = slides[["slide_id"]].assign(score=(slides.label == "bcc") * 1.0)
    answers = screen(slides.assign(site=slides.label + " centre"), scores)
    assert (answers.finding("confounder").status, answers.finding("within_level").status) == (
        "fail",
        "inconclusive",
    )


def test_cases_whose_slides_differ_keep_their_numbers(screen):
    rng = np.random.default_rng(6)
    cases = table_of(300)
    cases["size"] = (rng.random(300) + (cases.label == "bcc")).round(3)
    slides = pd.concat([cases, cases[:30].assign(slide_id=cases.slide_id + "b", size=9.0)])
    scores = slides[["slide_id"]].assign(score=rng.random(330))
    answers = screen(slides, scores, "{type: binary, classes: [benign, bcc], unit: patient}")
    assert answers.finding("confounder").status == "fail"
    assert answers.table("audit", "cohort").query("level == '(mixed)' and part == 'test'").n.item() == 30


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"site": "one"},
        {"site": list("ab") * 30, "label": "bcc"},
        {"site": list("ab") * 30, "split": "train"},
    ],
)
def test_a_study_with_nothing_to_screen_passes_nothing(screen, changes):
    slides = table_of(60).assign(**changes)
    answers = screen(slides, slides[["slide_id"]].assign(score=0.7))
    assert {answers.finding(check).status for check in CHECKS} <= {"not_assessed", "inconclusive"}
    assert "No check of the audit failed" in shown(answers)[0].result


def test_a_model_without_any_result(screen):
    slides = table_of(60, site=list("ab") * 30)
    answers = screen(slides, slides[["slide_id"]].assign(score=np.nan))
    assert (
        answers.finding("within_level").status == answers.finding("hidden_stratum").status == "not_assessed"
    )


@given(st.integers(0, 2**32))
def test_any_small_ragged_study_gets_every_finding(seed):
    rng = np.random.default_rng(seed)
    count, kind = (
        rng.choice([1, 3, 12, 45, 90]),
        str(rng.choice(["binary", "multiclass", "ordinal", "continuous"])),
    )
    classes = {"binary": ["a", "b"], "continuous": []}.get(kind, ["a", "b", "c", "d"])
    study = Study(task={"type": kind, "classes": classes}, slides="slides.csv")

    def gappy(values):
        return pd.Series(values).mask(rng.random(count) < rng.choice([0, 0, 0.3, 1]))

    def values():
        return rng.choice(len(classes) or 9, count, p=rng.dirichlet(np.full(len(classes) or 9, 0.7))) * 1.0

    cases = pd.DataFrame(
        {
            "patient_id": rng.integers(rng.choice([2, count, 10 * count]), size=count).astype(str),
            "split": rng.choice(["test", "train"], count, p=[0.9, 0.1]),
            "date": gappy(pd.Timestamp("2025-01-01") + pd.to_timedelta(rng.integers(30, size=count), "D")),
            "site": gappy(rng.choice(["x", "(other)", "(missing)"], count)).astype("str"),
            "size": gappy(rng.exponential(1e6, count)).astype("str"),
            "_slides": 1,
            "_value": gappy(values()),
            "_leaked": rng.random(count) < 0.05,
        }
    )
    call = gappy(values())
    decisions = pd.DataFrame({"call": call, "score": call + rng.random(count), "is_probability": False})
    results = Results("audit")
    screens.assess(study, "main", cases, {"m": decisions}, results)
    assert {finding["check"] for finding in results.findings} == set(CHECKS)
    assert not any(re.search(r"\bnan\b", finding["summary"]) for finding in results.findings)
    for row in results.estimates:
        assert not (row["lower"] > row["estimate"] or row["estimate"] > row["upper"])
