import pytest

from slidetrial.report import wording
from slidetrial.stats import Estimate


@pytest.mark.parametrize(
    ("value", "shown"),
    [(1, "100.0%"), (0.9996, "99.96%"), (0.0003, "0.03%"), (0, "0.0%"), (40 / 41, "97.6%")],
)
def test_rounding_never_makes_a_result_look_perfect(value, shown):
    assert wording.percent(value) == shown


def test_what_is_missing_is_said_and_never_shown_as_zero():
    assert wording.interval(Estimate()) == "undefined"
    assert wording.interval(Estimate(0.5), "kappa") == "0.500 (no interval)"
