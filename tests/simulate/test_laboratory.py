import numpy as np
import pytest
from scipy.special import logit

from slidetrial.simulate.cohort import make_cohort
from slidetrial.simulate.design import Design


def scores(**design):
    cohort = make_cohort(Design(patients=2000, raters=0, months=18, stable_months=6, **design))
    return (
        cohort.slides.merge(cohort.vendor.query("run == 1")).set_index("date")["score"].clip(1e-6, 1 - 1e-6)
    )


def test_a_shift_and_a_drift_start_after_the_stable_months_and_have_their_size():
    plain = logit(scores())
    shift, drift = (
        (logit(scores(**change)) - plain) / plain.std()
        for change in ({"score_shift_sd": 0.5}, {"score_drift_sd": 0.1})
    )
    assert plain.index.max().startswith(("2026-06", "2026-07"))
    assert not shift[shift.index < "2025-07"].any() and not drift[drift.index < "2025-07"].any()
    assert shift[shift.index >= "2025-07"].median() == pytest.approx(0.5, abs=0.01)
    assert drift[drift.index.str.startswith("2026-01")].median() == pytest.approx(0.65, abs=0.03)


def test_raters_who_rely_wholly_on_the_model_make_its_calls():
    cohort = make_cohort(Design(reliance=1.0))
    reads = cohort.ratings.merge(cohort.vendor.query("run == 1"), on="slide_id", suffixes=("", "_model"))
    follows = ((reads["label"] == "bcc") == (reads["score_model"] > 0.5)).groupby(reads["arm"]).mean()
    assert follows["aided"] == 1 and follows["unaided"] < 0.9
    assert np.isfinite(reads["seconds"]).all()
