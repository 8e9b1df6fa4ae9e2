import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit
from sklearn import metrics
from statsmodels.stats.proportion import proportion_confint

from slidetrial.errors import InputError

TASK = "task: {type: binary, classes: [0, 1]}\nslides: t.csv\n"
MODEL = TASK + "models: {m: {predictions: t.csv, threshold: 0.5}}\n"


def counted(tp, fn, tn, fp):
    label, score = (
        np.repeat([1, 1, 0, 0], [tp, fn, tn, fp]),
        np.repeat([0.5, 0.1, 0.2, 0.9], [tp, fn, tn, fp]),
    )
    ids = [f"s{n}" for n in range(len(label))]
    return pd.DataFrame({"slide_id": ids, "patient_id": ids, "label": label, "score": score})


def calibrated(n, seed=0):
    rng = np.random.default_rng(seed)
    score = expit(rng.normal(0, 3, n))
    columns = {
        "label": (rng.random(n) < score).astype(int),
        "score": score,
        "site": rng.choice(list("ABC"), n),
    }
    return pd.DataFrame({"slide_id": range(n), "patient_id": range(n)} | columns)


@pytest.mark.parametrize(("found", "status"), [(100, "pass"), (93, "inconclusive"), (80, "fail")])
def test_a_criterion_is_judged_by_its_whole_interval(analyse, found, status):
    answers = analyse(
        MODEL + "criteria: [{metric: sensitivity, at_least: 0.9}]", t=counted(found, 100 - found, 50, 5)
    )
    assert answers.finding("criterion").status == status
    assert answers.estimate("sensitivity").estimate == pytest.approx(found / 100)


def test_ninety_per_cent_both_ways_is_a_ppv_of_eight_at_one_per_cent(analyse):
    claims = "criteria: [{metric: ppv, at_least: 0.5}, {metric: ppv, at_least: 0.5, test_set: clinic}]"
    answers = analyse(
        MODEL + "test_sets: {clinic: {prevalence: {1: 0.01}}}\n" + claims, t=counted(90, 10, 90, 10)
    )
    assert answers.estimate("ppv").estimate == pytest.approx(0.9)
    assert answers.estimate("ppv", test_set="clinic").estimate == pytest.approx(1 / 12)
    assert answers.rows("findings", check="criterion")["status"].tolist() == ["not_assessed", "fail"]
    slider = answers.table("performance", "prevalences").set_index("prevalence")
    assert slider.loc[[0.01, 0.5], "ppv"].tolist() == pytest.approx([1 / 12, 0.9])


def test_slides_without_a_result_count_against_the_model(analyse):
    table = counted(100, 0, 100, 0)
    protocol = MODEL.replace("predictions: t.csv", "predictions: p.csv")
    answers = analyse(
        protocol + "criteria: [{metric: sensitivity, at_least: 0.9}]",
        t=table.drop(columns="score"),
        p=table[20:],
    )
    evaluable, worst = (
        answers.estimate("sensitivity"),
        answers.estimate("sensitivity", group="scenario=worst_case"),
    )
    assert (evaluable.estimate, evaluable.n, worst.n) == (1, 80, 100)
    assert (worst.lower, worst.upper) == pytest.approx(proportion_confint(80, 100, method="wilson"))
    assert answers.finding("criterion").status == "fail"
    assert pd.read_csv("results/scores.csv")["status"].value_counts()["no_result"] == 20


def test_a_case_with_an_unscored_slide_has_no_result(analyse):
    table = "slide_id,patient_id,label,score\na,p,0,0.1\nb,p,1,\nc,q,0,0.2\nd,q,1,0.7\n"
    answers = analyse(MODEL.replace("]}", "], unit: patient}", 1), t=table)
    np.testing.assert_array_equal(answers.table("infer", "decisions")["score"], [np.nan, 0.7])


def test_a_criterion_must_hold_however_the_ties_fall(analyse):
    table = (
        counted(100, 0, 120, 0).assign(X=lambda t: t["label"], Y=lambda t: t["label"]).drop(columns="label")
    )
    table.loc[200:, "Y"] = 1
    protocol = (
        MODEL + "ratings: {file: t.csv, raters: [X, Y]}\ncriteria: [{metric: sensitivity, at_least: 0.9}]"
    )
    answers = analyse(protocol, t=table)
    assert answers.estimate("sensitivity").lower > 0.9
    assert answers.finding("criterion").status == "inconclusive"
    assert "83.3%" in answers.finding("criterion").summary


def test_the_threshold_comes_from_the_tune_split_alone(analyse):
    table = calibrated(400).assign(split=["tune", "test"] * 200)
    protocol = TASK + "models: {m: {predictions: t.csv, threshold: {sensitivity: 0.9}}}"
    positives = np.sort(table.query("split == 'tune' and label == 1")["score"])[::-1]
    for test_scores in (table["score"], 1 - table["score"]):
        changed = table.assign(score=table["score"].where(table["split"] == "tune", test_scores))
        threshold = analyse(protocol, t=changed).table("infer", "thresholds")["threshold"].item()
        assert threshold == positives[int(np.ceil(0.9 * len(positives))) - 1]


def test_a_threshold_can_balance_the_errors_of_a_clinic(analyse):
    table = calibrated(6000).assign(split=["tune", "test"] * 3000)
    model = "models: {m: {predictions: t.csv, threshold: {balance_errors: true, test_set: clinic}}}\n"
    answers = analyse(TASK + model + "test_sets: {clinic: {prevalence: {1: 0.05}}}", t=table)
    tune = table.query("split == 'tune'")
    right = (
        ((tune["score"] >= answers.table("infer", "thresholds")["threshold"].item()) == tune["label"])
        .groupby(tune["label"])
        .mean()
    )
    assert 0.95 * (1 - right[0]) == pytest.approx(0.05 * (1 - right[1]), rel=0.05)


@pytest.mark.parametrize(("power", "status"), [(1, "pass"), (3, "fail")])
def test_miscalibration_is_found(analyse, power, status):
    table = calibrated(4000)
    answers = analyse(MODEL + "sampling: consecutive", t=table.assign(score=table["score"] ** power))
    assert answers.finding("calibration").status == status


@pytest.mark.parametrize(("planted", "status"), [(False, "pass"), (True, "fail")])
def test_a_poorly_served_subgroup_is_found(analyse, planted, status):
    table = calibrated(4000)
    table.loc[(table["site"] == "B") & planted, "score"] **= 6
    answers = analyse(MODEL + "subgroups: [site]", t=table)
    assert answers.finding("subgroup").status == status
    assert ("site is B" in answers.finding("subgroup").summary) == planted
    own = table.query("site == 'B'")
    assert answers.estimate("auroc", group="site=B").estimate == pytest.approx(
        metrics.roc_auc_score(own["label"], own["score"])
    )


def test_folds_are_reported_each_and_pooled_as_internal(analyse):
    table = calibrated(300).assign(fold=[1, 2, 3] * 100)
    answers = analyse(MODEL, t=table)
    each = [metrics.roc_auc_score(t["label"], t["score"]) for _, t in table.groupby("fold")]
    assert [answers.estimate("auroc", group=f"fold={k}").estimate for k in (1, 2, 3)] == pytest.approx(each)
    assert answers.estimate("auroc", group="folds=sd").estimate == pytest.approx(np.std(each, ddof=1))
    assert "internal validation" in answers.estimate("auroc").note


def test_class_scores_give_multiclass_and_per_class_figures(analyse):
    rng = np.random.default_rng(2)
    chances = rng.dirichlet([0.5] * 3, 150)
    truth = np.array([rng.choice(3, p=row) for row in chances])
    table = pd.DataFrame(
        {"slide_id": range(150), "patient_id": range(150), "label": np.array(list("zax"))[truth]}
    )
    table[["score_z", "score_a", "score_x"]] = chances
    answers = analyse(
        "task: {type: multiclass, classes: [z, a, x]}\nslides: t.csv\nmodels: {m: {predictions: t.csv}}",
        t=table,
    )
    assert answers.estimate("auroc").estimate == pytest.approx(
        metrics.roc_auc_score(truth, chances, multi_class="ovr")
    )
    precision = metrics.precision_score(truth, chances.argmax(axis=1), average=None)
    assert [answers.estimate("ppv", group=f"class={c}").estimate for c in "zax"] == pytest.approx(precision)


def test_a_measurement_is_averaged_over_a_patients_slides_and_can_be_cut(analyse):
    rng = np.random.default_rng(3)
    table = pd.DataFrame(
        {"slide_id": range(120), "patient_id": np.arange(120) // 2, "label": rng.uniform(0, 60, 120)}
    )
    table["score"] = table["label"] + rng.normal(2, 5, 120)
    task = "task: {type: continuous, unit: patient, cuts: {high: 30}}\n"
    answers = analyse(task + "slides: t.csv\nmodels: {m: {predictions: t.csv}}", t=table)
    means = table.groupby("patient_id").mean()
    assert answers.estimate("rmse").estimate == pytest.approx(
        metrics.root_mean_squared_error(means["label"], means["score"])
    )
    auroc = metrics.roc_auc_score(means["label"] >= 30, means["score"])
    assert answers.estimate("auroc", group="cut=high").estimate == pytest.approx(auroc)


def test_the_order_of_rows_changes_no_estimate(analyse):
    table = calibrated(150).assign(patient_id=lambda t: t["slide_id"] // 2)
    protocol = (
        MODEL + "subgroups: [site]\ntest_sets: {c: {prevalence: {1: 0.1}}, e: {enrich: {at_least: 30}}}"
    )
    first = analyse(protocol, t=table).rows()
    pd.testing.assert_frame_equal(first, analyse(protocol, t=table.sample(frac=1, random_state=0)).rows())


@pytest.mark.parametrize(("positives", "status"), [(35, "fail"), (36, "pass")])
def test_a_study_too_small_for_its_criterion_is_told_so(analyse, positives, status):
    # Without an error, the exact lower limit is 0.025 ** (1 / n), which first reaches 0.9 at 36.
    answers = analyse(
        MODEL + "criteria: [{metric: sensitivity, at_least: 0.9}]", t=counted(positives, 0, 50, 5)
    )
    assert answers.finding("study_size").status == status
    assert ("needs 36 positive patients" in answers.finding("study_size").summary) == (status == "fail")


def test_missing_results_never_rescue_a_criterion(analyse):
    table = calibrated(800)
    table["score"] = expit(logit(table["score"]) / 1.8).mask(table.index < 5)
    claim = "sampling: consecutive\ncriteria: [{metric: calibration_slope, at_least: 0.7, at_most: 1.3}]"
    assert analyse(MODEL + claim, t=table).finding("criterion").status == "fail"
    graded = table.assign(label=np.arange(800) % 2 + 2, score=3).mask(
        (table.index < 150)[:, None] & (table.columns == "score")
    )
    protocol = (
        "task: {type: ordinal, classes: [0, 1, 2, 3]}\nslides: t.csv\nmodels: {m: {predictions: t.csv}}\n"
    )
    assert (
        analyse(protocol + "criteria: [{metric: bias, at_most: 0.15}]", t=graded).finding("criterion").status
        == "fail"
    )


def test_a_site_without_results_is_not_shown_to_be_well_served(analyse):
    table = calibrated(4000)
    table.loc[:11, ["site", "score"]] = "gone", np.nan
    finding = analyse(MODEL + "subgroups: [site]", t=table).finding("subgroup")
    assert finding.status == "inconclusive" and "gone" in finding.summary


def test_patients_that_the_model_has_seen_do_not_tune_it(analyse):
    table = calibrated(400).assign(split=["tune", "test"] * 200)
    model = "models: {m: {predictions: t.csv, threshold: {sensitivity: 0.9}, trained_on: seen.csv}}"
    answers = analyse(TASK + model, t=table, seen=table.query("split == 'tune'")[["patient_id"]][:120])
    unseen = table.query("split == 'tune'")[120:]
    assert answers.estimate("sensitivity", test_set="tune").n == unseen["label"].sum()


def test_percentages_against_a_threshold_of_a_half_are_refused(analyse):
    with pytest.raises(InputError, match="Put both on one scale"):
        analyse(MODEL, t=calibrated(50).eval("score = 100 * score"))
