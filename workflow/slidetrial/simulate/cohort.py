"""The tables of a simulated study, in memory. No image library is needed."""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
import pandas as pd

from slidetrial.simulate.design import (
    BODY_SITES,
    CLASSES,
    EXTERNAL_SITE,
    LOOKALIKES,
    SCANNERS,
    SITES,
    SUBTYPES,
    Design,
    Stream,
)
from slidetrial.simulate.laboratory import changed_scanners, days_in
from slidetrial.simulate.metadata import dates, irrelevant_columns, named, numbered
from slidetrial.simulate.reader_study import aided_reads
from slidetrial.simulate.readers import rater_reads, vendor_scores, vendor_training

# A patient's further slides come from a separate lesion, with a label of its own, this often.
SEPARATE_LESION = 0.15
SLIDE_COLUMNS = ["slide_id", "patient_id", "split", "site", "scanner", "date", "rescan_of"]
CLINICAL_COLUMNS = ["sex", "age", "body_site", "diagnosis", "label"]
TRUTH_COLUMNS = ["slide_id", "label", "diagnosis", "lookalike", "difficulty", "glass", "scan", "fault"]


@dataclass(frozen=True)
class Cohort:
    """The user's tables, and `truth`, which has the rows of `slides` in the same order.

    Every cell of `slides` is text or missing, as in a file.
    """

    slides: pd.DataFrame
    ratings: pd.DataFrame
    vendor: pd.DataFrame
    vendor_training: pd.DataFrame
    truth: pd.DataFrame


def make_cohort(design: Design) -> Cohort:
    glass = _glass_slides(design, _patients(design))
    scans = pd.concat([glass, _rescans(design, glass)], ignore_index=True)
    scans["scan"] = scans.index
    scans = pd.concat([scans, _planted_leaks(design, scans)], ignore_index=True)
    scans["slide_id"] = numbered("BX", np.arange(len(scans)))
    scans["patient_id"] = numbered("PT", scans["patient"].to_numpy())
    scans["rescan_of"] = named(scans["slide_id"], scans["glass"].to_numpy()).where(scans["rescan"])
    scans["date"] = dates(scans["day"].to_numpy())
    extra = irrelevant_columns(design, scans["patient"].to_numpy(), scans["glass"].to_numpy())
    vendor, first = vendor_scores(design, scans), scans[~scans["rescan"]]
    scans["scanner"] = changed_scanners(design, scans)
    return Cohort(
        slides=pd.concat([scans[SLIDE_COLUMNS + CLINICAL_COLUMNS], extra], axis=1),
        ratings=rater_reads(design, first) if design.reliance is None else aided_reads(design, first, vendor),
        vendor=vendor,
        vendor_training=vendor_training(design, scans),
        truth=scans[TRUTH_COLUMNS],
    )


def _patients(design: Design) -> pd.DataFrame:
    rng, count = design.random(Stream.PATIENTS), design.patients
    edges = np.round(np.cumsum([design.train_share, design.tune_share]) * count)
    split = rng.permutation(np.searchsorted(edges, np.arange(count), side="right"))
    site = np.where(split == 2, rng.integers(3, size=count), rng.integers(2, size=count))
    prevalence = design.prevalence + design.site_label_gap * np.array([0.5, -0.5, 0.0])[site]
    # Evenly spread draws within each split, so that even a small split holds both classes.
    order = pd.Series(rng.random(count)).groupby(split)
    draw = ((order.rank() - 0.5) / order.transform("size")).to_numpy()
    return pd.DataFrame(
        {
            "patient": np.arange(count),
            "split": named(["train", "tune", "test"], split),
            "site": named(SITES, site),
            "scanner": named(SCANNERS, rng.random(count) < np.array([0.3, 0.7, 0.5])[site]),
            "day": rng.integers(days_in(design.months), size=count),
            "sex": named(["female", "male"], rng.integers(2, size=count)),
            "age": pd.Series(rng.normal(66, 12, count).clip(18, 98).astype(int)).astype("str"),
            "body_site": named(BODY_SITES, rng.choice(len(BODY_SITES), count, p=list(BODY_SITES.values()))),
            "prevalence": prevalence,
            "positive": draw < prevalence,
            "difficulty": rng.standard_normal(count),
        }
    )


def _glass_slides(design: Design, patients: pd.DataFrame) -> pd.DataFrame:
    """A row per piece of glass. Difficulty is standard normal and independent of the label."""
    rng = design.random(Stream.SLIDES)
    counts = 1 + rng.poisson(design.slides_per_patient - 1, len(patients))
    glass = patients.take(np.repeat(patients.index, counts)).reset_index(drop=True)
    count, shared = len(glass), design.patient_correlation
    separate = glass["patient"].duplicated() & (rng.random(count) < SEPARATE_LESION)
    positive = glass["positive"].mask(separate, rng.random(count) < glass["prevalence"])
    difficulty = shared**0.5 * glass["difficulty"] + (1 - shared) ** 0.5 * rng.standard_normal(count)
    # Tumour slides have a look-alike too: otherwise tissue outside the tumour would give the label away.
    lookalike, subtype = (
        _diagnoses(shares, 0.8 * difficulty + 0.6 * rng.standard_normal(count))
        for shares in (LOOKALIKES, SUBTYPES)
    )
    return glass.assign(
        positive=positive,
        difficulty=difficulty.round(4),
        label=named(CLASSES, positive.to_numpy()),
        lookalike=lookalike,
        diagnosis=subtype.where(positive, lookalike),
        glass=glass.index,
        rescan=False,
        fault=pd.Series(index=glass.index, dtype="str"),
    )


def _diagnoses(shares: dict[str, float], hardness: pd.Series) -> pd.Series:
    cuts = [NormalDist().inv_cdf(share) for share in np.cumsum(list(shares.values()))[:-1]]
    return named(shares, np.searchsorted(cuts, hardness))


def _rescans(design: Design, glass: pd.DataFrame) -> pd.DataFrame:
    rng, test = design.random(Stream.RESCANS), glass[glass["split"] == "test"]
    each = int(design.rescan_share * len(test))
    again = test.sample(2 * each, random_state=rng).reset_index(drop=True)
    second_scanner = (again["scanner"] == SCANNERS[1]).to_numpy() ^ (again.index >= each)
    return again.assign(
        rescan=True,
        scanner=named(SCANNERS, second_scanner),
        day=again["day"] + rng.integers(1, 15, len(again)),
    )


def _planted_leaks(design: Design, scans: pd.DataFrame) -> pd.DataFrame:
    """Train slides made from test slides of different patients. The external site stays external."""
    counts = {
        "leaked_patient": design.leaked_patients,
        "identical_copy": design.identical_copies,
        "altered_copy": design.altered_copies,
    }
    fault = named(counts, np.repeat(np.arange(len(counts)), list(counts.values())))
    sources = scans[(scans["split"] == "test") & (scans["site"] != EXTERNAL_SITE)].drop_duplicates("patient")
    if len(fault) > len(sources):
        raise ValueError(f"{len(fault)} leaks need more than {len(sources)} internal test patients")
    leaks = sources.sample(len(fault), random_state=design.random(Stream.FAULTS)).reset_index(drop=True)
    recut, new_row = fault == "leaked_patient", len(scans) + leaks.index
    return leaks.assign(
        split="train",
        fault=fault,
        patient=np.where(recut, leaks["patient"], design.patients + leaks.index),
        glass=np.where(recut, new_row, leaks["glass"]),
        scan=np.where(recut, new_row, leaks["scan"]),
    )
