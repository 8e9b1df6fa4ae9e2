"""From the survey's rows to FROC, sensitivity by size, Dice, and the comparison with raters."""

from dataclasses import replace
from itertools import pairwise
from math import nan

import numpy as np
import pandas as pd

from slidetrial.report import wording
from slidetrial.stages.results import About, Results
from slidetrial.stats import Estimate, Sample, mean, proportion, verdict
from slidetrial.stats.localisation import MISSED, Detections, dice, dice_difference, froc
from slidetrial.study.protocol import Study

BAND_POINTS = 41
AREAS = ["shared_mm2", "total_mm2"]


def _sample(study: Study, rows: pd.DataFrame) -> Sample:
    return Sample(rows["patient_id"], study.draws, study.seed)


def detections_of(slides: pd.DataFrame, lesions: pd.DataFrame, false_marks: pd.DataFrame) -> Detections:
    row_of = pd.Index(slides["slide_id"]).get_indexer
    lesions = lesions[lesions["counts"].astype(bool)]
    return Detections(
        len(slides),
        row_of(lesions["slide_id"]),
        lesions["score"].to_numpy(float),
        row_of(false_marks["slide_id"]),
        false_marks["score"].to_numpy(float),
    )


def finding_lesions(
    study: Study, about: About, tables: dict[str, pd.DataFrame], note: str, results: Results
) -> None:
    """`tables` are the survey's, for one model."""
    settings, slides, lesions = study.localisation, tables["slides"], tables["lesions"]
    detections, rates = detections_of(slides, lesions, tables["false_marks"]), settings.false_marks
    band = np.geomspace(min(rates) / 2, max(rates), BAND_POINTS)
    curve = froc(detections, _sample(study, slides), [*rates, *band])
    results.add(about, {"froc": curve.mean_at(range(len(rates)))}, note)
    for place, rate in enumerate(rates):
        results.add(about.within("false_marks", f"{rate:g}"), {"lesion_sensitivity": curve.mean_at([place])})
    along = [curve.mean_at([len(rates) + place]) for place in range(len(band))]
    limits = pd.DataFrame([(e.estimate, e.lower, e.upper) for e in along], columns=["y", "lower", "upper"])
    results.detail("froc", limits.assign(x=band), about)

    counted = lesions[lesions["counts"].astype(bool)].merge(slides[["slide_id", "patient_id"]])
    if counted.empty:
        return
    hit = (counted["score"] >= detections.threshold_at(settings.sizes_at)) & (counted["score"] > MISSED)
    sample = _sample(study, counted)
    edges = sorted({settings.smallest_um, *(e for e in settings.size_edges_um if e > settings.smallest_um)})
    for low, high in pairwise([*edges, np.inf]):
        within = counted["size_um"].between(low, high, inclusive="left").to_numpy()
        size = f"{low:g} to {high:g}" if high < np.inf else f"{low:g} or more"
        results.add(
            about.within("size_um", size),
            {"lesion_sensitivity": proportion(hit, sample.where(within))},
            f"at the test slides' own threshold for {settings.sizes_at:g} false marks a slide",
        )


def outlining(study: Study, about: About, slides: pd.DataFrame, note: str, results: Results) -> None:
    areas = np.column_stack([slides["shared_mm2"], slides["outlined_mm2"] + slides["model_mm2"]])
    sample, has_lesion = _sample(study, slides), (slides["outlined_mm2"] > 0).to_numpy()
    each = mean(2 * areas[:, 0] / np.where(has_lesion, areas[:, 1], 1), sample.where(has_lesion))
    results.add(about, {"dice": dice(areas, sample), "slide_dice": replace(each, p_value=nan)}, note)


def against_raters(study: Study, task: str, overlaps: pd.DataFrame, results: Results) -> None:
    """Each slide weighs as its mean pair, however many raters outlined it."""

    def pooled(about: About, rows: pd.DataFrame) -> pd.DataFrame:
        by_slide = rows.groupby(["slide_id", "patient_id"])[AREAS].mean().reset_index()
        results.add(about, {"dice": dice(by_slide[AREAS].to_numpy(), _sample(study, by_slide))})
        return by_slide

    among = overlaps[overlaps["model"] == ""]
    for (one, other), rows in among.groupby(["rater", "other"]):
        pooled(About(task, str(one)).within("against", other), rows)
    panel = pooled(About(task, "panel").within("against", "each other"), among) if len(among) else None
    for model, own in overlaps[overlaps["model"] != ""].groupby("model", sort=False):
        about = About(task, str(model))
        for rater, rows in own.groupby("rater"):
            pooled(about.within("against", rater), rows)
        if panel is None:
            remedy = "No test slide was outlined by two raters. Add their files to the ratings' `outlines`."
            results.find("outlines_vs_raters", about, "not_assessed", remedy)
            continue
        ours = pooled(about.within("against", "the raters"), own[own["slide_id"].isin(panel["slide_id"])])
        gap = dice_difference(ours[AREAS].to_numpy(), panel[AREAS].to_numpy(), _sample(study, panel))
        results.add(about, {"dice_gap": gap})
        results.find("outlines_vs_raters", about, *_standing(gap, study.localisation.rater_margin))


def _standing(gap: Estimate, margin: float) -> tuple[str, str]:
    return verdict(gap, at_least=-margin), (
        f"Its Dice with the raters, minus theirs with each other, is {wording.interval(gap)} on "
        f"{wording.count(gap.n, 'slide')}. The margin is −{margin:g}."
    )
