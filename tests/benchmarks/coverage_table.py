"""Run the coverage simulation and write its tables into docs/coverage.md.

    python tests/benchmarks/coverage_table.py

With --seed, --studies or --only it prints the tables and leaves the page alone. Exits 1 if a bar is missed.
"""

import argparse
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
from coverage_grid import POPULATION, SCENARIOS, STUDIES, WORLDS, patients_of
from threadpoolctl import threadpool_limits

from slidetrial import stats
from slidetrial.files import write_text
from slidetrial.stats import icc

PAGE = Path(__file__).parents[2] / "docs" / "coverage.md"
MARK = "<!-- Everything below is written by tests/benchmarks/coverage_table.py -->"
SEED = 2027
FLOOR, MEAN_RANGE, MANY_ERRORS = 93.0, (94.0, 97.0), 10


@cache
def truths(world):
    """The slides of a patient share one distribution, so one slide each gives the truth of every design."""
    return world.truths(np.random.default_rng(WORLDS.index(world)), np.arange(POPULATION))


def simulate(index, seed, studies):
    icc.MOST_CLASSICAL_ITEMS = 0  # the F test adds a note and a p-value, not a limit, at many times the cost
    threadpool_limits(1)
    start = time.process_time()
    world, patients, slides = SCENARIOS[index]
    rng, limits = np.random.default_rng([seed, index]), {}
    for _ in range(studies):
        patient = patients_of(rng, patients, slides)
        sample = stats.Sample(patient, seed=int(rng.integers(2**32)))
        for name, estimate in world.estimates(world.draw(rng, patient), sample).items():
            limits.setdefault(name, []).append((estimate.lower, estimate.upper))
    rows = []
    for name, pairs in limits.items():
        (truth, errors), (lower, upper) = truths(world)[name], np.array(pairs).T
        rows.append(
            {
                "interval": name,
                "world": world.name,
                "design": f"{patients}, {slides}",
                "truth": truth,
                "errors": errors * patients * (1 if slides == "one" else 3),
                "coverage": 100 * np.mean((lower <= truth) & (truth <= upper)),  # no interval is a miss
                "too_high": 100 * np.mean(lower > truth),
                "too_low": 100 * np.mean(upper < truth),
            }
        )
    return pd.DataFrame(rows), time.process_time() - start


def markdown(table):
    return table.to_markdown(floatfmt=".1f").replace("nan", "   ")


def summary(results, studies):
    """A scenario is within simulation error of the floor if it is less than two standard errors under it."""
    slack = 2 * np.sqrt(FLOOR * (100 - FLOOR) / studies)
    each = results.groupby("interval", sort=False)
    many = results[results.errors >= MANY_ERRORS].groupby("interval").coverage.mean()
    table = pd.DataFrame(
        {"Scenarios": each.size(), "Lowest": each.coverage.min(), "Highest": each.coverage.max()}
    )
    table["Mean, 10+ errors"] = many
    table["Most above truth"] = each.too_high.max()
    met = (table.Lowest >= FLOOR - slack) & table["Mean, 10+ errors"].between(*MEAN_RANGE)
    return table.assign(Bar=np.where(met, "met", "**missed**")).rename_axis("Interval")


def details(results):
    parts = []
    for world, rows in results.groupby("world", sort=False):
        table = rows.pivot_table("coverage", "interval", "design", sort=False)
        table.insert(0, "Truth", rows.groupby("interval").truth.first().map("`{:.4g}`".format))
        parts.append(f"### {world.capitalize()}\n\n{markdown(table.rename_axis('Interval'))}")
    return "\n\n".join(parts)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=SEED)
    parser.add_argument("--studies", type=int, default=STUDIES)
    parser.add_argument("--only", default="", help="run the worlds whose name holds this text")
    parser.add_argument("--cores", type=int, default=2)
    args = parser.parse_args()
    chosen = [index for index, (world, *_) in enumerate(SCENARIOS) if args.only in world.name]
    with ProcessPoolExecutor(args.cores) as pool:
        tables, seconds = zip(
            *pool.map(partial(simulate, seed=args.seed, studies=args.studies), chosen), strict=True
        )
    results = pd.concat(tables)
    overview = summary(results, args.studies)
    text = (
        f"{len(chosen)} scenarios of {args.studies:,} studies, seed {args.seed}, "
        f"{sum(seconds) / 60:.0f} CPU minutes.\n\n{markdown(overview)}\n\n## Every scenario\n\n"
        f"Columns are patients, and slides a patient.\n\n{details(results)}\n"
    )
    print(text)
    if (args.seed, args.studies, args.only) == (SEED, STUDIES, ""):
        write_text(PAGE, f"{PAGE.read_text('utf-8').split(MARK)[0]}{MARK}\n\n{text}")
    return int((overview.Bar != "met").any())


if __name__ == "__main__":
    sys.exit(main())
