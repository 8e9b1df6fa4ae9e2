"""Teach the region classifier, from a network's heat maps of the train split and their outlines."""

from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

import cv2
import numpy as np
import pandas as pd

from slidetrial import layout
from slidetrial.errors import InputError, Problem
from slidetrial.files import file_name, write_text
from slidetrial.models.acceleration import load_fastest
from slidetrial.models.card import Card
from slidetrial.models.region_classifier import (
    RegionClassifier,
    candidates,
    describe,
    fit_classifier,
    read_classifier,
)
from slidetrial.models.scoring import Scorer
from slidetrial.models.store import Store
from slidetrial.slides.defects import SlideDefect
from slidetrial.slides.lesions import lesions_in
from slidetrial.stages.imaging.annotated import is_known, outlined
from slidetrial.stages.imaging.heat import frame_of, stitched
from slidetrial.stages.imaging.preparation import card_of, identity, model_named, usable_scans
from slidetrial.stages.imaging.progress import counted
from slidetrial.stages.imaging.scans import Archive, scans_in
from slidetrial.stages.imaging.scoring import TileScores
from slidetrial.stages.imaging.stored import baseline_entry
from slidetrial.study.protocol import Study

MARGIN_UM = 37.5
"""A region is a lesion if its mark is this near an outline."""
FEWEST_REGIONS = 3


def run(study: Study, name: str, output: str) -> None:
    """For a user's network. A model folder that has a classifier keeps it."""
    cv2.setNumThreads(1)
    model, settings = model_named(study, name)
    card, archive = card_of(study, model, settings), Archive(study, Store(layout.STORE))
    if card.pooling.classifier:
        classifier = read_classifier(card.pooling.classifier)
    else:
        scorer = Scorer(card, load_fastest(card, layout.PREPARED / name))
        classifier = teach(TileScores(archive, scorer, identity(card, card.weights)), model)
    write_text(Path(output), classifier.model_dump_json(indent=1))


def classifier_of(model: str, card: Card) -> RegionClassifier | None:
    if card.pooling.rule != "regions":
        return None
    return read_classifier(card.pooling.classifier or layout.region_classifier(file_name(model)))


def train_slides(study: Study, model: str) -> pd.DataFrame:
    """The usable first scans of the train split with a label, in the order of their content."""
    labels = pd.read_parquet(layout.SLIDE_LABELS, filters=[("task", "=", study.task_of(model))])
    table = usable_scans().query("split == 'train' and rescan_of.isna()").merge(labels)
    return table.sort_values(["fingerprint", "value"])


def teach(tiles: TileScores, model: str, without: Collection[str] = ()) -> RegionClassifier:
    """On the train slides but those in `without`. The tune split is left for the threshold."""
    archive, study = tiles.archive, tiles.archive.study
    task, table = study.tasks[study.task_of(model)], train_slides(study, model)
    table = table[~table["slide_id"].isin(without)]
    features, is_lesion = [], list[bool]()
    rows = list(zip(scans_in(table), table["value"], table["outlines"].fillna(""), strict=True))
    for scan, value, outlines in counted(rows, "Describing regions"):
        with suppress(SlideDefect), archive.open(scan) as slide:
            if is_known(value, area := outlined(study, task, outlines, slide)):
                regions = candidates(stitched(baseline_entry(tiles, scan), frame_of(slide, tiles.card)))
                features.append(describe(regions))
                is_lesion += list(
                    ~lesions_in(area, slide.mpp, MARGIN_UM).match(regions.marks, regions.peaks)[1]
                )
    true, false = sum(is_lesion), len(is_lesion) - sum(is_lesion)
    if min(true, false) < FEWEST_REGIONS:
        fault = (
            f"Model '{model}' marks {true} outlined lesions and {false} other regions on the train split. "
            f"`aggregate: regions` needs {FEWEST_REGIONS} of each to learn from."
        )
        remedy = "Add train slides with `outlines` and negative ones, or choose another `aggregate`."
        raise InputError(Problem(str(study.path), fault, remedy))
    return fit_classifier(np.concatenate(features), np.array(is_lesion))
