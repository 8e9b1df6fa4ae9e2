"""`slidetrial plan`: the patients that each claim needs, collected by quota or consecutively."""

import typer

from slidetrial.report.wording import count, in_sentence, number, percent
from slidetrial.stats.planning import Claim, enriched_size, errors_allowed, sequential_size

EXAMPLE = "--sensitivity 0.90 0.96 asks to show at least 90% for a model whose true value is 96%."
RAREST = 1e-6


def describe_plan(
    asked: dict[str, tuple[float, float] | None], power: float, prevalence: float | None, ratio: float
) -> str:
    """`asked` has the bound and the expected value for each metric that the user gave."""
    claims = {metric: values for metric, values in asked.items() if values}
    rules = {
        f"Give --sensitivity, --specificity or --auroc. For example, {EXAMPLE}": claims,
        "--power must lie between 0.5 and 0.99. Write 80% as 0.8.": 0.5 <= power <= 0.99,
        "--prevalence must lie between 0.000001 and 0.999999. Write 1% as 0.01.": (
            prevalence is None or RAREST <= prevalence <= 1 - RAREST
        ),
        "--ratio must lie between 0.001 and 1000.": 0.001 <= ratio <= 1000,
    }
    if broken := [rule for rule, holds in rules.items() if not holds]:
        raise typer.BadParameter(" ".join(broken))
    paragraphs, sizes = [], []
    for metric, values in claims.items():
        try:
            claim = Claim(metric, *values)
            consecutive = sequential_size(claim, power, prevalence) if prevalence else 0
            sizes.append((*enriched_size(claim, power, ratio), consecutive))
        except ValueError as error:
            raise typer.BadParameter(f"{error} For example, {EXAMPLE}", param_hint=f"--{metric}") from None
        heading = (
            f"To show that {in_sentence(metric)} is at least {number(claim.at_least, metric)}, "
            f"if it truly is {number(claim.expected, metric)}, with {percent(power)} power:"
        )
        paragraphs.append(_paragraph(heading, *sizes[-1], prevalence, claim))
    if len(sizes) > 1:
        positives, negatives, consecutive = map(max, zip(*sizes, strict=True))
        heading = "For every claim to have that power (the chance that all pass together is lower):"
        paragraphs.append(_paragraph(heading, positives, negatives, consecutive, prevalence))
    footer = "This is for the test split alone, with one case a patient and a result for every case."
    return "\n\n".join([*paragraphs, footer])


def _paragraph(
    heading: str,
    positives: int,
    negatives: int,
    consecutive: int,
    prevalence: float | None,
    claim: Claim | None = None,
) -> str:
    quotas = [
        count(n, f"{kind} patient") for n, kind in ((positives, "positive"), (negatives, "negative")) if n
    ]
    enriched = " and ".join(quotas)
    if claim and claim.metric != "auroc":
        enriched += (
            f"; it passes with up to {count(errors_allowed(claim.at_least, positives + negatives), 'error')}"
        )
    sequential = "give --prevalence to compare"
    if prevalence:
        sequential = (
            f"{count(consecutive, 'consecutive patient')} at a prevalence of {percent(prevalence)}, "
            f"about {consecutive * prevalence:,.0f} of them positive"
        )
    return f"{heading}\n  Enriched:   {enriched}\n  Sequential: {sequential}"
