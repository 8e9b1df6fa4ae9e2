"""What to simulate: the size of the cohort, the vendor's true accuracy, and the faults to plant."""

from dataclasses import dataclass
from enum import IntEnum, auto

import numpy as np

CLASSES = ("benign", "bcc")
SITES = ("Site A", "Site B", "Site C")
EXTERNAL_SITE = SITES[2]
SCANNERS = ("Scanner 1", "Scanner 2")
WEAK_BODY_SITE = "ear"
BODY_SITES = {"face": 0.4, "trunk": 0.3, "limb": 0.2, WEAK_BODY_SITE: 0.1}
# Diagnoses with their shares, from the easiest to tell apart from the other class to the hardest.
SUBTYPES = {"nodular bcc": 0.5, "superficial bcc": 0.3, "infiltrative bcc": 0.2}
LOOKALIKES = {
    "normal skin": 0.25,
    "dermatitis": 0.2,
    "seborrhoeic keratosis": 0.2,
    "naevus": 0.2,
    "trichoepithelioma": 0.15,
}


class Stream(IntEnum):
    """Each part draws from a random stream of its own, so that one option never disturbs another part."""

    PATIENTS = auto()
    SLIDES = auto()
    RESCANS = auto()
    FAULTS = auto()
    METADATA = auto()
    RATERS = auto()
    VENDOR = auto()
    SKIN = auto()
    TUMOUR = auto()
    GLASS = auto()
    SCAN = auto()
    AIDED = auto()
    CHANGES = auto()
    OUTLINES = auto()


@dataclass(frozen=True)
class Design:
    """A cohort. The defaults plant no fault."""

    seed: int = 1
    patients: int = 200
    prevalence: float = 0.5
    slides_per_patient: float = 1.45
    """The mean number of glass slides: one, and a Poisson number more."""
    patient_correlation: float = 0.7
    """The correlation between the difficulties of one patient's slides."""
    train_share: float = 0.3
    tune_share: float = 0.15
    rescan_share: float = 0.125
    """This share of test slides is rescanned on the same scanner, and as many on the other."""
    raters: int = 5
    outlining_raters: int = 0
    """So many of them also outline the tumours that they see on test slides."""
    vendor_sensitivity: float = 0.9
    vendor_specificity: float = 0.9
    """The vendor's true accuracy at a threshold of 0.5."""

    leaked_patients: int = 0
    """Test patients who also have a slide in the train split."""
    vendor_leaked_patients: int = 0
    """Test patients who are on the vendor's training list."""
    identical_copies: int = 0
    """Test images that are also in the train split, byte for byte, under another slide and patient id."""
    altered_copies: int = 0
    """The same, but turned by a right angle and compressed again."""
    site_label_gap: float = 0.0
    """Site A's prevalence minus site B's: 0.4 makes them 70% and 30%."""
    vendor_reads_site: bool = False
    """The vendor's score follows the site and ignores the tissue."""
    weak_stratum_sensitivity: float | None = None
    """The vendor's sensitivity where `body_site` is `ear`, a tenth of the patients."""
    glass_tint: float = 0.0
    """The share of blue light that the bare glass of a tumour slide absorbs, as old mountant does."""
    normal_tissue_shift: float = 0.0
    """How much more eosin a tumour slide holds, in its normal tissue too: 0.2 is a fifth more."""
    irrelevant_columns: int = 0
    """Metadata columns of mixed kinds that bear on nothing."""

    reliance: float | None = None
    """Makes the ratings a reader study. An aided rater gives the vendor's model this share of their mind."""
    months: int = 12
    stable_months: int = 12
    """The changes below start after these."""
    score_shift_sd: float = 0.0
    """A sudden shift of the scores' logits, in their standard deviations."""
    score_drift_sd: float = 0.0
    """A slow drift: the same, for each month that passes."""
    score_noise_sd: float = 0.0
    score_stretch: float = 1.0
    """A factor on the logits. Above 1 the model is overconfident, and ranks and calls as before."""
    new_scanner_share: float = 0.0

    def __post_init__(self) -> None:
        accuracies = (self.vendor_sensitivity, self.vendor_specificity, self.weak_stratum_sensitivity)
        counts = (
            self.seed,
            self.raters,
            self.leaked_patients,
            self.vendor_leaked_patients,
            self.identical_copies,
            self.altered_copies,
            self.irrelevant_columns,
        )
        rules = {
            "patients and slides_per_patient must be at least 1": (
                min(self.patients, self.slides_per_patient) >= 1
            ),
            "the seed and all counts must be at least 0": min(counts) >= 0,
            "prevalence ± site_label_gap / 2 must lie in 0..1": (
                abs(self.site_label_gap) / 2 <= min(self.prevalence, 1 - self.prevalence)
            ),
            "patient_correlation must lie in 0..1": 0 <= self.patient_correlation <= 1,
            "train_share and tune_share must be at least 0 and leave room for a test split": (
                min(self.train_share, self.tune_share) >= 0 and self.train_share + self.tune_share < 1
            ),
            "reliance and new_scanner_share must lie in 0..1": all(
                0 <= share <= 1 for share in (self.reliance or 0, self.new_scanner_share)
            ),
            "months and stable_months must be at least 1": min(self.months, self.stable_months) >= 1,
            "rescan_share must lie in 0..0.5": 0 <= self.rescan_share <= 0.5,
            "sensitivities and specificities must lie strictly between 0 and 1": all(
                0 < accuracy < 1 for accuracy in accuracies if accuracy is not None
            ),
        }
        if broken := [rule for rule, holds in rules.items() if not holds]:
            raise ValueError("; ".join(broken))

    def random(self, stream: Stream, item: int = 0) -> np.random.Generator:
        return np.random.default_rng([self.seed, stream, item])


DEMO = Design(outlining_raters=3, leaked_patients=1, altered_copies=1, glass_tint=0.02)
