import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from slidetrial.stats.precision import precision


def test_the_worked_examples_of_clsi_ep05(data):
    folder = data / "tables" / "clsi_precision"
    examples = json.loads((folder / "expected.json").read_text())["results"]
    assert len(examples) == 7
    for example in examples:
        table, expected = pd.read_csv(folder / example["file"]), example["value"]
        if "sample" in table:
            table = table[table["sample"] == example["subset"].split()[1]]
        factors = {name: table[name] for name in expected["components"][2].split(":")}
        one = np.zeros(len(table))
        found = precision(table["result"], factors | {"error": table.index}, one, one)
        variances = [found[name].estimate ** 2 for name in ("total", *factors, "error")]
        assert variances == pytest.approx(expected["variance"], rel=1e-8)
        for name in ("total", "error"):
            assert [found[name].lower, found[name].upper] == pytest.approx(
                expected[f"{name}_sd_ci95"], rel=1e-8
            )


def replicates(rng, slides, scanner_sd, scan_sd, keep=0.8):
    """An unbalanced design in which some slides scatter three times as much as the rest."""
    slide, scanner, scan = np.indices((slides, 3, 2)).reshape(3, -1)
    size = np.where(np.arange(slides) % 4 == 0, 3.0, 1.0) / np.sqrt(3)
    noise = rng.normal(0, scanner_sd, (slides, 3))[slide, scanner] + rng.normal(0, scan_sd, len(slide))
    table = pd.DataFrame({"slide": slide, "scanner": scanner, "scan": scan})
    table["value"] = rng.normal(0, 50, slides)[slide] + noise * size[slide]
    return table[rng.random(len(table)) < keep]


def fit(table, **more):
    factors = {"scanner": table["scanner"], "scan": table["scan"]}
    return precision(table["value"], factors, table["slide"], table["slide"] // 2, **more)


def test_planted_variances_are_recovered_and_covered_in_an_unbalanced_design():
    rng, truth = np.random.default_rng(0), {"scanner": 2, "scan": 1, "total": 5**0.5}
    fits = [fit(replicates(rng, 120, 2, 1), draws=400, seed=seed) for seed in range(150)]
    for name, sd in truth.items():
        assert np.mean([f[name].estimate ** 2 for f in fits]) == pytest.approx(sd**2, rel=0.05)
        assert np.mean([f[name].lower <= sd <= f[name].upper for f in fits]) > 0.88


def test_a_factor_that_never_varies_is_left_out_and_identical_values_give_zero():
    found = precision(
        [0.1, 0.1, 0.7, 0.7, 3], {"scan": [1, 1, 2, 2, 3], "run": range(5)}, [1, 1, 2, 2, 3], range(5)
    )
    assert {name: (e.estimate, e.n) for name, e in found.items()} == {"run": (0, 4), "total": (0, 4)}
    assert precision([1, 2], {"run": [1, 1]}, [1, 2], [1, 2]) == {}


@given(st.integers(0, 1000), st.floats(0.01, 100), st.floats(-1e4, 1e4))
def test_order_and_offset_change_nothing_and_scale_carries_through(seed, scale, offset):
    table = replicates(np.random.default_rng(seed), 8, 1, 1)
    moved = table.assign(value=table["value"] * scale + offset).sample(frac=1, random_state=seed)
    for first, second in zip(fit(table).values(), fit(moved).values(), strict=True):
        assert second.estimate == pytest.approx(first.estimate * scale, rel=1e-5)
