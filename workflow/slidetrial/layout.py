"""Where results go. Rules and jobs both take their paths from here."""

from pathlib import Path

from slidetrial.files import file_name

RESULTS = Path("results")
LOGS = RESULTS / "logs"

REPORT = RESULTS / "report.html"
ESTIMATES = RESULTS / "estimates.csv"
FINDINGS = RESULTS / "findings.csv"
SCORES_CSV = RESULTS / "scores.csv"
PROVENANCE = RESULTS / "provenance.json"
CODES = RESULTS / "report" / "study_codes.csv"

STORE = RESULTS / ".store"
INSPECTED = RESULTS / "ingest" / "parts"
OVERLAYS = RESULTS / "ingest" / "overlays"
TRAINED = RESULTS / "train"
PREPARED = RESULTS / "infer" / "models"
SHARDS = RESULTS / "infer" / "shards"
SCORED = RESULTS / "infer" / "parts"
HEAT_MAPS = RESULTS / "infer" / "heat_maps"
GALLERIES = RESULTS / "robustness" / "tiles"
GALLERY_SHEET = "perturbations.jpg"
GALLERY = RESULTS / "localisation" / "gallery"


def table(stage: str, name: str) -> Path:
    return RESULTS / stage / f"{name}.parquet"


def overlay(slide_id: str) -> Path:
    return OVERLAYS / f"{file_name(slide_id)}.jpg"


def region_classifier(model: str) -> Path:
    """That of a user's network. A trained model keeps its own in its folder."""
    return TRAINED / model / "regions.json"


def stage_outputs(stage: str, *details: str, prefix: str = "") -> list[Path]:
    """A stage's estimates and findings, and its detail tables."""
    return [table(stage, name) for name in (f"{prefix}estimates", f"{prefix}findings", *details)]


SLIDES = table("ingest", "slides")
LABELS = table("ingest", "labels")
RATINGS = table("ingest", "ratings")
PREDICTIONS = table("ingest", "predictions")
TRAINED_ON = table("ingest", "trained_on")
IMAGES = table("ingest", "images")
LEAKS = table("audit", "leaks")
SLIDE_LABELS = table("agreement", "slide_labels")
REFERENCE = table("agreement", "reference")
MEMBERS = table("testsets", "members")
NETWORK_SCORES = table("infer", "networks")
SCORES = table("infer", "scores")
DECISIONS = table("infer", "decisions")
THRESHOLDS = table("infer", "thresholds")
