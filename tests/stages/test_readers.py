import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import cohen_kappa_score, roc_auc_score

from slidetrial.commands.example import write_example
from slidetrial.errors import InputError
from slidetrial.simulate.cohort import make_cohort
from slidetrial.simulate.design import Design

BINARY = (
    "task: {type: binary, classes: [benign, bcc]}\ndraws: 200\nslides: slides.csv\nratings: ratings.csv\n"
)
MODEL = "models: {m: {predictions: vendor.csv, threshold: 0.5}}\n"
CHANGE = "aided vs unaided"


@pytest.fixture
def read(analyse):
    return lambda protocol, **tables: analyse(protocol, ["readers"], ["agreement", "performance"], **tables)


def tables(**design):
    cohort = make_cohort(Design(train_share=0, tune_share=0, rescan_share=0, **design))
    return {"slides": cohort.slides, "ratings": cohort.ratings, "vendor": cohort.vendor.query("run == 1")}


def test_van_dykes_study_is_reproduced_from_confidences_alone(read, data):
    long = pd.read_csv(data / "tables/mrmc_radiology/vandyke.csv")
    ratings = pd.DataFrame({"slide_id": long.case, "rater": long.reader, "score": long.rating})
    ratings["arm"] = long.treatment.map({1: "aided", 2: "unaided"})
    slides = pd.DataFrame(
        {"slide_id": long.case, "patient_id": long.case, "label": long.truth}
    ).drop_duplicates()
    answers = read(BINARY + "readers: {threshold: 3}", slides=slides, ratings=ratings)
    auroc, sensitivity = (answers.estimate(metric, CHANGE) for metric in ("auroc", "sensitivity"))
    assert (auroc.estimate, auroc.p_value) == pytest.approx((-0.04380032, 0.05166569), abs=1e-7)
    assert (sensitivity.estimate, sensitivity.p_value) == pytest.approx((-0.09777778, 0.02008822), abs=1e-7)
    assert answers.finding("reader_superiority").status == "inconclusive"
    unlabelled = read(BINARY, slides=slides, ratings=ratings)
    assert set(unlabelled.rows(stage="readers")["metric"]) == {"auroc"}


def test_the_scanners_example_reproduces_both_analyses_of_its_upstream_file(read, data, tmp_path):
    study = write_example("scanners", tmp_path, data / "upstream/mitoticFigureCounts")
    answers = read(study.read_text(encoding="utf-8"))
    by_slide, by_cell = (
        answers.estimate("auroc", "scanner.D vs microscope", group=group)
        for group in ("", "patients=ignored")
    )
    assert (by_slide.p_value, by_cell.p_value) == pytest.approx((0.200832572, 0.061957017))
    assert (by_cell.lower, by_cell.upper) == pytest.approx((-0.138297102, 0.004696835))
    assert list(answers.rows("findings", check="reader_non_inferiority")["status"]) == ["inconclusive"] * 4


def test_a_helpful_model_is_superior_and_every_figure_matches_a_count(read):
    given = tables(reliance=0.6, patients=300)
    answers = read(BINARY + MODEL + "subgroups: [sex]", **given)
    assert answers.finding("reader_superiority").status == "pass"
    reads = given["ratings"].merge(given["slides"].rename(columns={"label": "truth"}), on="slide_id")
    women = reads[reads["sex"] == "female"].groupby(["arm", "rater"])
    areas = women.apply(lambda rows: roc_auc_score(rows["truth"] == "bcc", rows["score"]))
    assert answers.estimate("auroc", CHANGE, group="sex=female").estimate == pytest.approx(
        areas["aided"].mean() - areas["unaided"].mean()
    )
    own = reads.query("rater == 'simulated_rater_2' and arm == 'aided' and truth == 'bcc'")
    found = answers.estimate("sensitivity", "aided", group="rater=simulated_rater_2")
    assert found.estimate == pytest.approx((own["label"] == "bcc").mean())
    seconds = reads.groupby("arm")["seconds"].mean()
    assert answers.estimate("reading_seconds", CHANGE).estimate == pytest.approx(
        seconds["aided"] - seconds["unaided"]
    )

    wide = reads.pivot(index=["slide_id", "rater", "truth"], columns="arm", values="label").reset_index()
    wide["model"] = np.where(
        wide["slide_id"].map(given["vendor"].set_index("slide_id")["score"]) >= 0.5, "bcc", "benign"
    )
    counts = answers.table("readers", "changes").groupby("metric")[["events", "chances"]].sum()
    for metric, chance in (("into", "unaided == truth != model"), ("out_of", "unaided != truth == model")):
        chances = wide.query(chance)
        assert list(counts.loc[f"talked_{metric}_error"]) == [
            (chances["aided"] == chances["model"]).sum(),
            len(chances),
        ]


def test_a_harmful_model_fails_and_is_never_judged_against_the_readers_own_consensus(read):
    given = tables(reliance=0.9, vendor_sensitivity=0.6, vendor_specificity=0.6)
    answers = read(BINARY + MODEL, **given)
    assert [answers.finding(f"reader_{claim}").status for claim in ("superiority", "non_inferiority")] == [
        "fail"
    ] * 2
    answers = read(BINARY + MODEL, **given | {"slides": given["slides"].drop(columns="label")})
    assert "independent" in answers.finding("reader_study", status="not_assessed").summary
    assert set(answers.rows(stage="readers")["metric"]) == {"kappa", "reading_seconds"}


@pytest.mark.parametrize(("panel", "assessed"), [("outsider", True), ("simulated_rater_1", False)])
@pytest.mark.parametrize("arm", ["panel", "adjudication"])
def test_a_panel_or_adjudicator_is_a_reference_only_if_it_holds_no_reader(read, arm, panel, assessed):
    given = tables(reliance=0.3, patients=40)
    rulings = given["slides"][["slide_id", "label"]].assign(rater=panel, arm=arm)
    protocol = BINARY + "agreement: {arm: panel}" * (arm == "panel")
    answers = read(
        protocol, slides=given["slides"].drop(columns="label"), ratings=pd.concat([given["ratings"], rulings])
    )
    assert (
        list(answers.rows(stage="readers", metric="auroc", group="")["subject"])
        == ["unaided", "aided", CHANGE] * assessed
    )


def test_aided_reads_of_the_hard_cases_only_are_compared_on_those_cases(read):
    given = tables(reliance=0.0)
    hard = given["slides"].query("diagnosis in ['infiltrative bcc', 'trichoepithelioma']")["slide_id"]
    unaided = given["ratings"].query("arm == 'unaided'")
    again = unaided[unaided["slide_id"].isin(hard)].assign(arm="aided")
    answers = read(BINARY, slides=given["slides"], ratings=pd.concat([unaided, again]))
    assert answers.estimate("auroc", "aided").estimate < answers.estimate("auroc", "unaided").estimate - 0.1
    assert answers.estimate("auroc", CHANGE).estimate == 0
    assert answers.table("readers", "comparisons")["unpaired_reads"].item() == len(unaided) - len(again)


def test_a_confidence_in_one_arm_only_is_not_used(read):
    given = tables(reliance=0.0, patients=40)
    unaided = given["ratings"].query("arm == 'unaided'")
    ratings = pd.concat([unaided.assign(score=np.nan), unaided.assign(arm="aided")])
    assert read(BINARY, slides=given["slides"], ratings=ratings).estimate("auroc", CHANGE).estimate == 0


def test_an_arm_without_usable_scores_changes_only_its_own_comparison(read):
    given = tables(reliance=0.5, patients=60)
    unaided = given["ratings"].query("arm == 'unaided'")
    more = unaided.assign(arm="bare", score=np.nan), unaided.assign(arm="flipped", score=-unaided["score"])
    answers = read(BINARY, slides=given["slides"], ratings=pd.concat([given["ratings"], *more]))
    reads = given["ratings"].merge(given["slides"].rename(columns={"label": "truth"}), on="slide_id")
    areas = reads.groupby(["arm", "rater"]).apply(lambda r: roc_auc_score(r["truth"] == "bcc", r["score"]))
    assert answers.estimate("auroc", "unaided").estimate == pytest.approx(areas["unaided"].mean())
    assert answers.estimate("auroc", CHANGE).estimate == pytest.approx(
        areas["aided"].mean() - areas["unaided"].mean()
    )
    assert "ranks the calls" not in answers.finding("reader_non_inferiority", subject=CHANGE).summary
    for arm in ("bare", "flipped"):
        assert answers.estimate("auroc", f"{arm} vs unaided").estimate == 0
        summary = answers.finding("reader_non_inferiority", subject=f"{arm} vs unaided").summary
        assert "ranks the calls" in summary and f"'{arm}'" in summary


def test_a_few_blank_scores_on_hard_cases_do_not_favour_their_arm(read):
    given = tables(reliance=0.0, patients=60)
    unaided = given["ratings"].query("arm == 'unaided'")
    unsure = (unaided["score"] - 50).abs().rank(method="first", pct=True) < 0.08
    ratings = pd.concat([unaided, unaided.assign(arm="aided", score=unaided["score"].mask(unsure))])
    answers = read(BINARY, slides=given["slides"], ratings=ratings)
    assert answers.estimate("auroc", "aided").estimate > answers.estimate("auroc", "unaided").estimate
    assert answers.estimate("auroc", CHANGE).estimate == 0


def test_a_confidence_in_either_answer_is_not_taken_for_a_suspicion_of_disease(read):
    given = tables(reliance=0.0, patients=60)
    ratings = given["ratings"].assign(score=(given["ratings"]["score"] - 50).abs())
    answers = read(BINARY, slides=given["slides"], ratings=ratings)
    auroc, *calls = (answers.estimate(metric, "aided") for metric in ("auroc", "sensitivity", "specificity"))
    assert auroc.estimate == pytest.approx(np.mean([row.estimate for row in calls]))
    assert "does not rise" in auroc.note


def test_grades_of_patients_get_kappa_and_their_cuts_binary_metrics(read):
    rng = np.random.default_rng(0)
    slides = pd.DataFrame(
        {"slide_id": range(120), "patient_id": np.arange(120) // 2, "label": rng.integers(4, size=120)}
    )
    ratings = pd.concat(
        slides.assign(
            rater=rater, arm=arm, label=(slides["label"] + rng.normal(0, sd, 120)).clip(0, 3).round()
        )
        for rater in "abc"
        for arm, sd in (("Glass", 0.4), ("Screen", 1.2))
    )
    task = "task: {type: ordinal, classes: [0, 1, 2, 3], unit: patient, cuts: {high: 3}}"
    protocol = BINARY.replace(BINARY.splitlines()[0], task) + "agreement: {arm: glass}"
    answers = read(protocol, slides=slides, ratings=ratings)
    truth = slides.groupby("patient_id")["label"].max()
    grades = ratings.query("arm == 'Screen'").pivot_table("label", "patient_id", "rater", aggfunc="max")
    kappas = [
        cohen_kappa_score(truth, grades[rater], labels=range(4), weights="quadratic") for rater in "abc"
    ]
    assert answers.estimate("kappa_quadratic", "Screen").estimate == pytest.approx(np.mean(kappas))
    found = answers.estimate("sensitivity", "Screen", group="cut=high")
    assert found.estimate == pytest.approx((grades[truth == 3] == 3).mean().mean())
    assert answers.finding("reader_non_inferiority", subject="Screen vs Glass").status == "fail"
    assert answers.rows("findings", check="reader_superiority").empty


def test_one_arm_is_not_assessed(read):
    assert (
        "`arm`" in read(BINARY, **tables(patients=20)).finding("reader_study", status="not_assessed").summary
    )


@pytest.mark.parametrize(
    ("setting", "change", "told"),
    [
        ("readers: {arms: [aidded]}", {}, "Did you mean 'aided'"),
        ("readers: {model: x}", {}, "'x' is not a model"),
        ("readers: {metrics: [ccc]}", {}, "no task here has ccc"),
        ("", {"seconds": -1}, "row 2: The reading time is -1"),
        ("", {"score": "sure"}, "row 2: The score 'sure' is not a number"),
    ],
)
def test_bad_input_is_named(read, setting, change, told):
    given = tables(reliance=0.0, patients=10)
    with pytest.raises(InputError, match=told):
        read(BINARY + setting, **given | {"ratings": given["ratings"].assign(**change)})
