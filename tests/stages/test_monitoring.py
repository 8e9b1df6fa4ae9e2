import shutil

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit
from sklearn.linear_model import LogisticRegression

from slidetrial import layout
from slidetrial.errors import InputError
from slidetrial.simulate.cohort import make_cohort
from slidetrial.simulate.design import Design
from slidetrial.stages import monitoring
from slidetrial.study.load import load_study

STUDY = """
task: {type: binary, classes: [benign, bcc]}
draws: 200
slides: slides.csv
audit: {follows_label: [diagnosis]}
models:
  m:
    predictions: vendor.csv
    threshold: 0.5
"""
CHARTED = STUDY + "monitoring:\n  baseline: [2025-01-01, 2025-04-30]\n"


@pytest.fixture
def monitor(analyse):
    return lambda protocol, **tables: analyse(protocol, ["monitoring"], ["performance"], **tables)


def tables(**design):
    plain = {"train_share": 0, "tune_share": 0, "rescan_share": 0, "raters": 0, "slides_per_patient": 1}
    cohort = make_cohort(Design(**plain | design))
    return {"slides": cohort.slides, "vendor": cohort.vendor.query("run == 1")}


def laboratory(months=8, **changes):
    return tables(patients=200 * months, months=months, stable_months=6, **changes)


def until(given, day):
    slides = given["slides"][given["slides"]["date"] <= day]
    return {"slides": slides, "vendor": given["vendor"][given["vendor"]["slide_id"].isin(slides["slide_id"])]}


def failed(answers):
    rows = answers.rows("findings", check="drift", status="fail")
    return set(rows["subject"] + " " + rows["group"])


def test_a_study_without_the_inputs_says_what_to_add(monitor):
    findings = monitor(STUDY, **tables()).table("monitoring", "findings")
    assert list(findings["check"]) == ["site_verification", "recalibration", "drift"]
    assert set(findings["status"]) == {"not_assessed"}


def test_claims_hold_fail_or_stay_open_by_their_margin(monitor):
    claims = """    claims:
      - {metric: auroc, value: 0.7}
      - {metric: sensitivity, value: 0.99, margin: 0.01}
      - {metric: specificity, value: 0.95}
      - {metric: calibration_slope, value: 1}
      - {metric: prevalence, value: 0.2}
      - {metric: share, subgroup: {sex: Male}, value: 0.5}
"""
    answers = monitor(STUDY + claims, **tables(patients=600))
    statuses = list(answers.table("monitoring", "claims")["status"])
    assert statuses == ["pass", "fail", "inconclusive", "not_assessed", "fail", "pass"]


def test_slides_without_a_result_count_against_a_claim(monitor):
    given, protocol = tables(patients=600), STUDY + "    claims: [{metric: sensitivity, value: 0.85}]"
    assert monitor(protocol, **given).finding("site_verification").status == "pass"
    assert (
        monitor(protocol, **given | {"vendor": given["vendor"][200:]}).finding("site_verification").status
        == "fail"
    )


def test_a_few_blank_scores_leave_a_true_claim_of_calibration_open(monitor):
    rng = np.random.default_rng(0)
    risk = rng.beta(1, 2, 1600)
    slides = pd.DataFrame({"slide_id": range(1600), "patient_id": range(1600), "diagnosis": "any"})
    slides["label"] = np.where(rng.random(1600) < risk, "bcc", "benign")
    vendor = slides[["slide_id"]].assign(score=risk)
    protocol = STUDY + "    claims: [{metric: calibration_slope, value: 1}]\nsampling: consecutive"
    assert monitor(protocol, slides=slides, vendor=vendor).finding("site_verification").status == "pass"
    found = monitor(protocol, slides=slides, vendor=vendor[28:]).finding("site_verification")
    assert found.status == "inconclusive" and "28 without a result" in found.summary


def test_another_studys_results_are_its_claims(analyse, monitor, tmp_path):
    theirs = tables(patients=600, vendor_sensitivity=0.98)
    estimates = analyse(STUDY + "subgroups: [sex]", **theirs).table("performance", "estimates")
    (tmp_path / "developer").mkdir()
    estimates.to_csv(tmp_path / "developer/estimates.csv", index=False)
    shutil.rmtree("results")
    ours = tables(seed=2, patients=800, vendor_sensitivity=0.8, prevalence=0.25)
    claims = monitor(STUDY + "    claims: {results: developer}", **ours).table("monitoring", "claims")
    claims = claims.set_index(["metric", "group"])
    assert claims.loc[("sensitivity", ""), "claimed"] == pytest.approx(
        estimates.query("metric == 'sensitivity' and group == ''")["estimate"].item()
    )
    assert claims.loc[("share", "sex=male"), "claimed"] == pytest.approx(
        (theirs["slides"]["sex"] == "male").mean()
    )
    assert list(claims.loc[[("sensitivity", ""), ("prevalence", "")], "status"]) == ["fail", "fail"]
    with pytest.raises(InputError, match=r"no results of a model 'x'.*Known: m"):
        monitor(STUDY + "    claims: {results: developer, model: x}", **ours)


@pytest.mark.parametrize(
    ("more", "told"),
    [
        ("    claims: [{metric: sensitivty, value: 0.9}]", "Did you mean 'sensitivity'"),
        ("    claims: [{metric: sensitivity, value: 96}]", "Write 96% as 0.96"),
        ("    claims: [{metric: sensitivity, value: 0.9, margin: 5}]", "Write 5 points as 0.05"),
        ("    claims: [{metric: sensitivity, value: 0.9, margn: 0.1}]", "Did you mean 'margin'"),
        ("    claims: [{metric: lr_positive, value: 9}]", "Give `margin`"),
        ("    claims: {results: nowhere}", "nowhere/estimates.csv"),
        ("monitoring: {baseline: [2025-04-30, 2025-01-01]}", "Swap them"),
        ("monitoring: {baseline: [2025-01-01, 2025-04-30]}", "Add a `date` column"),
        ("monitoring: {baseline: [2025-01-01, 2025-04-30], columns: [scaner]}", "Did you mean 'scanner'"),
    ],
)
def test_bad_input_is_named(monitor, more, told):
    given = tables(patients=10)
    with pytest.raises(InputError, match=told):
        monitor(STUDY + more, **given | {"slides": given["slides"].drop(columns="date")})


def test_recalibration_is_a_logistic_fit_of_the_tune_split_at_the_clinics_prevalence(monitor):
    given = tables(patients=1500, tune_share=0.4, months=24, stable_months=1, score_stretch=1.4)
    answers = monitor(STUDY + "test_sets: {clinic: {prevalence: {bcc: 0.1}}}", **given)
    tune = given["slides"].merge(given["vendor"]).query("split == 'tune'")
    x, y = logit(tune[["score"]].clip(1e-6, 1 - 1e-6)), tune["label"] == "bcc"
    fits = answers.table("monitoring", "recalibration").set_index("test_set")
    for test_set, weights in (("all", None), ("clinic", np.where(y, 0.1 / y.mean(), 0.9 / (1 - y.mean())))):
        expected = LogisticRegression(C=np.inf, tol=1e-10).fit(x, y, weights)
        found = fits.loc[test_set, ["intercept", "slope"]]
        assert list(found) == pytest.approx([expected.intercept_[0], expected.coef_[0, 0]], abs=1e-4)
    before, after = (
        answers.estimate("observed_over_expected", test_set="clinic", group=f"recalibration={state}")
        for state in ("before", "after")
    )
    assert before.upper < 0.7 and 0.8 < after.estimate < 1.25
    assert answers.finding("recalibration").status == "pass"


def test_a_stable_laboratory_passes_and_running_numbers_are_not_charted(monitor):
    given = laboratory()
    slides = given["slides"].sort_values("date")
    slides = slides.assign(
        number=range(len(slides)), batch=slides["date"].str[:7] + "x", name="n" + slides["slide_id"]
    )
    answers = monitor(CHARTED, slides=slides, vendor=given["vendor"])
    findings = answers.rows("findings", check="drift")
    assert list(findings.query("status != 'pass'")["subject"]) == ["number", "batch"]
    assert not failed(answers)
    assert list(answers.table("monitoring", "uncharted")["column"]) == ["number", "batch", "name"]


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"new_scanner_share": 0.3}, {"scanner charts=inputs"}),
        ({"score_stretch": 3.0}, {"m charts=outputs", "m charts=outcomes"}),
    ],
)
def test_an_alarm_names_what_changed(monitor, change, expected):
    answers = monitor(CHARTED, **laboratory(12, **change))
    alarms = answers.table("monitoring", "alarms")
    assert failed(answers) == expected
    assert alarms["period"].min() >= "2025-07"
    assert not {"AUROC", "sensitivity", "specificity"} & set(alarms["chart"])


def test_scores_are_charted_before_any_later_label_arrives(monitor):
    given = laboratory(score_shift_sd=0.5)
    given["slides"]["label"] = given["slides"]["label"].where(given["slides"]["date"] < "2025-05")
    answers = monitor(CHARTED, **given)
    assert failed(answers) == {"m charts=outputs"}
    assert answers.finding("drift", group="charts=outcomes").status == "not_assessed"


def test_a_new_month_moves_no_old_point_and_an_acknowledged_alarm_stops_failing(monitor):
    given = laboratory(9, score_shift_sd=0.5)
    answers = monitor(CHARTED, **until(given, "2025-08-31"))
    points = answers.table("monitoring", "charts")
    shutil.rmtree("results")
    answers = monitor(CHARTED, **given)
    later = answers.table("monitoring", "charts")
    assert points["alarm"].any()
    pd.testing.assert_frame_equal(later[later["period"] < "2025-09"].reset_index(drop=True), points)
    summary = answers.finding("drift", group="charts=outputs").summary
    assert summary.startswith("Alarm in 2025-07") and "The latest is in 2025-09" in summary
    answers = monitor(CHARTED + "  acknowledged: 2025-09-30", **given)
    assert not failed(answers)
    assert len(answers.table("monitoring", "alarms")) == later["alarm"].sum()


def test_charts_that_stopped_or_never_had_a_baseline_do_not_pass(monitor):
    given = laboratory()
    slides, vendor = given["slides"], given["vendor"]
    stopped = slides.assign(**{c: slides[c].where(slides["date"] < "2025-07") for c in ("label", "sex")})
    answers = monitor(CHARTED, slides=stopped, vendor=vendor)
    for about in ({"group": "charts=outcomes"}, {"subject": "sex"}):
        found = answers.finding("drift", **about)
        assert (
            found.status == "inconclusive" and "is 2025-06, and the cases go on to 2025-08" in found.summary
        )
    assert answers.finding("drift", group="charts=outputs").status == "pass"
    answers = monitor(CHARTED, slides=slides, vendor=vendor[slides["date"] >= "2025-05"])
    assert set(answers.rows("findings", check="drift", subject="m")["status"]) == {"not_assessed"}


@pytest.mark.parametrize(
    ("month", "late_cases", "status"),
    [("2025-10", 0, "inconclusive"), ("2025-10", 1, "inconclusive"), ("2025-08", 0, "pass")],
)
def test_an_acknowledged_alarm_passes_only_once_the_chart_is_back_in_control(
    monitor, month, late_cases, status
):
    given = laboratory(10)
    slides = given["slides"]
    older = slides.assign(age=slides["age"].astype(int) + 12 * slides["date"].str.startswith(month))
    older.loc[slides.index[slides["date"].str.startswith("2025-06")][:late_cases], "date"] = "2025-11-01"
    answers = monitor(CHARTED + "  acknowledged: 2025-10-31", **given | {"slides": older})
    found = answers.finding("drift", subject="age")
    assert list(answers.table("monitoring", "alarms")["period"]) == [month]
    assert found.status == status and ("out of control" in found.summary) == (status != "pass")


def test_a_date_in_the_future_and_an_empty_baseline_are_bad_input(monitor):
    given = laboratory(5)
    with pytest.raises(InputError, match=r"within the baseline.*nearest is 2025-01-0\d, in row \d+"):
        monitor(CHARTED.replace("2025", "2024"), **given)
    given["slides"].loc[3, "date"] = "2205-03-01"
    with pytest.raises(InputError, match="row 5: The date 2205-03-01 is in the future"):
        monitor(CHARTED, **given)


def test_an_alarm_outlives_added_cases_but_not_a_correction(monitor):
    given = laboratory(5)
    slides = given["slides"]
    odd = slides["date"].between("2025-05-01", "2025-05-07")
    spiked = given | {"slides": slides.assign(age=slides["age"].mask(odd, "99"))}
    assert failed(monitor(CHARTED, **until(spiked, "2025-05-07"))) == {"age charts=inputs"}
    answers = monitor(CHARTED, **spiked)
    assert failed(answers) == {"age charts=inputs"}
    assert list(answers.table("monitoring", "alarms")["reproduced"]) == [False]
    assert not failed(monitor(CHARTED, **given))


def test_labels_chosen_by_the_score_are_weighted_back(monitor):
    given = laboratory(10)
    slides, flagged = given["slides"], given["vendor"]["score"] >= 0.5
    later = slides["date"] >= "2025-05"
    seen = ~later | (given["vendor"]["score"] > 0.25) | (np.arange(len(slides)) % 5 == 0)
    answers = monitor(
        CHARTED, slides=slides.assign(label=slides["label"].where(seen)), vendor=given["vendor"]
    )
    well = later & (slides["label"] == "benign")
    charted = answers.table("monitoring", "charts").query("chart == 'specificity'")
    assert len(charted) == 6
    assert charted["value"].mean() == pytest.approx(1 - flagged[well].mean(), abs=0.01)
    assert 1 - flagged[well & seen].mean() < charted["value"].mean() - 0.15
    assert not failed(answers)


def test_the_review_sample_spans_the_scores_and_is_enough_to_chart(monitor):
    given = laboratory(prevalence=0.1)
    slides, protocol = given["slides"], CHARTED + "  review: 40"
    early = slides["date"] < "2025-05"
    review = monitor(protocol, **given | {"slides": slides.assign(label=slides["label"].where(early))}).table(
        "monitoring", "review"
    )
    may = review[review["period"] == "2025-05"]
    scores = given["vendor"].set_index("slide_id")["score"]
    assert 30 <= len(may) <= 40 and not may["labelled"].any()
    assert (scores[may["id"]] > 0.5).mean() > 0.4
    assert (1 / may["inclusion_probability"]).sum() == pytest.approx(
        slides["date"].str.startswith("2025-05").sum()
    )
    done = slides.assign(label=slides["label"].where(early | slides["slide_id"].isin(review["id"])))
    answers = monitor(protocol, **given | {"slides": done})
    assert list(answers.table("monitoring", "review")["id"]) == list(review["id"])
    assert len(answers.table("monitoring", "charts").query("chart == 'specificity'")) == 4


def test_a_loss_of_focus_raises_an_alarm(monitor):
    answers = monitor(CHARTED, **laboratory())
    slides = pd.read_parquet(layout.SLIDES).assign(path="image.svs")
    slides.to_parquet(layout.SLIDES)
    focus = np.random.default_rng(0).normal(5 - (slides["date"] >= "2025-07"))
    slides[["slide_id"]].assign(focus=focus, width_px=1024, status="ok").to_parquet(layout.IMAGES)
    monitoring.run(load_study("study.yaml"))
    assert failed(answers) == {"focus charts=inputs"}


@pytest.mark.parametrize(
    "task", ["continuous", "ordinal, classes: [0, 1, 2]", "multiclass, classes: [0, 1, 2]"]
)
def test_other_scales_are_charted_by_week(monitor, task):
    rng, day = np.random.default_rng(0), np.arange(1400) // 20
    slides = pd.DataFrame(
        {"slide_id": range(1400), "patient_id": range(1400), "label": rng.integers(3, size=1400)}
    )
    slides["date"] = pd.Timestamp("2025-12-01") + pd.to_timedelta(day, "D")
    calls = (slides["label"] + rng.normal(0.8 * (day >= 56), 0.4)).round().clip(0, 2).astype(int)
    protocol = f"""
        task: {{type: {task}}}
        draws: 200
        slides: slides.csv
        models: {{m: {{predictions: vendor.csv}}}}
        monitoring: {{baseline: [2025-12-01, 2025-12-28], period: week}}
    """
    answers = monitor(protocol, slides=slides, vendor=slides[["slide_id"]].assign(label=calls))
    assert failed(answers) == {"m charts=outputs", "m charts=outcomes"}
    assert answers.table("monitoring", "charts")["period"].min() == "2026-W01"
    assert answers.table("monitoring", "alarms")["period"].min() == "2026-W05"
