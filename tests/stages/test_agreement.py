import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import cohen_kappa_score

PROTOCOL = "task: {type: binary, classes: [0, 1]}\nratings: reads.csv\n"


def reads(errors, n=600, seed=0, days=30):
    rng = np.random.default_rng(seed)
    truth = rng.random(n) < 0.5
    return pd.concat(
        pd.DataFrame(
            {"slide_id": range(n), "rater": f"R{r}", "read": read, "label": truth ^ (rng.random(n) < error)}
        ).assign(date=pd.Timestamp("2026-01-01") + pd.Timedelta(days=days * read))
        for r, error in enumerate(errors)
        for read in (1, 2)
    )


def test_a_sound_panel_passes_every_check(analyse):
    table = reads([0.04] * 4)
    answers = analyse(PROTOCOL, reads=table)
    assert {answers.finding(c).status for c in ("rater_agreement", "rater_out_of_line", "washout")} == {
        "pass"
    }
    wide = table.pivot(index="slide_id", columns=["rater", "read"], values="label")
    between, within = (
        answers.estimate("kappa", "R0 vs R1"),
        answers.estimate("kappa", "R2", group="reads=1 vs 2"),
    )
    assert between.estimate == pytest.approx(cohen_kappa_score(wide["R0", 1], wide["R1", 1]))
    assert within.estimate == pytest.approx(cohen_kappa_score(wide["R2", 1], wide["R2", 2]))


def test_a_rater_out_of_line_is_named(analyse):
    finding = analyse(PROTOCOL, reads=reads([0.04, 0.04, 0.25, 0.04])).finding("rater_out_of_line")
    assert finding.status == "fail"
    assert [f"R{n}" in finding.summary for n in range(4)] == [False, False, True, False]


def test_reads_inside_the_washout_are_flagged(analyse):
    assert analyse(PROTOCOL, reads=reads([0.1] * 2, n=20, days=13)).finding("washout").status == "fail"
    assert analyse(PROTOCOL, reads=reads([0.1] * 2, n=20, days=14)).finding("washout").status == "pass"
    undated = reads([0.1] * 2, n=20).drop(columns="date")
    assert analyse(PROTOCOL, reads=undated).finding("washout").status == "not_assessed"


def test_low_agreement_fails_and_lets_no_criterion_pass(analyse):
    table = reads([0.3] * 3)
    votes = table.query("read == 1").groupby("slide_id")["label"].mean().rename("score").reset_index()
    model = (
        "models: {m: {predictions: p.csv, threshold: 0.5}}\ncriteria: [{metric: sensitivity, at_least: 0.9}]"
    )
    answers = analyse(PROTOCOL + model, reads=table, p=votes)
    assert answers.finding("rater_agreement").status == "fail"
    assert answers.estimate("sensitivity").lower > 0.9
    assert answers.finding("criterion").status == "inconclusive"


def test_one_label_throughout_is_undefined_with_its_reason(analyse):
    answers = analyse(PROTOCOL, reads=reads([0.1] * 3, n=30).assign(label=0))
    kappa = answers.estimate("fleiss_kappa", "panel")
    assert np.isnan(kappa.estimate) and "same" in kappa.note
    assert answers.estimate("raw_agreement", "panel").estimate == 1
    assert answers.finding("rater_agreement").status == "inconclusive"


@pytest.mark.parametrize(("error", "status"), [(0.03, "pass"), (0.3, "fail")])
def test_the_model_is_judged_against_the_raters(analyse, error, status):
    table = reads([0.05] * 4 + [error]).query("read == 1")
    calls = table.query("rater == 'R4'")[["slide_id", "label"]]
    answers = analyse(
        PROTOCOL + "models: {m: {predictions: p.csv}}", reads=table.query("rater != 'R4'"), p=calls
    )
    wide = table.pivot(index="slide_id", columns="rater", values="label")
    panel, gaps = wide.drop(columns="R4"), []
    for rater in panel:
        rest = panel.drop(columns=rater).sum(axis=1) >= 2
        gaps.append(cohen_kappa_score(rest, wide["R4"]) - cohen_kappa_score(rest, wide[rater]))
    difference = answers.estimate("kappa", "m vs raters", group="reference=other_raters")
    assert difference.estimate == pytest.approx(np.mean(gaps))
    assert answers.finding("model_vs_raters").status == status
