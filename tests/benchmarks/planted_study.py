"""A study of small images, read by the planted networks."""

import shutil

import numpy as np
import pandas as pd
import planted
import yaml
from PIL import Image

CLASSES = ["sparse", "crowded"]


def write_study(folder, patients, networks, seed=0, **protocol):
    """One image a patient, half of them positive. `networks` maps names to further settings."""
    (folder / "images").mkdir(parents=True, exist_ok=True)
    shutil.copy(planted.__file__, folder / "planted_networks.py")
    rows = []
    for n in range(patients):
        generator = np.random.default_rng([seed, n])
        looks_positive = n % 2 != (generator.random() < planted.MISLABELLED)
        Image.fromarray(planted.image(looks_positive, generator)).save(folder / f"images/{n}.png")
        rows.append((f"slide{n}", f"patient{n}", f"images/{n}.png", planted.MPP, CLASSES[n % 2]))
    table = pd.DataFrame(rows, columns=["slide_id", "patient_id", "path", "mpp", "label"])
    table.to_csv(folder / "slides.csv", index=False)
    tiling = {"tile_px": planted.TILE_PX, "mpp": planted.MPP, "heat_maps": False}
    reading = {"output": "probabilities", "aggregate": "mean", "threshold": 0.5}
    models = {
        name: {"network": f"planted_networks.py:{name}"} | tiling | reading | own
        for name, own in networks.items()
    }
    study = {"task": {"type": "binary", "classes": CLASSES}, "slides": "slides.csv", "models": models}
    (folder / "study.yaml").write_text(yaml.safe_dump(study | protocol, sort_keys=False))
    return folder / "study.yaml"
