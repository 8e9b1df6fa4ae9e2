"""Simulated raters' outlines: the true ones, drawn tightly or loosely, a little astray, and not all seen."""

import json
from pathlib import Path

import pandas as pd
import shapely
from shapely import affinity

from slidetrial.files import write_text
from slidetrial.simulate.design import CLASSES, Design, Stream

LOOSENESS_PX = (-3, 4, 10)
UNSTEADINESS_PX = 4
OVERLOOKED_PX2 = 1500
"""A nest of this area is overlooked about one time in three."""


def write_rater_outlines(
    folder: Path, design: Design, ratings: pd.DataFrame, slides: pd.DataFrame
) -> pd.Series:
    """The file of each read, below `folder`: first reads of test slides, where a tumour was rightly seen."""
    raters = list(ratings["rater"].unique()[: design.outlining_raters])
    tumours = slides.loc[(slides["split"] == "test") & (slides["label"] == CLASSES[1]), "slide_id"]
    drawn = ratings["rater"].isin(raters) & ratings["slide_id"].isin(tumours) & (ratings["read"] == 1)
    reads = ratings[drawn & (ratings["label"] == CLASSES[1])]
    files = "outlines/" + reads["rater"] + "/" + reads["slide_id"] + ".geojson"
    for row, slide_id, rater in reads[["slide_id", "rater"]].itertuples():
        random = design.random(Stream.OUTLINES, row)
        nests = shapely.get_parts(shapely.from_geojson((folder / f"outlines/{slide_id}.geojson").read_text()))
        areas = shapely.area(nests)
        seen = (random.exponential(OVERLOOKED_PX2, len(nests)) < areas) | (areas == areas.max())
        looseness = LOOSENESS_PX[raters.index(rater) % len(LOOSENESS_PX)]
        shapes = [
            affinity.translate(
                nest.buffer(12, 3).buffer(looseness - 12, 3), *random.normal(0, UNSTEADINESS_PX, 2)
            )
            for nest in nests[seen]
        ]
        outline = shapely.set_precision(shapely.union_all(shapes).simplify(1.5), 0.5)
        write_text(
            folder / files[row], json.dumps([{"type": "Feature", "geometry": outline.__geo_interface__}])
        )
    return files.reindex(ratings.index)
