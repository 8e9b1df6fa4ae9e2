"""False marks a slide with and without the region classifier, on the demo's test split.

slidetrial demo results/demo && python tests/benchmarks/region_classifier.py results/demo
"""

import os
import sys
from dataclasses import replace

import numpy as np

from slidetrial import layout
from slidetrial.models.store import Store
from slidetrial.stages.imaging.annotated import labelled_slides
from slidetrial.stages.imaging.scans import Archive
from slidetrial.stages.imaging.stored import Scored
from slidetrial.stages.localisation.measures import detections_of
from slidetrial.stages.localisation.survey import survey
from slidetrial.study.load import load_study
from slidetrial.study.protocol import ONLY_TASK

SENSITIVITIES = (0.8, 0.9, 0.95, 1)


def main(folder):
    os.chdir(folder)
    archive = Archive(load_study("study.yaml"), Store(layout.STORE))
    whole = Scored.load(archive, "baseline")
    models = {
        "Peak heat": replace(whole, order=whole.order.model_copy(update={"regions": None})),
        "Classifier": whole,
    }
    slides = labelled_slides(archive.study, ONLY_TASK).query("analysed and split == 'test'")
    found = survey(archive, ONLY_TASK, slides, models)
    print("| Lesions found |", " | ".join(f"{s:.0%}" for s in SENSITIVITIES), "|")
    for model in models:
        tables = (
            found.table(name).query(f"model == '{model}'") for name in ("slides", "lesions", "false_marks")
        )
        detections = detections_of(*tables)
        points = detections.points()
        rates = [points.loc[points["sensitivity"] >= s, "false_marks"].min() for s in SENSITIVITIES]
        print(f"| {model} |", " | ".join("not reached" if np.isnan(r) else f"{r:.2f}" for r in rates), "|")
    print(f"{detections.slides} slides, {len(detections.lesion_score)} lesions")


if __name__ == "__main__":
    main(sys.argv[1])
