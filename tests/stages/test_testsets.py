import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from slidetrial.errors import InputError
from slidetrial.stages.levels import levels_of
from slidetrial.stages.testsets.enriched import enrich
from slidetrial.study.task import Task
from slidetrial.study.test_sets import Enrichment

MODEL = (
    "task: {type: binary, classes: [0, 1]}\nslides: t.csv\nmodels: "
    "{m: {predictions: t.csv, threshold: 0.5}}\n"
)


def cohort(*strata):
    """Each stratum is (site, label, size, the model's score)."""
    table = pd.DataFrame(
        [(s, y, score) for s, y, size, score in strata for _ in range(size)],
        columns=["site", "label", "score"],
    )
    return table.assign(slide_id=table.index.map("s{}".format), patient_id=table.index.map("p{}".format))


POOL = cohort(("A", 0, 200, 0.1), ("A", 1, 90, 0.9), ("B", 0, 25, 0.9), ("B", 1, 10, 0.1))


def members(answers, name):
    return answers.table("testsets", "members").query("test_set == @name")


def test_an_enriched_set_fills_its_quotas_names_the_rest_and_can_be_undone(analyse):
    answers = analyse(MODEL + "test_sets: {e: {enrich: {by: [label, site], at_least: 20}}}", t=POOL)
    chances = members(answers, "e").groupby("stratum")["inclusion_probability"].agg(["size", "mean"])
    assert chances.to_numpy().tolist() == [[20, 0.1], [20, 0.8], [20, pytest.approx(2 / 9)], [10, 1]]
    finding = answers.finding("test_set")
    assert finding.status == "fail" and "label=1; site=B (10 of 20)" in finding.summary
    assert answers.estimate("sensitivity", test_set="e").estimate == pytest.approx(2 / 3)
    assert answers.estimate(
        "sensitivity", test_set="e", group="weighting=inverse_probability"
    ).estimate == pytest.approx(0.9)


def test_balance_gives_each_site_as_many_of_each_class(analyse):
    answers = analyse(MODEL + "test_sets: {e: {enrich: {at_least: 10, size: 100, balance: [site]}}}", t=POOL)
    taken = POOL[POOL["slide_id"].isin(members(answers, "e")["id"])]
    assert pd.crosstab(taken["site"], taken["label"]).to_numpy().tolist() == [[40, 40], [10, 10]]
    assert answers.finding("test_set").status == "pass"


def test_borderline_cases_are_those_on_which_raters_split(analyse):
    table = POOL.assign(X=POOL["label"], Y=POOL["label"] ^ (POOL.index % 10 == 0))
    protocol = (
        "ratings: {file: t.csv, raters: [X, Y]}\ntest_sets: {e: {enrich: {at_least: 20, borderline: 5}}}"
    )
    taken = table[table["slide_id"].isin(members(analyse(MODEL + protocol, t=table), "e")["id"])]
    assert pd.crosstab(taken["label"], taken["X"] != taken["Y"]).to_numpy().tolist() == [[20, 5], [20, 5]]


def test_a_sequential_set_includes_both_of_its_dates(analyse):
    table = POOL.assign(date=pd.date_range("2026-01-01 15:00", periods=len(POOL)))
    answers = analyse(MODEL + "test_sets: {s: {dates: [2026-02-01, 2026-02-28]}}", t=table)
    assert set(members(answers, "s")["id"]) == set(table["slide_id"][31:59])


def test_a_mix_of_diagnoses_weights_each_distractor(analyse):
    table = cohort(
        ("bcc", 1, 50, 0.9), ("nevus", 0, 50, 0.1), ("follicle", 0, 30, 0.9), ("follicle", 0, 20, 0.1)
    )
    answers = analyse(MODEL + "test_sets: {c: {by: site, prevalence: {BCC: 0.1, follicle: 0.05}}}", t=table)
    assert answers.estimate("ppv", test_set="c").estimate == pytest.approx(0.1 / (0.1 + 0.05 * 0.6))
    assert answers.estimate("specificity", group="site=follicle").estimate == pytest.approx(0.4)
    drawn = pd.read_csv("results/testsets/replicates.csv").merge(table, left_on="id", right_on="slide_id")
    assert set(drawn.groupby("replicate")["count"].sum()) == {10_000}
    assert (drawn.groupby("site")["count"].sum() / 2e6).tolist() == pytest.approx(
        [0.1, 0.05, 0.85], abs=0.001
    )
    flagged = drawn.query("replicate == 7 and score > 0.5")
    recorded = answers.table("performance", "clinic_replicates").set_index("replicate").at[7, "ppv"]
    assert recorded == pytest.approx(np.average(flagged["label"], weights=flagged["count"]))


def test_a_larger_clinic_narrows_its_own_range_and_not_the_confidence_interval(analyse):
    sets = "test_sets: {small: {prevalence: {1: 0.01}}, large: {prevalence: {1: 0.01}, cases: 1000000}}"
    answers = analyse(MODEL + sets, t=POOL)
    small, large = (answers.estimate("ppv", test_set=name) for name in ("small", "large"))
    assert (small.lower, small.upper) == (large.lower, large.upper)
    ranges = answers.table("performance", "clinic").query("metric == 'ppv'").set_index("test_set")
    width = ranges["upper"] - ranges["lower"]
    assert width["small"] > width["large"] > 0.9 * (large.upper - large.lower)


def test_a_clinic_that_needs_an_absent_class_is_undefined(analyse):
    answers = analyse(MODEL + "test_sets: {c: {prevalence: {1: 0.1}}}", t=POOL.query("label == 0"))
    assert answers.finding("test_set").status == "fail"
    assert np.isnan(answers.estimate("ppv", test_set="c").estimate)


@given(
    st.lists(st.tuples(st.sampled_from("ABC"), st.sampled_from([0.0, 1.0])), min_size=1, max_size=60),
    st.integers(1, 9),
    st.integers(1, 70),
)
def test_inverse_inclusion_probabilities_add_up_to_the_pool(rows, quota, size):
    pool = pd.DataFrame(rows, columns=["site", "_value"]).rename(index=str)
    spec = Enrichment(by=["label", "site"], at_least=quota, size=size)
    taken = enrich(spec, Task(type="binary", classes=["a", "b"]), pool, seed=0)[0]
    assert (1 / taken["inclusion_probability"]).sum() == pytest.approx(len(pool))
    assert len(taken) == max(min(size, len(pool)), pool.value_counts().clip(upper=quota).sum())


def test_many_numbers_become_bands_even_when_most_are_zero():
    assert list(levels_of(pd.Series(map(str, range(100)))).cat.categories) == [
        "0 to 24",
        "25 to 49",
        "50 to 74",
        "75 to 99",
    ]
    skewed = pd.Series(["0"] * 80 + [str(n) for n in range(1, 21)] + [None])
    assert levels_of(skewed).value_counts(sort=False).to_dict() == {"0": 80, "1 to 20": 20, "(missing)": 1}


def test_a_mix_that_would_leave_the_prevalence_to_chance_is_refused(analyse):
    table = cohort(("nodular", 1, 30, 0.9), ("other", 1, 30, 0.9), ("nevus", 0, 40, 0.1))
    sets = "test_sets: {c: {by: site, prevalence: {nodular: 0.02%s}}}"
    with pytest.raises(InputError, match="the unlisted rest holds both classes"):
        analyse(MODEL + sets % "", t=table)
    assert (
        "97.0% 0 and 3.0% 1" in analyse(MODEL + sets % ", other: 0.01", t=table).finding("test_set").summary
    )
    by_patient = MODEL.replace("]}", "], unit: patient}", 1) + sets % ", other: 0.01"
    with pytest.raises(InputError, match="differ in site"):
        analyse(by_patient, t=table.assign(patient_id=table.index % 50))
