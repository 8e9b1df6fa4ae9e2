import numpy as np
import pandas as pd
import pytest
from statsmodels.stats.proportion import proportion_confint

from slidetrial import layout
from slidetrial.report.blocks import Figure, Table
from slidetrial.report.outputs import Outputs
from slidetrial.report.sections.stability import SECTIONS
from slidetrial.stages import stability
from slidetrial.study.load import load_study

STAGES = ("repeatability", "reproducibility", "robustness")
FILES = "slides: s.csv\ndraws: 200\n"
BINARY = (
    FILES
    + "task: {type: binary, classes: [benign, bcc]}\nmodels: {m: {predictions: p.csv, threshold: 0.5}}\n"
)


def shown(answers):
    """Every table's text, and the figures' names, in the three sections of the report."""
    outputs = Outputs(load_study("study.yaml"), answers.rows(), answers.rows("findings"))
    blocks = [block for part in SECTIONS for block in part.section(outputs).blocks]
    tables = [block.cells.to_csv() for block in blocks if isinstance(block, Table)]
    assert not any("nan" in text or "s0" in text for text in tables)
    return " ".join([*tables, *(block.name for block in blocks if isinstance(block, Figure))])


def cohort(per_class=100):
    ids = [f"s{n:03}" for n in range(2 * per_class)]
    label = np.repeat(["benign", "bcc"], per_class)
    slides = pd.DataFrame(
        {"slide_id": ids, "patient_id": ids, "label": label, "scanner": "A", "split": "test"}
    )
    score = np.r_[np.linspace(0.05, 0.45, per_class), np.linspace(0.55, 0.95, per_class)]
    return slides, pd.DataFrame({"slide_id": ids, "run": 1, "score": score})


def mirrored(scores, rows):
    return scores.assign(score=scores["score"].mask(scores.index.isin(rows), 1 - scores["score"]))


def with_rerun(scores, second):
    return pd.concat([scores, second.assign(run=2)])


def rescanned(slides, scores, suffix, **columns):
    new = slides.assign(slide_id=slides["slide_id"] + suffix, rescan_of=slides["slide_id"], **columns)
    return new, scores.assign(slide_id=scores["slide_id"] + suffix)


@pytest.mark.parametrize(("flips", "status"), [(0, "pass"), (3, "inconclusive"), (12, "fail")])
def test_flips_are_judged_within_each_class(analyse, flips, status):
    slides, scores = cohort()
    second = mirrored(scores, range(100, 100 + flips))
    answers = analyse(BINARY, STAGES, s=slides, p=with_rerun(scores, second))
    assert answers.finding("repeatability", group="condition=rerun").status == status
    rate = answers.estimate("flip_rate", group="condition=rerun:2; class=bcc")
    limits = proportion_confint(flips, 100, method="wilson" if flips >= 5 else "beta")
    assert (rate.estimate, rate.lower, rate.upper) == pytest.approx((flips / 100, *limits))
    expected = {
        "flip_rate": flips / 200,
        "sensitivity_change": -flips / 100,
        "specificity_change": 0,
        "score_shift": (second["score"] - scores["score"]).mean(),
    }
    for metric, value in expected.items():
        assert answers.estimate(metric, group="condition=rerun:2").estimate == pytest.approx(value)
    near = answers.estimate("flip_rate", group="condition=rerun:2; score=near_threshold")
    assert (near.estimate, near.n) == (pytest.approx(flips / 40), 40)
    assert len(answers.table("repeatability", "flips")) == flips
    assert "`rescan_of`" in answers.finding("repeatability", group="condition=rescan").summary
    assert answers.finding("reproducibility").status == answers.finding("robustness").status == "not_assessed"


@pytest.mark.parametrize("positives", [0, 2])
def test_a_constant_or_nearly_constant_model_is_not_called_stable(analyse, positives):
    slides, scores = cohort()
    scores["score"] = np.where(scores.index >= 200 - positives, 0.9, 0.1)
    finding = analyse(BINARY, STAGES, s=slides, p=with_rerun(scores, scores)).finding(
        "repeatability", group="condition=rerun"
    )
    assert finding.status == "inconclusive" and "same answer" in finding.summary


def test_a_lost_result_is_a_change_but_a_slide_that_was_not_rerun_is_not(analyse):
    slides, scores = cohort()
    second = scores.assign(score=scores["score"].mask(scores.index >= 185)).iloc[10:]
    answers = analyse(BINARY, STAGES, s=slides, p=with_rerun(scores, second))
    assert answers.finding("repeatability", group="condition=rerun").status == "fail"
    rate = answers.estimate("flip_rate", group="condition=rerun:2")
    assert (rate.estimate, rate.n) == (pytest.approx(15 / 190), 190)
    assert answers.estimate("sensitivity_change", group="condition=rerun:2").estimate == pytest.approx(-0.15)
    assert "rerun:2: no result" in shown(answers)


def test_leaked_and_training_slides_stay_out(analyse):
    slides, scores = cohort()
    slides.loc[:9, "split"] = "train"
    slides.loc[10:19, "patient_id"] = slides.loc[:9, "patient_id"].to_numpy()
    new, again = rescanned(slides, mirrored(scores, range(20)), "r")
    predictions = pd.concat([with_rerun(scores, mirrored(scores, range(20))), again])
    answers = analyse(BINARY, STAGES, s=pd.concat([slides, new]), p=predictions)
    for condition in ("rerun:2", "rescan"):
        rate = answers.estimate("flip_rate", group=f"condition={condition}")
        assert (rate.estimate, rate.n) == (0, 180)


def test_rescans_are_sorted_by_what_differs_and_one_bad_scanner_cannot_hide(analyse):
    slides, scores = cohort(200)
    slides["operator"] = "x"
    same = rescanned(slides, scores, "a", operator="")
    good = rescanned(slides, scores.assign(score=scores["score"] + 0.01), "b", scanner="B")
    bad = rescanned(slides[200:210], mirrored(scores, range(200, 204))[200:210], "c", scanner="C")
    both = rescanned(slides, scores, "d", scanner="B", operator="y")
    tables = [pd.concat(parts) for parts in zip((slides, scores), same, good, bad, both, strict=True)]
    answers = analyse(BINARY, STAGES, s=tables[0], p=tables[1])
    assert answers.finding("repeatability", group="condition=rescan").status == "pass"
    assert answers.finding("reproducibility", group="condition=operator+scanner").status == "pass"
    scanner = answers.finding("reproducibility", group="condition=scanner")
    assert scanner.status == "fail" and "A to C" in scanner.summary
    assert answers.estimate("flip_rate", group="condition=scanner").estimate == pytest.approx(4 / 410)
    assert answers.estimate("score_shift", group="condition=scanner:A to B").estimate == pytest.approx(0.01)


def test_variance_components_find_the_planted_scatter(analyse):
    slides, scores = cohort(300)
    rng = np.random.default_rng(0)
    tables, predictions = [], []
    for scanner in "AB":
        offset = rng.normal(0, 0.04, len(scores))
        for scan in "12":
            noisy = scores.assign(score=scores["score"] + offset + rng.normal(0, 0.02, len(scores)))
            pair = (
                (slides, noisy) if not tables else rescanned(slides, noisy, scanner + scan, scanner=scanner)
            )
            tables.append(pair[0])
            predictions.append(with_rerun(pair[1], pair[1]))
    answers = analyse(BINARY, STAGES, s=pd.concat(tables), p=pd.concat(predictions))
    found = answers.rows(metric="replicate_sd").set_index(["stage", "group"])["estimate"]
    planted = {"scanner": 0.04, "rescan": 0.02, "rerun": 0, "total": np.hypot(0.04, 0.02)}
    assert dict(found["reproducibility"]) == pytest.approx(
        {f"component={k}": v for k, v in planted.items()}, rel=0.1
    )
    assert found["repeatability", "component=total"] == pytest.approx(0.02, rel=0.1)


def test_a_change_is_carried_through_to_the_patient(analyse):
    slides, scores = cohort()
    slides["patient_id"] = slides.index // 2
    # Both slides of ten positive patients turn negative, and one slide of ten more.
    second = mirrored(scores, [*range(100, 120), *range(120, 140, 2)])
    new, again = rescanned(slides[::2], second[::2], "r")
    answers = analyse(
        BINARY.replace("bcc]}", "bcc], unit: patient}"),
        STAGES,
        s=pd.concat([slides, new]),
        p=pd.concat([with_rerun(scores, second), again]),
    )
    assert answers.estimate("flip_rate", group="condition=rerun:2; class=bcc").estimate == pytest.approx(
        10 / 50
    )
    assert answers.estimate("flip_rate", group="condition=rescan; class=bcc").estimate == pytest.approx(
        20 / 50
    )


@pytest.mark.parametrize(
    ("task", "settings", "rate"),
    [
        ("{type: ordinal, classes: [0, 1, 2, 3, 4], cuts: {high: 4}}", "{}", 0.15),
        ("{type: multiclass, classes: [0, 1, 2, 3, 4]}", "{}", 0.15),
        ("{type: continuous}", "{}", 0.15),
        ("{type: continuous}", "{tolerance: 1}", 0.05),
        ("{type: continuous, cuts: {high: 4}}", "{}", 0.025),
    ],
)
def test_every_kind_of_task(analyse, task, settings, rate):
    slides, scores = cohort()
    slides["label"] = scores["label"] = slides.index % 4
    scores = scores.drop(columns="score")
    second = scores.assign(label=scores["label"] + np.r_[[1] * 20, [0] * 180])
    second.loc[range(20, 60, 4), "label"] = 2
    protocol = f"{FILES}task: {task}\nmodels: {{m: {{predictions: p.csv}}}}\nrepeatability: {settings}"
    answers = analyse(protocol, STAGES, s=slides, p=with_rerun(scores, second))
    assert answers.estimate("flip_rate", group="condition=rerun:2").estimate == pytest.approx(rate)
    assert f"{rate * 200:.0f} of 200" in shown(answers)


def test_a_sum_of_tasks_changes_when_its_parts_do_not_cancel(analyse):
    slides, _ = cohort(20)
    grades = pd.DataFrame({"slide_id": slides["slide_id"], "run": 1, "label": slides.index % 2})
    up, down = grades.assign(label=1), grades.assign(label=np.where(grades.index < 20, 0, grades["label"]))
    parts = [with_rerun(grades, second).assign(task=task) for task, second in (("a", up), ("b", down))]
    protocol = FILES + (
        "tasks: {a: {type: ordinal, classes: [0, 1]}, b: {type: ordinal, classes: [0, 1]},\n"
        "  total: {type: ordinal, classes: [0, 1, 2], sum_of: [a, b]}}\nmodels: {m: {predictions: p.csv}}"
    )
    answers = analyse(protocol, STAGES, s=slides.drop(columns="label").assign(a=0, b=0), p=pd.concat(parts))
    assert answers.estimate("flip_rate", task="total", group="condition=rerun:2").estimate == pytest.approx(
        0.75
    )


def test_without_a_threshold_scores_are_compared_but_nothing_is_judged(analyse):
    slides, scores = cohort()
    answers = analyse(BINARY.replace(", threshold: 0.5", ""), STAGES, s=slides, p=with_rerun(scores, scores))
    assert answers.finding("repeatability", group="condition=rerun").status == "not_assessed"
    assert answers.estimate("icc", group="condition=rerun:2").estimate == pytest.approx(1)
    assert "ICC" in shown(answers)


def test_robustness_names_the_first_level_that_breaks_the_margin(analyse):
    slides, scores = cohort()
    answers = analyse(BINARY, STAGES, s=slides, p=scores)
    baseline = pd.read_parquet(layout.SCORES)
    flipped = {"blur:0.25": 0, "blur:0.5": 20, "blur:1": 40, "jpeg:70": 0, "jpeg:30": 0}
    changed = (mirrored(baseline, range(count)).assign(condition=name) for name, count in flipped.items())
    pd.concat([baseline, *changed]).to_parquet(layout.SCORES)
    stability.robustness(load_study("study.yaml"))
    blur = answers.finding("robustness", group="condition=blur")
    assert blur.status == "fail" and "holds at 0.25; first breaks at 0.5" in blur.summary
    assert answers.finding("robustness", group="condition=jpeg").status == "pass"
    assert answers.estimate("accuracy_change", group="condition=blur:1").estimate == pytest.approx(-0.2)
    page = shown(answers)
    assert "S1,benign,benign (0.050)" in page and "flips_main_m" in page
