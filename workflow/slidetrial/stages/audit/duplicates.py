"""The same image under two names: the same file, or the same picture saved again, turned or mirrored."""

import numpy as np
import pandas as pd

from slidetrial.report import wording
from slidetrial.stages.audit.sides import across_folds, after_earlier_split, counted
from slidetrial.stages.results import About, Results

CHECK = "duplicate_images"
EARLIER_SPLIT = "image also in an earlier split"
TWO_FOLDS = "image in two folds"


def assess(
    slides: pd.DataFrame, folds: pd.DataFrame, images: pd.DataFrame | None, results: Results
) -> pd.Series:
    """Returns each slide's reason for being left out, if it has one."""
    reasons = pd.Series(index=slides.index, dtype="str")
    if images is None:
        results.find(CHECK, About(), "not_assessed", "Add a `path` column to the slides table.")
        return reasons
    # Files that give no result are not compared: two empty ones are no leak, and must stay in the worst case.
    readable = images[images["status"] == "ok"].set_index("slide_id").reindex(slides["slide_id"])
    readable = readable.set_axis(slides.index)
    glass = slides["rescan_of"].fillna(slides["slide_id"])
    group, by_picture = _groups(readable, glass)
    copied = glass.groupby(group).transform("nunique") > 1
    reasons = reasons.mask(copied & across_folds(folds, group), TWO_FOLDS)
    reasons = reasons.mask(copied & after_earlier_split(slides, group), EARLIER_SPLIT)
    identical = glass.groupby(readable["fingerprint"]).transform("nunique") > 1
    copies = slides.loc[copied, ["slide_id", "patient_id", "split", "rescan_of"]].assign(
        copy_set=pd.factorize(group[copied])[0] + 1,
        match=np.where(identical[copied], "identical file", "same picture"),
        left_out=reasons[copied].notna(),
    )
    results.detail("copies", copies.sort_values("copy_set", kind="stable"))
    results.find(CHECK, About(), *_judge(slides, group, copied, reasons.notna(), by_picture))
    return reasons


def _groups(images: pd.DataFrame, glass: pd.Series) -> tuple[pd.Series, pd.Series]:
    """A number shared by all scans of one image or one glass, and whether each picture could be compared."""
    # Imported here so that a study of tables alone does not wait for scipy.
    from slidetrial.stats.screens.copies import SIDE_PX, linked, same_pictures

    given = images["miniature"].dropna()
    picture = np.full(len(images), -1)
    picture[given.index] = same_pictures(
        np.frombuffer(b"".join(given), np.uint8).reshape(-1, SIDE_PX, SIDE_PX)
    )
    group = linked(picture, pd.factorize(images["fingerprint"])[0], pd.factorize(glass)[0])
    return pd.Series(group, images.index), pd.Series(picture >= 0, images.index)


def _judge(
    slides: pd.DataFrame, group: pd.Series, copied: pd.Series, leaked: pd.Series, compared: pd.Series
) -> tuple[str, str]:
    kept = (slides["split"] == "test") & slides["rescan_of"].isna() & ~leaked
    repeated = kept & (kept.groupby(group).transform("sum") > 1)
    faults = []
    if leaked.any():
        faults.append(
            f"Left out of every estimate, since the same image is in an earlier split or another fold: "
            f"{counted(slides, leaked)}."
        )
    if repeated.any():
        faults.append(
            f"{counted(slides, repeated)} show only {wording.count(group[repeated].nunique(), 'image')}, "
            "and count more than once. Remove the copies, or name the first scan in `rescan_of`."
        )
    listed = "Copies are listed in audit/copies.csv."
    if faults:
        return "fail", " ".join([*faults, listed])
    if compared.sum() < 2:
        return "not_assessed", "Fewer than two images have enough detail to compare."
    summary = f"Among {compared.sum():,} images, no test image is a copy of another."
    if copied.any():
        summary += f" {copied.sum():,} train or tune images are copies within their own split. {listed}"
    if not compared.all():
        summary += (
            f" Not compared: {wording.count((~compared).sum(), 'slide')} without a readable, detailed image."
        )
    unseen_splits = sorted(set(slides["split"]) - set(slides.loc[compared, "split"]))
    if unseen_splits:
        return "inconclusive", f"{summary} That is all of {wording.listing(unseen_splits)}."
    return "pass", summary
