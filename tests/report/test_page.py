import base64
import re
import xml.etree.ElementTree as ElementTree
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from slidetrial.stages import report
from slidetrial.study.load import load_study

LATER_JOBS = ("screens", "repeatability", "reproducibility", "robustness", "readers", "monitoring")
AWKWARD = ["<script>alert(1)</script>", "=1+1", "$(x) $a$", "../x"]
TABLES = "slides: t.csv\nratings: reads.csv\nsubgroups: [site]\nmodels: {m: {predictions: t.csv}}\n"


class Page(HTMLParser):
    def __init__(self):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(Path("results/report.html").read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data


@pytest.fixture
def reported(analyse):
    def run(protocol, **tables):
        analyse(protocol, more=LATER_JOBS, **tables)
        report.run(load_study("study.yaml"), *map(str, sorted(Path("results").glob("*/*.parquet"))))
        return Page()

    return run


def tables(kind, names=("A", "B", "C", "D"), n=80):
    rng = np.random.default_rng(0)
    truth = rng.uniform(0, 1, n)

    def seen(noise):
        value = (truth + rng.normal(0, noise, n)).clip(0, 0.999)
        return {"binary": value >= 0.5, "continuous": 100 * value}.get(kind, (4 * value).astype(int))

    table = pd.DataFrame({"slide_id": [f"secret{k}" for k in range(n)], "site": rng.choice(names, n)})
    table["patient_id"] = [f"private{k // 2}" for k in range(n)]
    table["score"] = (truth + rng.normal(0, 0.15, n)).clip(0.01, 0.99) if kind == "binary" else seen(0.1)
    reads = [
        table[["slide_id"]].assign(rater=name, read=read, label=seen(0.08))
        for name in names
        for read in (1, 2)
    ]
    return {"t": table, "reads": pd.concat(reads)}


@pytest.mark.parametrize(
    ("kind", "scale", "leading", "figure"),
    [
        ("ordinal", ", classes: [0, 1, 2, 3], cuts: {high: 2}", "quadratic kappa", "confusion_main"),
        ("multiclass", ", classes: [0, 1, 2, 3]", "balanced accuracy", "confusion_main"),
        ("continuous", "", "ICC", "bland_altman_m_main"),
    ],
)
def test_each_kind_of_task_leads_with_its_own_metric(reported, kind, scale, leading, figure):
    page = reported(f"task: {{type: {kind}{scale}}}\n{TABLES}", **tables(kind))
    assert f"m: {leading} " in page.text
    assert Path(f"results/performance/figures/{figure}.pdf").is_file()
    assert not re.search(r"\bnan\b|secret|private", page.text)


def test_ratings_alone_make_a_report_that_states_its_assumption(reported):
    page = reported(
        "task: {type: binary, classes: [a, b]}\nratings: reads.csv", reads=tables("binary")["reads"]
    )
    assert "slides were taken to be independent" in page.text
    assert "need adjudication" in page.text and "secret" not in page.text


def test_users_text_stays_text(reported, tmp_path):
    names = {"title": AWKWARD[0], "model": "../" + AWKWARD[0], "clinic": AWKWARD[2]}
    page = reported(
        "title: '{title}'\ntask: {{type: binary, classes: [a, b], use: triage}}\nslides: "
        "t.csv\nratings: reads.csv\n"
        "subgroups: [site]\nmodels: {{'{model}': {{predictions: t.csv, threshold: 0.5}}}}\n"
        "test_sets: {{'{clinic}': {{prevalence: {{b: 0.05}}}}}}".format(**names),
        **tables("binary", AWKWARD),
    )
    assert [tag for tag, _ in page.tags].count("script") == 1
    assert all(name in page.text for name in AWKWARD)
    for source in (attributes["src"] for tag, attributes in page.tags if tag == "img"):
        drawing = ElementTree.fromstring(base64.b64decode(source.partition(",")[2]))
        assert not [element for element in drawing.iter() if element.tag.endswith("script")]
    subjects = set(pd.read_csv("results/estimates.csv")["subject"])
    assert "'=1+1" in subjects and "=1+1" not in subjects
    assert {path.name for path in tmp_path.iterdir()} == {"results", "study.yaml", "t.csv", "reads.csv"}
