"""Whether the study has the patients to show its own criteria."""

import numpy as np

from slidetrial.report import wording
from slidetrial.stats import Estimate, Sample
from slidetrial.stats.planning import PLANNED, shortfall
from slidetrial.study.analysis_settings import Criterion


def judge_size(
    criterion: Criterion, truth: np.ndarray, sample: Sample, observed: Estimate, status: str
) -> tuple[str, str] | None:
    """A status and its reason, for the criteria that `slidetrial plan` can size."""
    if criterion.metric not in PLANNED or criterion.at_least is None:
        return None
    positives, negatives = (sample.patients_among(truth[sample.rows] == answer) for answer in (1, 0))
    has = f"it has {positives:,} positive and {negatives:,} negative patients"
    lack = shortfall(criterion.metric, criterion.at_least, positives, negatives, observed.estimate)
    if status == "pass" or (status == "fail" and not (lack and lack.hopeless)):
        return "pass", f"the study was large enough to decide; {has}."
    if lack is None:
        return "inconclusive", f"a better model could have shown this with these patients; {has}."
    needed = [
        f"{n:,} {kind}" for n, kind in ((lack.positives, "positive"), (lack.negatives, "negative")) if n
    ]
    need = f"{wording.listing(needed)} patients"
    if lack.expected < 1:
        need += f" for 80% power, if the true value is {wording.number(lack.expected, criterion.metric)}"
    if lack.hopeless:
        return "fail", f"the study is too small to show this even without an error; {has}, and needs {need}."
    return "inconclusive", f"the study may be too small; {has}, and would need {need}."
