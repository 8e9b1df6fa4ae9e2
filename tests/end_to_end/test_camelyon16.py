import json
import re

import pandas as pd
import pytest

BEST = "method_2_noise_norm"


@pytest.fixture(scope="module")
def study(slidetrial, data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("camelyon") / "café 'sixteen'"
    slidetrial("example", "camelyon16", folder, "--data", data / "upstream" / "DeepLearningCamelyon_II")
    return folder


@pytest.fixture(scope="module")
def estimates(study):
    table = (
        pd.read_csv(study / "results" / "estimates.csv").fillna({"group": ""}).query("stage == 'performance'")
    )
    return table.set_index(["subject", "test_set", "group", "metric"]).sort_index()


def test_the_reference_values_come_out_of_a_run(estimates, data):
    text = (data / "tables" / "camelyon16_fda" / "expected.json").read_text()
    expected = {entry["id"]: entry["value"] for entry in json.loads(text)["results"]}

    def ours(metric, subject=BEST, group=""):
        return estimates.loc[subject, "all", group, metric]

    for model in ("method_1", "method_2_noise", BEST):
        area = expected[f"{model}_auc"]
        assert (ours("auroc", model).estimate, ours("auroc", model).se ** 2) == pytest.approx(
            (area["auc"], area["var"])
        )
    paired, delong = ours("auroc", f"method_1 vs {BEST}"), expected["noise_norm_vs_method_1_delong"]
    assert (-paired.estimate, paired.p_value) == pytest.approx((delong["diff"], delong["p"]))
    micro = ours("sensitivity", group="lesion_size=Micro")
    assert [micro.lower, micro.upper] == pytest.approx(expected[f"{BEST}_sensitivity_micro"]["wilson"])
    assert ours("specificity", group="lesion_size=None").n == 80
    assert ours("specificity").lower == pytest.approx(expected[f"{BEST}_specificity"]["clopper_pearson"][0])
    assert ours("average_precision").estimate == pytest.approx(expected[f"{BEST}_average_precision"]["ap"])
    slope = expected[f"{BEST}_clip1e-06_calibration"]["slope"]
    assert ours("calibration_slope").estimate == pytest.approx(slope, abs=1e-4)


def test_no_false_call_among_eighty_does_not_promise_a_high_ppv(estimates):
    ppv = estimates.loc[BEST, "clinic", "", "ppv"]
    assert ppv.estimate == 1
    assert ppv.lower < 0.35


def test_a_second_run_does_nothing_and_strict_reports_the_unmet_criteria(slidetrial, study):
    written = {path: path.stat().st_mtime_ns for path in (study / "results").rglob("*.*")}
    assert "Nothing to be done" in slidetrial("run", study / "study.yaml", "--strict", status=3)
    assert written == {path: path.stat().st_mtime_ns for path in (study / "results").rglob("*.*")}


def test_the_report_needs_no_network_and_names_no_slide_or_path(study):
    page = (study / "results" / "report.html").read_text()
    assert all(address.startswith(("data:", "#")) for address in re.findall(r'(?:src|href)="([^"]*)', page))
    assert not re.search(r"test_\d{3}|reference_all_final", page)
    assert str(study) not in page
