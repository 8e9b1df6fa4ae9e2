import json
import subprocess

import pandas as pd
import pytest

from slidetrial.commands.example import write_example
from slidetrial.errors import InputError
from slidetrial.examples.catalogue import EXAMPLES, Example
from slidetrial.examples.upstream import Upstream

TASK = "task: {type: binary, classes: [a, b]}\nslides: s.csv\n"


@pytest.mark.parametrize("command", ["check", "run"])
def test_bad_input_exits_with_2_and_writes_nothing(slidetrial, write_study, command):
    study = write_study(TASK, s="slide_id,patient_id,label\n1,p,c\n2,,a\n")
    printed = slidetrial(command, study, status=2)
    assert "s.csv, row 2" in printed and "s.csv, row 3" in printed
    assert not (study.parent / "results").exists()


def test_a_mistyped_stage_gets_the_nearest_name(slidetrial, write_study):
    assert "Did you mean 'agreement'" in slidetrial("run", write_study(TASK), "agrement", status=2)


def test_a_folder_with_other_files_is_left_alone(slidetrial, tmp_path):
    (tmp_path / "slides.csv").write_text("mine")
    assert "holds other files" in slidetrial("demo", tmp_path, status=2)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("slides.csv", "mine")]


def test_one_stage_of_a_ratings_table_reproduces_published_values(slidetrial, write_study, data):
    folder = data / "tables" / "holmquist_cervix"
    study = write_study(
        "task: {type: ordinal, classes: [1, 2, 3, 4, 5]}\n"
        "ratings: "
        f"{{file: '{folder / 'ratings.csv'}', columns: {{slide_id: slide}}, raters: [A, B, C, D, E, F, G]}}"
    )
    slidetrial("run", study, "agreement")
    results = study.parent / "results"
    assert not (results / "report.html").exists()
    expected = {
        entry["id"]: entry["value"] for entry in json.loads((folder / "expected.json").read_text())["results"]
    }
    ours = (
        pd.read_parquet(results / "agreement" / "estimates.parquet")
        .set_index(["subject", "metric"])
        .sort_index()
    )
    pair, icc = ours.loc["A vs B", "kappa_quadratic"], ours.loc["panel", "icc"]
    assert (pair.estimate, pair.se) == pytest.approx(
        [expected["A_B_kappa_quadratic"][key] for key in ("kappa", "se")]
    )
    assert icc.estimate == pytest.approx(expected["all_icc"]["ICC2"][0])
    assert ours.loc["panel", "fleiss_kappa"].estimate == pytest.approx(expected["all_fleiss"]["value"])
    assert ours.loc["panel", "krippendorff_alpha"].estimate == pytest.approx(expected["all_alpha"]["ordinal"])


def test_an_example_fetches_its_pinned_commit_and_not_the_latest(tmp_path, monkeypatch):
    def git(*arguments):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
        return subprocess.check_output(["git", *identity, *arguments], cwd=upstream, text=True).strip()

    upstream, real = tmp_path / "upstream", EXAMPLES["mitosis"]
    (upstream / "AMi-Br" / "Normal").mkdir(parents=True)
    (upstream / "AMi-Br" / "Normal" / "MIDOG21_6.png").write_bytes(b"pinned")
    (upstream / real.table).write_text(
        "slide,dataset,final_label,dataset_uid,expert1_atypical,expert2_atypical,expert3_atypical\n"
        "101.tiff,MIDOG21,Normal,MIDOG21_6.png,False,True,False\n01,TUPAC16,Normal,other.png,False,False,False\n"
    )
    git("init", "--quiet")
    git("add", ".")
    git("commit", "--quiet", "-m", "first")
    local = Upstream(upstream.as_uri(), git("rev-parse", "HEAD"), real.upstream.patterns)
    (upstream / "AMi-Br" / "Normal" / "MIDOG21_6.png").write_bytes(b"later")
    git("commit", "--quiet", "-am", "second")
    monkeypatch.setitem(EXAMPLES, "mitosis", Example(local, real.table, real.prepare))
    folder = write_example("mitosis", tmp_path / "study").parent
    assert (folder / "images" / "MIDOG21_6.png").read_bytes() == b"pinned"
    assert pd.read_csv(folder / "slides.csv")[["split", "scanner"]].to_numpy().tolist() == [
        ["test", "Aperio CS2"]
    ]
    assert pd.read_csv(folder / "ratings.csv")["label"].tolist() == ["normal", "atypical", "normal"]

    monkeypatch.setitem(
        EXAMPLES, "mitosis", Example(Upstream(local.url, "0" * 40, local.patterns), real.table)
    )
    with pytest.raises(InputError, match="--data"):
        write_example("mitosis", tmp_path / "failed")
    assert not list((tmp_path / "failed").iterdir())
