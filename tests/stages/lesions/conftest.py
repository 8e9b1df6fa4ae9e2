import importlib
import shutil
from pathlib import Path

import pytest

from slidetrial import layout
from slidetrial.models.scoring import Scorer
from slidetrial.pipeline.imaging import ImagingPlan
from slidetrial.stages.jobs import JOBS
from slidetrial.study.load import load_study


@pytest.fixture
def tiny(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    return importlib.import_module("tiny_slides")


@pytest.fixture
def job(tmp_path, monkeypatch):
    """Run a job of the study in the working directory."""
    monkeypatch.chdir(tmp_path)

    def run(name, *arguments):
        module = importlib.import_module(f"slidetrial.stages.{JOBS[name].module}")
        study = load_study(tmp_path / "study.yaml").only(JOBS[name].keys)
        getattr(module, JOBS[name].function)(study, *map(str, arguments))

    return run


@pytest.fixture
def look(job, write_study, answers):
    """Write a study, score its slides as the rules would, and run the jobs in `then`."""

    def run(protocol, *then, **tables):
        study = load_study(write_study(protocol, **tables))
        for folder in (layout.PREPARED, layout.SHARDS, layout.TRAINED):
            shutil.rmtree(folder, ignore_errors=True)
        job("tables")
        job("inspect", 0, 1, "part.parquet")
        job("images", "part.parquet")
        for name in ("leakage", "reference", "testsets"):
            job(name)
        for model, settings in study.models.items():
            if hasattr(settings, "train"):
                job("train", model, layout.TRAINED / model / "model")
            if model not in study.imported:
                job("prepare", model, layout.PREPARED / model)
            if hasattr(settings, "network") and settings.aggregate == "regions":
                job("regions", model, layout.region_classifier(model))
        if len(study.imported) < len(study.models):
            job("shards", layout.SHARDS)
            parts = [part for part in ImagingPlan.scored(layout.SHARDS) if part.parent.name == "main"]
            for part in parts:
                order = layout.SHARDS / "orders" / part.parts[-3] / "main.json"
                job("score", order, layout.SHARDS / "slides" / f"{part.stem}.json", part)
            job("networks", layout.SHARDS, *parts)
        for name in ("scores", *then):
            job(name)
        return answers

    return run


@pytest.fixture
def forbid_forward_passes(monkeypatch):
    return lambda: monkeypatch.setattr(Scorer, "raw", lambda *_: pytest.fail("a forward pass"))
