import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from slidetrial.errors import InputError
from slidetrial.study.load import load_study
from slidetrial.study.source import Source
from slidetrial.study.tables.cells import Cells
from slidetrial.study.tables.inputs import read_inputs

BINARY = "task: {type: binary, classes: [benign, tumor]}\nslides: slides.csv\n"
MODEL = BINARY + "models: {m: {predictions: scores.csv}}\n"
CLEAN = """slide_id,patient_id,label,site,date,mpp
s1,p1,tumor,Zürich,2026-01-31,0.25
s2,p1,benign,Zürich,2026-02-01,0.5
s3,p2,benign,Genève,2026-03-02,
"""


@pytest.fixture
def read(write_study):
    return lambda protocol, **tables: read_inputs(load_study(write_study(protocol, **tables)))


@pytest.fixture
def refusal(read):
    def refuse(protocol, **tables):
        with pytest.raises(InputError) as caught:
            read(protocol, **tables)
        return str(caught.value)

    return refuse


def assert_clean(inputs):
    slides = inputs.slides
    assert slides["slide_id"].tolist() == ["s1", "s2", "s3"]
    assert slides["site"].tolist() == ["Zürich", "Zürich", "Genève"]
    assert slides["date"].dt.strftime("%F").tolist() == ["2026-01-31", "2026-02-01", "2026-03-02"]
    np.testing.assert_array_equal(slides["mpp"], [0.25, 0.5, np.nan])
    assert inputs.labels["value"].tolist() == [1, 0, 0]


def dated(*dates):
    text = CLEAN
    for old, new in zip(("2026-01-31", "2026-02-01", "2026-03-02"), dates, strict=True):
        text = text.replace(old, new)
    return text


VARIANTS = {
    "clean": CLEAN,
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs in UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "Windows-1252": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "byte order mark": CLEAN.encode("utf-8-sig"),
    "title and blank rows": "Cohort, final\n\n" + CLEAN.replace("\ns2", "\n,,,,,\n\ns2"),
    "header spelling": CLEAN.replace("slide_id,patient_id,label,site", "Slide ID,PatientID, LABEL ,Site"),
    "label spelling": CLEAN.replace("tumor", "Tumor ").replace("benign", "BENIGN"),
    "labels as numbers": CLEAN.replace("tumor", "1.0").replace("benign", "0"),
    "labels as booleans": CLEAN.replace("tumor", "TRUE").replace("benign", "false"),
    "repeated header": CLEAN.replace("\ns3", "\n" + CLEAN.splitlines()[0] + "\ns3"),
    "index column": pd.read_csv(io.StringIO(CLEAN)).to_csv(),
    "day first": dated("31.01.2026", "1.2.2026", "02.03.2026"),
    "month first": dated("1/31/26", "2/1/26", "3/2/26"),
    "month names": dated("31-Jan-26", '"February 1, 2026"', "2 March 2026"),
    "times": dated("2026-01-31T23:30:00-05:00", "2026/02/01 10:00", "20260302"),
}


@pytest.mark.parametrize("name", VARIANTS)
def test_a_table_as_people_save_it_reads_the_same(read, name):
    assert_clean(read(BINARY, slides=VARIANTS[name]))


@pytest.mark.parametrize("suffix", ["xlsx", "parquet"])
def test_excel_and_parquet_read_the_same(read, tmp_path, suffix):
    table = pd.read_csv(io.StringIO(CLEAN), parse_dates=["date"])
    if suffix == "xlsx":
        table.to_excel(tmp_path / "s.xlsx", startrow=2, startcol=1, index=False)
    else:
        table.to_parquet(tmp_path / "s.parquet")
    assert_clean(read(BINARY.replace("slides.csv", f"s.{suffix}")))


def test_ids_and_metadata_are_text(read):
    ids = ["007", "7", "1e5", "NA", "None", "A.1", "A.2", "a,b", "{x}", "../x"]
    table = pd.DataFrame({"slide_id": ids, "patient_id": ids, "label": 1, "size": "None"})
    slides = read(BINARY, slides=table).slides
    assert slides["slide_id"].tolist() == slides["patient_id"].tolist() == ids
    assert set(slides["size"]) == {"None"}


def test_levels_that_differ_in_case_are_one(read):
    slides = read(
        BINARY, slides="slide_id,patient_id,label,site\na,a,1,North\nb,b,0,north\nc,c,0,North"
    ).slides
    assert set(slides["site"]) == {"North"}


def test_all_problems_of_all_tables_come_at_once(refusal):
    text = refusal(
        MODEL + "ratings: ratings.csv\nsubgroups: [sight]",
        slides="slide_id,patient_id,label,site\ns1,p1,tumour,A\ns1,,benign,A\n",
        ratings="slide_id,rater,label\ns9,A,benign\n",
        scores="slide_id,score\ns1,high\n",
    )
    for told in (
        "slides.csv, row 2: The label 'tumour' is not a class. Did you mean 'tumor'?",
        "slides.csv, row 3: Slide 's1' is listed twice.",
        "slides.csv, row 3: The patient_id is empty.",
        "ratings.csv, row 2: The slide_id 's9' is not in the slides table.",
        "scores.csv, row 2: The score 'high' is not a number.",
        "Did you mean 'site'?",
    ):
        assert told in text


@pytest.mark.parametrize(
    ("slides", "told"),
    [
        (dated("01/03/2026", "02/03/2026", "03/03/2026"), "the day or the month may come first"),
        (dated("31/01/2026", "01/31/2026", "03/03/2026"), "is not a date"),
        (dated("46053", "46054", "46055"), "is not a date"),
        (CLEAN.replace("0.5", "0,5"), "row 3: It has more cells than the header"),
        (CLEAN.replace("s3,p2", "s3,P1"), "differs from another only in case"),
        (CLEAN.replace("s3,p2", 's3,"p2'), "Broken CSV"),
        (CLEAN.replace("mpp", "Label"), "Two columns are named"),
        (CLEAN.replace("patient_id", "person"), "no column 'patient_id'"),
        (CLEAN.replace("label", "truth"), "Nothing gives the task 'main' a label"),
        ("", "It is empty"),
        ("slide_id,patient_id,label,split\na,a,1,train\nb,b,1,\n", "row 3: '' is not a split"),
        ("slide_id,patient_id,label,rescan_of\na,a,1,\nb,b,1,a\n", "belongs to another patient"),
        ("slide_id,patient_id,label,rescan_of\na,a,1,b\nb,a,1,a\n", "itself a rescan"),
    ],
)
def test_an_unclear_table_is_refused_with_its_cause(refusal, slides, told):
    assert told in refusal(BINARY, slides=slides)


def test_a_comma_that_may_mark_thousands_is_not_guessed(read, refusal):
    table = 'slide_id,patient_id,label\na,a,"1,234"\n'
    protocol = "task: {type: continuous}\nslides: {file: slides.csv%s}"
    assert "decimals or thousands" in refusal(protocol % "", slides=table)
    assert read(protocol % ", decimal: ','", slides=table).labels["value"].item() == 1.234
    assert read(protocol % ", decimal: '.'", slides=table).labels["value"].item() == 1234


@pytest.mark.parametrize(
    ("classes", "typed", "level"),
    [
        ("[no, yes]", "TRUE", 1),
        ("[yes, no]", "1", 0),
        ("[1, 2]", "1", 0),
        ("[0, 1]", "-0.0", 0),
        ("[none, some]", "None", 0),
    ],
)
def test_a_class_keeps_its_own_meaning(read, classes, typed, level):
    protocol = f"task: {{type: binary, classes: {classes}}}\nslides: slides.csv"
    assert read(protocol, slides=f"slide_id,patient_id,label\na,a,{typed}").labels["value"].item() == level


def test_a_label_beside_scores_is_not_taken_for_the_models_call(read):
    scores = "slide_id,label,score\ns1,tumor,0.1\n"
    assert read(MODEL, slides=CLEAN, scores=scores).predictions["call"].isna().all()
    mapped = MODEL.replace("scores.csv", "{file: scores.csv, columns: {label: label}}")
    assert read(mapped, slides=CLEAN, scores=scores).predictions["call"].item() == 1


def test_one_file_cannot_be_its_own_reference(refusal):
    assert "both the reference" in refusal(MODEL.replace("scores.csv", "slides.csv"), slides=CLEAN)


def test_one_file_as_three_tables_leaves_no_answers_among_the_metadata(read):
    inputs = read(
        BINARY + "ratings: {file: slides.csv, raters: [Dr A, B]}\n"
        "models: {m: {predictions: {file: slides.csv, columns: {score: p}}}}",
        slides="slide_id,patient_id,label,site,dr_a,B,p\ns1,p1,1,X,0,,0.7\n",
    )
    assert list(inputs.slides)[-2:] == ["row", "site"]
    assert inputs.ratings[["rater", "value"]].to_numpy().tolist() == [["Dr A", 0]]
    assert inputs.predictions["score"].item() == 0.7


def test_repeat_reads_are_numbered_by_date_and_never_merged(read, refusal):
    protocol = "task: {type: binary, classes: [a, b]}\nratings: ratings.csv"
    reads = "slide_id,rater,label,date\ns,R,b,2026-05-01\ns,r,a,2026-01-01\n"
    assert read(protocol, ratings=reads).ratings.sort_values("read")["value"].tolist() == [0, 1]
    assert "already read" in refusal(protocol, ratings="slide_id,rater,label\ns,R,b\ns,R,a\n")


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1, max_size=20))
def test_numbers_are_read_to_the_last_bit(values):
    cells = Cells(Source(file="x"), pd.DataFrame({"score": list(map(repr, values))}, dtype="str"), [])
    assert cells.numbers(cells["score"]).tolist() == values
    assert not cells.problems
