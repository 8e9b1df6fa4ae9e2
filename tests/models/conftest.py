import importlib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tifffile

from slidetrial import layout
from slidetrial.files import file_name
from slidetrial.pipeline.imaging import ImagingPlan
from slidetrial.stages.jobs import JOBS
from slidetrial.study.load import load_study
from slidetrial.study.networks import Trained

BASELINE_ONLY = """
repeatability: off
reproducibility: off
robustness: off
"""


@pytest.fixture
def write_slide(tmp_path):
    """A tiled JPEG slide at 0.5 µm whose tissue lies off-centre, and differs along each axis and channel."""

    def write(name="a.tif", seed=0, tint=0):
        y, x = np.mgrid[:416, :608]
        tissue = np.stack([110 + x // 6 - tint, 40 + y // 4, 200 - (x + 2 * y) // 12], axis=2)
        tissue = tissue + np.random.default_rng(seed).integers(-25, 25, tissue.shape)
        inside = (x >= 96) & (x < 512) & (y >= 32) & (y < 320) & ((x < 352) | (y < 192))
        pixels = np.where(inside[..., None], tissue, 243).clip(0, 255).astype(np.uint8)
        options = {"resolution": (20_000, 20_000), "resolutionunit": "CENTIMETER", "metadata": None}
        tifffile.imwrite(tmp_path / name, pixels, tile=(240, 240), compression="jpeg", **options)
        return tmp_path / name

    return write


@pytest.fixture
def infer(write_study, write_slide, tmp_path, monkeypatch):
    """Run the imaging jobs in this process, as the rules would, and return the networks' scores."""
    monkeypatch.chdir(tmp_path)
    write_slide()

    def run(
        model, task="{type: binary, classes: [a, b]}", slides="slide_id,patient_id,label,path\ns,p,1,a.tif"
    ):
        study = load_study(
            write_study(f"task: {task}\nslides: s.csv\nmodels: {{m: {model}}}{BASELINE_ONLY}", s=slides)
        )

        def job(name, *arguments):
            module = importlib.import_module(f"slidetrial.stages.{JOBS[name].module}")
            getattr(module, JOBS[name].function)(study.only(JOBS[name].keys), *map(str, arguments))

        def emptied(folder):
            if folder.exists():
                folder.rename(tmp_path / f"old{len(list(tmp_path.iterdir()))}")
            return folder

        job("tables")
        job("inspect", 0, 1, "part.parquet")
        job("images", "part.parquet")
        job("leakage")
        job("reference")
        if isinstance(study.models["m"], Trained):
            job("train", "m", emptied(layout.TRAINED / file_name("m") / "model"))
        job("prepare", "m", emptied(layout.PREPARED / "m"))
        job("shards", emptied(layout.SHARDS))
        parts = [part for part in ImagingPlan.scored(layout.SHARDS) if part.parent.name == "main"]
        for part in parts:
            job(
                "score",
                layout.SHARDS / "orders/m/main.json",
                layout.SHARDS / f"slides/{part.stem}.json",
                part,
            )
        job("networks", layout.SHARDS, *parts)
        return (
            pd.read_parquet(Path(layout.NETWORK_SCORES))
            .query("condition == 'baseline'")
            .set_index("slide_id")
        )

    return run
