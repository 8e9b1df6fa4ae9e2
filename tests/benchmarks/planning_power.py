"""Whether the sizes from `slidetrial plan` deliver their power: simulate studies and judge each one.

python tests/benchmarks/planning_power.py
"""

import argparse
import time

import numpy as np
from scipy.special import ndtri

from slidetrial.stats import Binary, Sample, evaluate, verdict
from slidetrial.stats.planning import Claim, enriched_size, sequential_size

PLANS = (
    (Claim("sensitivity", 0.90, 0.96), 0.8, 0.05),
    (Claim("sensitivity", 0.95, 0.995), 0.9, 0.2),
    (Claim("sensitivity", 0.60, 0.85), 0.8, 0.01),
    (Claim("specificity", 0.80, 0.86), 0.9, 0.3),
    (Claim("auroc", 0.60, 0.80), 0.8, 0.02),
    (Claim("auroc", 0.80, 0.85), 0.8, 0.3),
    (Claim("auroc", 0.90, 0.95), 0.9, 0.1),
    (Claim("auroc", 0.95, 0.99), 0.8, 0.2),
)


def delivered(claim, patients, positives, rng):
    """The share of studies that pass, one for each count of positives. Scores are binormal."""
    sample, passed = Sample(np.arange(patients)), 0
    shift = ndtri(claim.expected) / (2**0.5 if claim.metric == "auroc" else 1)
    for count in positives:
        truth = np.arange(patients) < count
        score = rng.standard_normal(patients) + np.where(truth, shift, -shift)
        estimate = evaluate(Binary(truth, score, score >= 0), sample, [claim.metric])[claim.metric]
        passed += verdict(estimate, at_least=claim.at_least) == "pass"
    return passed / len(positives)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=3000)
    parser.add_argument("--seed", type=int, default=1)
    asked = parser.parse_args()
    rng = np.random.default_rng(asked.seed)
    print(
        "| Claim | True value | Stated power | Positives + negatives | Delivered | Consecutive | Delivered |"
    )
    print("|---|---:|---:|---:|---:|---:|---:|")
    for claim, power, prevalence in PLANS:
        positives, negatives = enriched_size(claim, power)
        series = sequential_size(claim, power, prevalence)
        by_quota = delivered(claim, positives + negatives, [positives] * asked.studies, rng)
        by_chance = delivered(claim, series, rng.binomial(series, prevalence, asked.studies), rng)
        asked_for = f"{claim.metric} ≥ {claim.at_least:g} | {claim.expected:g} | {power:.0%}"
        enriched = f"{positives} + {negatives} | {by_quota:.1%}"
        print(f"| {asked_for} | {enriched} | {series:,} at {prevalence:.0%} | {by_chance:.1%} |")
    print(f"\n{time.process_time():.0f} CPU seconds")


if __name__ == "__main__":
    main()
