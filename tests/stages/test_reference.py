import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import cohen_kappa_score

from slidetrial.errors import InputError

WIDE = "task: {type: binary, classes: [a, b]}\nratings: {file: reads.csv, raters: [X, Y, Z]}\n"
GLEASON = """
task:
  type: ordinal
  classes: [benign, GG1, GG2, GG3]
  values: {3+3: GG1, 3+4: GG2, 4+3: GG3}
  unit: case
  cuts: {significant: GG2}
"""
TYPED = np.array(["benign", "3+3", "3 + 4", "4+3"])


def reference(answers, task="main"):
    return answers.table("agreement", "reference").query("task == @task").set_index("id")


def test_a_tie_is_listed_and_never_broken(analyse):
    answers = analyse(WIDE, reads="slide_id,X,Y,Z\ns1,a,b,b\ns2,a,b,\ns3,a,,\n")
    np.testing.assert_array_equal(reference(answers)["value"], [1, np.nan, 0])
    assert answers.table("agreement", "ties").to_numpy().tolist() == [["main", "s2", "a | b", "X: a; Y: b"]]
    assert answers.table("testsets", "flow").set_index("step").at["Tied, awaiting adjudication", "n"] == 1


def test_only_first_unaided_reads_vote_and_a_ruling_settles_a_tie(analyse):
    reads = """\
        slide_id,rater,label,read,arm
        s1,X,a,1,
        s1,X,b,2,
        s1,X,b,3,
        s1,Y,b,1,aided
        s2,X,a,1,Unaided
        s2,Y,b,1,unaided
        s2,W,b,1,adjudication
    """
    table = reference(analyse("task: {type: binary, classes: [a, b]}\nratings: reads.csv", reads=reads))
    assert table[["value", "source"]].to_numpy().tolist() == [[0, "consensus"], [1, "adjudication"]]


def test_a_tie_on_one_core_matters_only_if_it_can_change_the_case(analyse):
    reads = "slide_id,case_id,X,Y\n1,A,3+3,3+4\n2,A,4+3,4+3\n3,B,benign,3+4\n4,B,3+3,3+3\n"
    table = reference(analyse(GLEASON + "ratings: {file: reads.csv, raters: [X, Y]}", reads=reads))
    assert table.at["A", "value"] == 3
    assert list(table.at["B", "candidates"]) == [1, 2]


@pytest.mark.parametrize("layout", ["a row a core", "a row a case", "merged cells"])
def test_a_gleason_spreadsheet_fits_as_it_is(analyse, tmp_path, layout):
    rng = np.random.default_rng(0)
    truth = rng.binomial(rng.integers(0, 4, (40, 1)), 0.3, (40, 12))
    model = (truth + rng.choice([-1, 0, 1], truth.shape, p=[0.05, 0.9, 0.05])).clip(0, 3)
    cases = [f"c{n}" for n in range(40)]
    if layout == "a row a case":
        columns = {
            f"{who} {k + 1}": TYPED[g[:, k]] for who, g in (("Core", truth), ("AI", model)) for k in range(12)
        }
        sheet = pd.DataFrame({"Case": cases} | columns)
        ids = "file: g.xlsx, columns: {case_id: Case, patient_id: Case}"
        tables = (
            f"slides: {{{ids}, wide: 'core {{slide}}'}}\nmodels: "
            f"{{m: {{predictions: {{{ids}, wide: 'ai {{slide}}'}}}}}}"
        )
    else:
        index = pd.MultiIndex.from_product([cases, range(1, 13)], names=["Case", "Core"])
        sheet = pd.DataFrame({"Gleason": TYPED[truth.ravel()], "AI": TYPED[model.ravel()]}, index)
        sheet = sheet if layout == "merged cells" else sheet.reset_index()
        ids = "slide_id: [Case, Core], case_id: Case, patient_id: Case"
        tables = f"slides: {{file: g.xlsx, columns: {{{ids}, label: Gleason}}}}\n"
        tables += f"models: {{m: {{predictions: {{file: g.xlsx, columns: {{{ids}, label: AI}}}}}}}}"
    sheet.to_excel(tmp_path / "g.xlsx", index=layout == "merged cells")
    answers = analyse(GLEASON + tables)
    truth, model = truth.max(axis=1), model.max(axis=1)
    kappa = answers.estimate("kappa_quadratic")
    assert kappa.n == 40
    assert kappa.estimate == pytest.approx(
        cohen_kappa_score(truth, model, weights="quadratic", labels=range(4))
    )
    assert answers.estimate("sensitivity", group="cut=significant").estimate == pytest.approx(
        (model[truth >= 2] >= 2).mean()
    )


def test_a_nash_panel_fits_as_it_is_and_its_sum_follows(analyse):
    rng = np.random.default_rng(1)
    tops = {"steatosis": 3, "lobular_inflammation": 3, "ballooning": 2, "fibrosis": 4}
    sheet = pd.DataFrame({"Biopsy": [f"b{n:02}" for n in range(60)]})
    for name, top in tops.items():
        truth = rng.integers(0, top + 1, 60)
        for who in ("P1", "P2", "P3", "AI"):
            sheet[f"{name} {who}".title()] = (truth + rng.choice([-1, 0, 0, 0, 1], 60)).clip(0, top)
    scales = "".join(
        f"  {name}: {{type: ordinal, classes: {list(range(top + 1))}}}\n" for name, top in tops.items()
    )
    answers = analyse(
        f"tasks:\n  nas: {{type: ordinal, classes: {list(range(9))}, sum_of: {list(tops)[:3]}}}\n{scales}"
        "ratings: {file: n.csv, columns: {slide_id: Biopsy}, raters: [P1, P2, P3], wide: '{task}_{rater}'}\n"
        "models: {m: {predictions: {file: n.csv, columns: {slide_id: Biopsy}, wide: '{task} AI'}}}",
        n=sheet,
    )

    def total(who):
        return sum(sheet[[f"{name} {w}".title() for w in who]].median(axis=1) for name in list(tops)[:3])

    def kappa(a, b, top):
        return pytest.approx(cohen_kappa_score(a, b, weights="quadratic", labels=range(top + 1)))

    pair = answers.estimate("kappa_quadratic", "P1 vs P2", task="fibrosis")
    assert pair.estimate == kappa(sheet["Fibrosis P1"], sheet["Fibrosis P2"], 4)
    assert answers.estimate("kappa_quadratic", "P1 vs P3", task="nas").estimate == kappa(
        total(["P1"]), total(["P3"]), 8
    )
    assert answers.estimate("kappa_quadratic", task="nas").estimate == kappa(
        total(["P1", "P2", "P3"]), total(["AI"]), 8
    )


def test_classes_without_an_order_are_not_averaged(analyse):
    slides = "slide_id,patient_id,label\ns1,p,x\ns2,p,z\n"
    with pytest.raises(InputError, match="have no mean"):
        analyse("task: {type: multiclass, classes: [x, y, z], unit: patient}\nslides: s.csv", s=slides)


def test_a_tie_on_one_side_of_a_cut_still_answers_the_cut(analyse):
    table = "slide_id,X,Y,score\n1,GG2,GG3,GG1\n2,GG3,GG3,GG3\n3,GG1,GG2,GG1\n4,GG1,GG1,GG1\n"
    tables = "ratings: {file: t.csv, raters: [X, Y]}\nmodels: {m: {predictions: t.csv}}"
    answers = analyse(GLEASON.replace("case", "slide") + tables, t=table)
    sensitivity = answers.estimate("sensitivity", group="cut=significant")
    assert (sensitivity.estimate, sensitivity.n, answers.estimate("accuracy").n) == (0.5, 2, 2)
