"""Real glass on several scanners, through a network, a second environment and the report."""

import sys

import numpy as np
import onnx
import pandas as pd
import pytest

# The cytology scans state a false pixel size, and are downsampled. Theirs is nominal.
SCANS = [
    ("ki67 first", "OS-2-ndpi.ome.tif", "", "Hamamatsu", "", "positive"),
    ("ki67 second", "OS-2-vsi.ome.tif", "ki67 first", "Olympus", "", "positive"),
    ("smear first", "A_BB_563479_1.svs", "", "A", 1, "negative"),
    ("smear second", "N1_BB_563479_1.ndpi", "smear first", "N1", 1, "negative"),
    ("smear third", "N2_BB_563479_1.ndpi", "smear first", "N2", 1, "negative"),
    ("smear fourth", "Z_BB_563479_1.tif", "smear first", "Z", 1, "negative"),
]
LIGHTNESS = """<ir_version: 8, opset_import: ["": 17]>
lightness (float[N, 3, 64, 64] tiles) => (float[N] light)
{ light = ReduceMean <axes = [1, 2, 3], keepdims = 0> (tiles) }"""
PROTOCOL = """
task: {type: binary, classes: [negative, positive]}
slides: slides.csv
draws: 200
models:
  light: {network: light.onnx, tile_px: 64, mpp: 2, output: probabilities, aggregate: mean, threshold: 0.75,
          heat_maps: false}
repeatability: {reruns: 0}
reproducibility: {batch_sizes: [], threads: [], devices: [], environments: {second: second}}
robustness: {levels: {brightness: [0.5], pen: [5], fgsm: [1]}}
"""


def test_real_rescans_run_through_reproducibility(data, write_study, slidetrial, tmp_path):
    slides = pd.DataFrame(SCANS, columns=["slide_id", "path", "rescan_of", "scanner", "mpp", "label"])
    slides = slides.assign(
        patient_id=slides["label"], path=[data / "rescans" / name for name in slides["path"]]
    )
    onnx.save(onnx.parser.parse_model(LIGHTNESS), tmp_path / "light.onnx")
    python = tmp_path / "second" / "bin" / "python"
    python.parent.mkdir(parents=True)
    python.write_text(f'#!/bin/sh\necho "$@" >> "{tmp_path}/started"\nexec "{sys.executable}" "$@"\n')
    python.chmod(0o755)
    printed = slidetrial("run", write_study(PROTOCOL, slides=slides))
    assert "robustness: 2 conditions on 2 slides" in printed
    assert "environment_second.json" in (tmp_path / "started").read_text()

    scores, estimates, findings = (
        pd.read_csv(tmp_path / "results" / f"{name}.csv") for name in ("scores", "estimates", "findings")
    )
    score = scores.set_index(["condition", "slide_id"])["score"]
    assert score["environment:second"].equals(score["baseline"][["ki67 first", "smear first"]])
    baseline, again = score["baseline"], slides[slides["rescan_of"] != ""]
    shift = baseline[again["slide_id"]].to_numpy() - baseline[again["rescan_of"]].to_numpy()
    found = estimates[estimates["stage"] == "reproducibility"].set_index(["group", "metric"])["estimate"]
    assert found["condition=scanner", "score_shift"] == pytest.approx(shift.mean()) and shift.all()
    within = baseline - baseline.groupby(baseline.index.str.split().str[0]).transform("mean")
    assert found["component=scanner", "replicate_sd"] == pytest.approx(np.sqrt((within**2).sum() / 4))
    status = findings.set_index(["check", "group"])["status"].to_dict()
    assert status["reproducibility", "condition=scanner"] == "inconclusive"
    assert status["robustness", "condition=fgsm"] == "not_assessed"
    page = (tmp_path / "results" / "report.html").read_text()
    assert "tiles at every level" in page and "whose result changed" in page
    assert not any(name in page for name in slides["slide_id"])
