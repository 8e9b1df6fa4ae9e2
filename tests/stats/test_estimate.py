import numpy as np
import pytest
from statsmodels.stats.multitest import multipletests

from slidetrial.stats import Estimate, holm, proportion, verdict


@pytest.mark.parametrize(
    ("bounds", "expected"),
    [
        ({"at_least": 0.8}, "pass"),
        ({"at_least": 0.85}, "inconclusive"),
        ({"at_least": 0.96}, "fail"),
        ({"at_most": 0.95}, "pass"),
        ({"at_most": 0.7}, "fail"),
        ({"at_least": 0.7, "at_most": 0.92}, "inconclusive"),
    ],
)
def test_the_whole_interval_decides(bounds, expected):
    assert verdict(Estimate(0.9, lower=0.8, upper=0.95), **bounds) == expected


@pytest.mark.parametrize("estimate", [Estimate(), Estimate(1.0), Estimate(1.0, lower=1.0, upper=1.0)])
def test_undefined_or_degenerate_never_passes(estimate):
    assert verdict(estimate, at_least=0.5) == "inconclusive"


def test_57_of_60_does_not_show_95_percent():
    assert verdict(proportion(np.arange(60) < 57), at_least=0.95) == "inconclusive"


@pytest.mark.parametrize("bounds", [{}, {"at_least": 2, "at_most": 1}, {"at_least": np.nan}])
def test_impossible_bounds_are_refused(bounds):
    with pytest.raises(ValueError, match=r"at.least"):
        verdict(Estimate(), **bounds)


def test_holm_matches_statsmodels_and_skips_missing_values():
    p = (np.random.default_rng(0).random(40) ** 4).round(3)
    adjusted = holm([np.nan, *p])
    assert np.isnan(adjusted[0])
    assert adjusted[1:] == pytest.approx(multipletests(p, method="holm")[1])
