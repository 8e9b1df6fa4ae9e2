"""The worst errors, to be looked at."""

import io
from typing import Any

import pandas as pd
from PIL import Image

from slidetrial.report import wording
from slidetrial.report.blocks import Block, Gallery, Heading, Picture, Section
from slidetrial.report.outputs import Outputs

MOST_OF_A_KIND = 6
MOST_IN_ALL = 48
HEIGHT_PX = 260
KINDS = {"missed": "Missed", "false": "Falsely called"}
HOW_TO_READ = (
    "The worst come first: those of which the model was surest. Outlines are green on the slide, and red on "
    "the heat map, which runs from grey (none) to yellow (1). Ask whether the errors share a look, and "
    "whether the reference is right."
)


def section(outputs: Outputs) -> Section:
    errors, blocks, told = outputs.seen("localisation", "errors"), list[Block](), []
    if errors.empty:
        return Section("gallery", "Error gallery", "")
    most = int(max(1, min(MOST_OF_A_KIND, MOST_IN_ALL / len(errors.groupby(["task", "model", "kind"])))))
    for (task, model), rows in errors.groupby(["task", "model"], sort=False):
        unit, counts = outputs.study.tasks[str(task)].unit, rows.groupby("kind")["unit"].nunique()
        blocks.append(Heading(f"{task}: {model}" if len(outputs.study.tasks) > 1 else str(model)))
        missed, false = (counts.get(kind, 0) for kind in KINDS)
        told.append(f"{model} missed {wording.count(missed, unit)} and falsely called {false:,}.")
        for kind, words in KINDS.items():
            if len(own := rows[rows["kind"] == kind]):
                shown = own.sort_values("rank", kind="stable").head(most)
                pictures = list(map(_picture, shown.itertuples(), outputs.shown(shown["slide_id"])))
                blocks.append(
                    Gallery(pictures, f"{words}: {wording.count(len(own), 'slide')}, {len(shown)} shown.")
                )
    result = f"{' '.join(told[:4])} Every picture is in the gallery of the localisation results."
    return Section("gallery", "Error gallery", result, blocks, HOW_TO_READ)


def _picture(row: Any, code: str) -> Picture:
    with Image.open(row.picture) as image:
        image.thumbnail((4 * HEIGHT_PX, HEIGHT_PX))
        image.save(jpeg := io.BytesIO(), "jpeg", quality=75)
    score = "" if pd.isna(row.score) else f" at {wording.number(row.score)}"
    return Picture(jpeg.getvalue(), f"{code}: {row.reference}, called {row.call}{score}")
