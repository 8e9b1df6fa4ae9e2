import numpy as np
import pytest
from scipy import stats
from typer.testing import CliRunner

from slidetrial.cli import app
from slidetrial.stats import Binary, Sample, evaluate, proportion, verdict
from slidetrial.stats.planning import Claim, enriched_size, errors_allowed, sequential_size, shortfall


def exact_power(claim, patients):
    """From scipy's own intervals, over every number of errors."""
    power = 0.0
    for errors in range(patients + 1):
        method = "exact" if min(errors, patients - errors) < 5 else "wilson"
        if stats.binomtest(patients - errors, patients).proportion_ci(method=method).low < claim.at_least:
            return power
        power += stats.binom.pmf(errors, patients, 1 - claim.expected)
    return power


@pytest.mark.parametrize(
    ("at_least", "expected", "power"), [(0.9, 0.97, 0.8), (0.6, 0.85, 0.9), (0.95, 1, 0.8)]
)
def test_a_proportion_has_its_power_from_the_planned_size_on_and_not_before(at_least, expected, power):
    claim = Claim("sensitivity", at_least, expected)
    size, negatives = enriched_size(claim, power)
    assert negatives == 0
    assert exact_power(claim, size - 1) < power <= min(exact_power(claim, n) for n in range(size, size + 25))
    assert enriched_size(Claim("specificity", at_least, expected), power) == (0, size)


@pytest.mark.parametrize("patients", [30, 60, 72, 150, 311])
def test_the_errors_allowed_are_those_with_which_a_criterion_passes(patients):
    allowed = errors_allowed(0.9, patients)
    for errors in range(max(allowed, 0), allowed + 2):
        assert (verdict(proportion(np.arange(patients) >= errors), at_least=0.9) == "pass") == (
            errors <= allowed
        )


def test_a_consecutive_series_allows_for_its_number_of_positives():
    claim = Claim("sensitivity", 0.6, 0.9)
    size, counts = sequential_size(claim, 0.8, 0.02), np.arange(1, 60)
    powers = [exact_power(claim, count) for count in counts]
    assert (
        stats.binom.pmf(counts, size - 1, 0.02) @ powers < 0.8 <= stats.binom.pmf(counts, size, 0.02) @ powers
    )
    assert sequential_size(Claim("specificity", 0.6, 0.9), 0.8, 0.98) == size


@pytest.mark.parametrize("consecutive", [False, True])
def test_an_auroc_plan_delivers_its_power(consecutive):
    claim, rng = Claim("auroc", 0.75, 0.88), np.random.default_rng(5)
    positives, negatives = enriched_size(claim, 0.8, negatives_per_positive=2)
    assert negatives == 2 * positives
    total = sequential_size(claim, 0.8, 0.2) if consecutive else positives + negatives
    sample, passed = Sample(np.arange(total)), 0
    for _ in range(800):
        truth = rng.random(total) < 0.2 if consecutive else np.arange(total) < positives
        score = np.exp(rng.normal(truth * 2**0.5 * stats.norm.ppf(0.88)))
        passed += verdict(evaluate(Binary(truth, score), sample, ["auroc"])["auroc"], at_least=0.75) == "pass"
    assert 0.77 < passed / 800 < 0.89


def test_sixty_positives_cannot_show_95_percent():
    lacking = shortfall("sensitivity", 0.95, 60, 1000)
    assert (lacking.hopeless, lacking.positives, lacking.negatives) == (
        True,
        np.ceil(np.log(0.025) / np.log(0.95)),
        0,
    )
    assert shortfall("sensitivity", 0.95, 72, 0) is None
    assert shortfall("specificity", 0.95, 60, 1000) is None
    assert shortfall("sensitivity", 0.95, 72, 0, expected=0.9) is None
    assert not shortfall("sensitivity", 0.95, 72, 0, expected=0.98).hopeless
    assert shortfall("auroc", 0.95, 10, 200).hopeless
    assert shortfall("auroc", 0.95, 0, 200, expected=float("nan")).hopeless
    assert shortfall("auroc", 0.95, 200, 200) is None


def test_the_command_compares_the_two_designs():
    result = CliRunner().invoke(app, ["plan", "--sensitivity", "0.95", "1", "--prevalence", "0.01"])
    series = next(n for n in range(7000, 9000) if stats.binom.sf(71, n, 0.01) >= 0.8)
    assert "72 positive patients" in result.output
    assert f"{series:,} consecutive patients" in result.output


@pytest.mark.parametrize(
    ("words", "told"),
    [
        ("", "Give --sensitivity"),
        ("--sensitivity 90 95", "between 0 and 1"),
        ("--specificity 0.9 0.8", "must be above the bound"),
        ("--sensitivity 0.9 nan", "must be above the bound"),
        ("--auroc 0.8 0.9 --power 80", "Write 80% as 0.8"),
        ("--auroc 0.8 0.9 --prevalence 0", "Write 1% as 0.01"),
        ("--sensitivity 0.9 0.90001", "more than 1,000,000 patients"),
        ("--auroc 0.9 0.90001", "more than 1,000,000 patients"),
    ],
)
def test_the_command_refuses_what_it_cannot_plan(words, told):
    result = CliRunner().invoke(app, ["plan", *words.split()])
    assert result.exit_code == 2
    assert told in result.output
