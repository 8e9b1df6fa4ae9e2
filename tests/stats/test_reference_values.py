"""Every number in the reference tables, computed with R's established packages, is reproduced or excused."""

import json
import re
from functools import cache
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import brentq
from scipy.special import fdtrc, ndtr

from slidetrial import stats
from slidetrial.stats import proportions
from slidetrial.stats.estimate import Z
from slidetrial.stats.icc import reml
from slidetrial.stats.mrmc import reader_differences, reader_means
from slidetrial.stats.votes import dawid_skene

NOT_OFFERED = {
    r"clsi_precision/.*": "nested variance components of replicates",
    r".*_or_.*/(var_\w+|cov\d)": "steps on the way to a reader study's standard error",
    r".*_or_clustered_by_slide/\w+_ci95": "four patients get no interval",
    r"froc_zanca/.*": "localisation",
    r"mitotic_figures/.*_mrmc_loa/.*": "multi-reader limits of agreement",
    r"mitotic_figures/counts_variance_components/.*": "three crossed factors",
    r"mitotic_figures/design/.*|htt_stils/per_roi_variance/.*": "describes the data set",
    r".*_calibration/(intercept_joint|spiegelhalter_z|ici_lowess)": "other measures of calibration",
    r".*/conger_light/conger": "Conger's kappa",
    r".*_(fleiss|ac1|ac2_\w+)/pe|.*_ac2_\w+/pa": "steps on the way to a coefficient",
    r".*(_auc|_delong|_kappa_\w+)/ci95|.*/ccc_ci95": "our interval differs by design",
}
ITERATIVE = r"dawid_skene|reml"
REPRODUCERS = {}


def reproduces(pattern):
    """The function gets the folder of tables and the pattern's groups, and returns the entry's values."""
    return lambda function: REPRODUCERS.setdefault(pattern, function)


@cache
def table(path):
    return pd.read_csv(path)


def rows(n):
    return stats.Sample(np.arange(n), draws=100)


def ordinal(classes):
    return stats.Scale("ordinal", classes)


@cache
def panel(tables, name):
    """Reads [items, raters] numbered from 0, and the number of classes (0 for numbers)."""
    if name in ("intra_rater1", "inter_first_reads"):
        long = table(tables / "dawid_skene_anaesthesia/ratings.csv")
        fixed, across = ("rater", "read") if name == "intra_rater1" else ("read", "rater")
        return long[long[fixed] == 1].pivot(index="item", columns=across, values="rating") - 1, 4
    if name.startswith(("experts", "five")):
        long = table(tables / "htt_stils/annotations.csv")
        if name.startswith("five"):
            five = ["pathologist3254", "pathologist5857", "resident4237", "unknown1105", "unknown6492"]
            long = long[(long.modality == "camic") & long.reader.isin(five)]
        else:
            long = long[(long.modality == "camic-expert") & (long.reader != "expert2899")]
        wide = long.pivot(
            index="roi", columns="reader", values="evaluable" if "evaluable" in name else "stils"
        )
        if "binned" in name:
            return ((wide > 10) * 1.0 + (wide > 40)).mask(wide.isna()), 3
        return wide, 2 if "evaluable" in name else 0
    if name == "microscope_counts":
        long = table(tables / "mitotic_figures/counts_roi.csv").query("modality == 'microscope'")
        return long.pivot(index="roi", columns="reader", values="count"), 0
    if name.startswith(("microscope", "scanner")):
        long = table(tables / "mitotic_figures/calls.csv")
        return long[long.modality == name].pivot(index="cell", columns="reader", values="call"), 2
    file, classes = {
        "all": ("holmquist_cervix/ratings", 5),
        "fleiss1971": ("textbook_agreement/fleiss1971", 5),
        "krippendorff": ("textbook_agreement/krippendorff_12x4", 5),
        "shrout_fleiss": ("textbook_agreement/shrout_fleiss1979", 0),
        "abstractors": ("textbook_agreement/gwet_abstractors", 3),
    }[name]
    return table(tables / f"{file}.csv").iloc[:, 1:] - 1, classes


def cells(tables):
    return table(tables / "mitotic_figures/calls.csv").groupby("cell")[["truth", "slide"]].first()


def scored(tables, name):
    """The truth, a model's scores, and the sample that the entry's name asks for."""
    if name in ("s100b", "wfns", "ndka"):
        asah = table(tables / "asah/asah.csv")
        return asah.outcome == "Poor", asah[name], rows(len(asah))
    slides = table(tables / "camelyon16_fda/predictions.csv")
    name, size = re.fullmatch(r"(.*?)_?(micro|macro|)", name).groups()
    keep = (slides.metastasis.isin([size, "negative"]) | (not size)).to_numpy()
    return slides.truth, slides[name if name in slides else f"method_2_{name}"], rows(len(slides)).where(keep)


@reproduces(r"(?:asah|camelyon16_fda)/(.*)_auc")
def auc(tables, name):
    truth, score, sample = scored(tables, name)
    result = stats.evaluate(stats.Binary(truth, score), sample, ["auroc"])["auroc"]
    return {"n": result.n, "n_pos": truth[sample.rows].sum(), "auc": result.estimate, "var": result.se**2}


@reproduces(r".*/(.*)_vs_(.*)_delong")
def delong(tables, *names):
    a, b = (stats.Binary(*scored(tables, name)[:2]) for name in names)
    result = stats.compare(a, b, metrics=["auroc"])["auroc"]
    return {"diff": result.estimate, "statistic": result.estimate / result.se, "p": result.p_value}


def share(truth, call, sample, metric):
    result = stats.evaluate(stats.Binary(truth, call=call), sample, [metric])[metric]
    p, n = result.estimate, result.n
    both = {"wilson": proportions._wilson(p, n), "clopper_pearson": proportions._clopper_pearson(p, n)}
    used = "clopper_pearson" if round(min(p, 1 - p) * n) < 5 else "wilson"
    return {"x": p * n, "n": n, "p": p, **both, used: (result.lower, result.upper)}


@reproduces(r"camelyon16_fda/(.*)_(sensitivity|specificity)(_micro|_macro|)")
def camelyon_share(tables, name, metric, size):
    truth, score, sample = scored(tables, name + size)
    return share(truth, score >= 0.5, sample, metric)


@reproduces(r"mitotic_figures/microscope_obs1_(sensitivity|specificity)")
def observer_share(tables, metric):
    return share(cells(tables).truth, panel(tables, "microscope")[0]["observer.1"], None, metric)


@reproduces(r".*/(.*)_clip(.*)_calibration")
def calibration(tables, name, clip):
    truth, score, sample = scored(tables, name)
    result = stats.evaluate(stats.Binary(truth, score.clip(float(clip), 1 - float(clip)), None, True), sample)
    slope, intercept = result["calibration_slope"], result["calibration_intercept"]
    return {
        "n": slope.n,
        "slope": slope.estimate,
        "slope_se": slope.se,
        "intercept_citl": intercept.estimate,
        "intercept_citl_se": intercept.se,
        "oe_ratio": result["observed_over_expected"].estimate,
        "brier": result["brier"].estimate,
    }


@reproduces(r".*/(.*)_average_precision")
def average_precision(tables, name):
    truth, score, sample = scored(tables, name)
    samples = {"ap": sample, "ap_prevalence_5pct": sample.at_mix(truth, {0: 0.95, 1: 0.05})}
    binary = stats.Binary(truth, score)
    return {key: stats.evaluate(binary, each)["average_precision"].estimate for key, each in samples.items()}


@reproduces(r".*/(.*)_kappa_(unweighted|linear|quadratic)")
def kappa(tables, pair, weights):
    name = {"rater1_read1_read2": "intra_rater1", "A_B": "all", "microscope_obs1_obs2": "microscope"}
    reads, classes = panel(tables, name.get(pair, pair))
    metric = f"kappa_{weights}".removesuffix("_unweighted")
    result = stats.pair_agreement(reads.iloc[:, 0], reads.iloc[:, 1], ordinal(classes))[metric]
    return {"n": result.n, "kappa": result.estimate, "se": result.se}


@reproduces(r".*/(.*)_(fleiss|ac1|ac2_linear|ac2_quadratic)")
def coefficient(tables, name, form):
    reads, classes = panel(tables, name)
    metric = "fleiss_kappa" if form == "fleiss" else f"gwet_{form}"
    both = stats.panel_agreement(reads, ordinal(classes), rows(len(reads)), [metric, "raw_agreement"])
    result, n = both[metric], both[metric].n
    if name == "abstractors":  # this entry divides the variance by n, not n - 1
        return {"value": result.estimate, "se": result.se * np.sqrt((n - 1) / n)}
    observed = {} if "ac2" in form else {"pa": both["raw_agreement"].estimate}
    return {"n": n, "value": result.estimate, "se": result.se, **observed}


@reproduces(r".*/(.*)_alpha")
def alpha(tables, name):
    reads, classes = panel(tables, name)
    scales = {"nominal": "multiclass", "ordinal": "ordinal", "interval": "continuous"}
    return {
        level: stats.panel_agreement(
            reads, stats.Scale(kind, classes or 101), rows(len(reads)), ["krippendorff_alpha"]
        )["krippendorff_alpha"].estimate
        for level, kind in scales.items()
    }


@reproduces(r".*/(.*)_icc")
def icc(tables, name):
    """Our own estimates, and the classical limits."""
    reads = panel(tables, name)[0]
    ours, classical = (
        stats.panel_agreement(reads.dropna(), stats.Scale("continuous")),
        stats.classical_icc(reads),
    )
    values = {"n": classical["icc"].n, "k": reads.shape[1]}
    for key, form in {"ICC1": "icc_oneway", "ICC2": "icc", "ICC3": "icc_consistency"}.items():
        for label, metric in ((key, form), (f"{key}k", f"{form}_average")):
            assert classical[metric].estimate == pytest.approx(ours[metric].estimate)
            values[label] = ours[metric].estimate, classical[metric].lower, classical[metric].upper
    return values


@reproduces(r"htt_stils/experts_reml")
def components(tables):
    reads = panel(tables, "experts")[0].dropna(how="all")
    fit = reml(reads.to_numpy(), np.ones(len(reads)))
    result = stats.panel_agreement(reads, stats.Scale("continuous"), metrics=["icc"])["icc"]
    count = int(re.search(r"REML on (\d+) reads", result.method)[1])
    return {
        "roi": fit.item,
        "reader": fit.rater,
        "Residual": fit.error,
        "n_scores": count,
        "icc2": result.estimate,
    }


@reproduces(r"htt_stils/(.*)_(.*)_ccc_ba")
def concordance(tables, first, second):
    wide = table(tables / "htt_stils/annotations.csv")
    pairs = (
        [("camic", second), ("pathp", second)]
        if first == "intra"
        else [("camic-expert", first), ("camic-expert", second)]
    )
    a, b = (wide[(wide.modality == m) & (wide.reader == r)].set_index("roi").stils for m, r in pairs)
    result = stats.pair_agreement(*a.align(b), stats.Scale("continuous"))
    loa = result["loa_lower"].estimate, result["loa_upper"].estimate
    values = {name: result[name].estimate for name in ("ccc", "bias")}
    return {"n": result["ccc"].n, "loa": loa, "sd_diff": np.ptp(loa) / 2 / Z, **values}


@reproduces(r"dawid_skene_anaesthesia/dawid_skene")
def anaesthesia(tables):
    long = table(tables / "dawid_skene_anaesthesia/ratings.csv")
    wide = long.pivot(index="item", columns=["rater", "read"], values="rating") - 1
    fit = dawid_skene(wide.to_numpy(float), ordinal(4), wide.columns.get_level_values("rater").to_numpy() - 1)
    return {
        "class_priors": fit.prevalence,
        "loglik": fit.log_likelihood,
        "labels": fit.posterior.argmax(axis=0) + 1,
        "confusion_rater_true_given": fit.confusion,
    }


@reproduces(r"holmquist_cervix/dawid_skene_binary")
def latent_classes(tables):
    fit = stats.consensus(panel(tables, "all")[0] >= 2, stats.Scale("binary"), "dawid_skene").model
    rates = {"sensitivity": fit.confusion[:, 1, 1], "specificity": fit.confusion[:, 0, 0]}
    return {"loglik": fit.log_likelihood, "prevalence": fit.prevalence[1], **rates}


def kappas(pairs, classes=2):
    scale = stats.Scale("multiclass", classes)
    return [stats.pair_agreement(a, b, scale, rows(len(a)), ["kappa"])["kappa"].estimate for a, b in pairs]


def columns(tables, name):
    return panel(tables, name)[0].T.to_numpy()


@reproduces(r"holmquist_cervix/conger_light")
def light(tables):
    return {"light": np.mean(kappas(combinations(columns(tables, "all"), 2), 5))}


SCANNERS = [f"scanner.{letter}" for letter in "ABCD"]


@reproduces(r"mitotic_figures/pairwise_inter_kappa")
def between(tables):
    return {name: kappas(combinations(columns(tables, name), 2)) for name in ["microscope", *SCANNERS]}


@reproduces(r"mitotic_figures/intra_kappa")
def within(tables):
    return {s: kappas(zip(columns(tables, "microscope"), columns(tables, s), strict=True)) for s in SCANNERS}


@reproduces(r"mitotic_figures/kappa_range")
def kappa_range(tables):
    every = np.concatenate([*between(tables).values(), *within(tables).values()])
    return {"range": (every.min(), every.max())}


@reproduces(r"mitotic_figures/(.*)_reader_accuracy")
def accuracy(tables, name):
    readers = [stats.Binary(cells(tables).truth, call=calls) for calls in columns(tables, name)]
    return {"accuracy": [stats.evaluate(each, rows(155))["balanced_accuracy"].estimate for each in readers]}


@reproduces(r"mitotic_figures/obs1_clustered_auc_by_slide")
def clustered(tables):
    sample = stats.Sample(cells(tables).slide)
    a, b = (
        stats.Binary(cells(tables).truth, columns(tables, name)[0]) for name in ("microscope", "scanner.A")
    )
    first, second = (stats.evaluate(each, sample, ["auroc"])["auroc"] for each in (a, b))
    change = stats.compare(a, b, sample, ["auroc"])["auroc"]
    assert np.isnan(change.p_value), "four slides are too few for us to print one"
    values = {"auc_a": first.estimate, "se_a": first.se, "auc_b": second.estimate, "se_b": second.se}
    return {**values, "se_diff": change.se, "p": 2 * ndtr(-change.estimate / change.se)}


def entries(data):
    for file in sorted((data / "tables").glob("*/expected.json")):
        for entry in json.loads(file.read_text())["results"]:
            yield f"{file.parent.name}/{entry['id']}", entry["value"]


@reproduces(r"(?:mrmc_radiology/([a-z]+)|mitotic_figures/(scanner\..))(_sensitivity)?_or_(\w+)")
def reader_study(tables, study, scanner, sensitivity, covariance):
    if study:
        long, arms = table(tables / f"mrmc_radiology/{study}.csv"), (1, 2)
    else:
        names = {"cell": "case", "modality": "treatment", "call": "rating"}
        long, arms = (
            table(tables / "mitotic_figures/calls.csv").rename(columns=names),
            ("microscope", scanner),
        )
    cases = long.groupby("case").first()
    wide = long.pivot(index="case", columns=["treatment", "reader"], values="rating")
    a, b = (
        {name: stats.Binary(cases.truth, score, score >= 3) for name, score in wide[arm].items()}
        for arm in arms
    )
    metric = "sensitivity" if sensitivity else "auroc"
    how = (
        stats.Sample(cases.slide if "slide" in covariance else cases.index),
        [metric],
        covariance != "DeLong",
    )
    first, second = (reader_means(arm, *how)[metric] for arm in (a, b))
    change = reader_differences(a, b, *how)[metric]
    f = (change.estimate / change.se) ** 2
    return {
        "means": [first.estimate, second.estimate],
        "means_se": [first.se, second.se],
        "mean1_ci95": [first.lower, first.upper],
        "mean2_ci95": [second.lower, second.upper],
        "diff": change.estimate,
        "ci95": [change.lower, change.upper],
        "F": f,
        "p": change.p_value,
        "df": brentq(lambda df: fdtrc(1, df, f) - change.p_value, 1, 1000),
        **dict.fromkeys(("se", "se_diff"), change.se),
        **{"microscope": first.estimate, "microscope_se": first.se},
        **{"scanner": second.estimate, "scanner_se": second.se},
    }


def excused(name, key):
    return any(re.fullmatch(pattern, f"{name}/{key}") for pattern in NOT_OFFERED)


@pytest.mark.parametrize("pattern", REPRODUCERS, ids=[each.__name__ for each in REPRODUCERS.values()])
def test_values_are_reproduced(data, pattern):
    matches = [(name, m, value) for name, value in entries(data) if (m := re.fullmatch(pattern, name))]
    assert matches
    for name, match, expected in matches:
        ours = REPRODUCERS[pattern](data / "tables", *match.groups())
        relative, absolute = (1e-4, 1e-4) if re.search(ITERATIVE, name.split("/")[1]) else (1e-6, 1e-9)
        for key, value in expected.items():
            if not excused(name, key):
                np.testing.assert_allclose(ours[key], value, relative, absolute, err_msg=f"{name}/{key}")


def test_every_entry_is_reproduced_or_listed_as_not_offered(data):
    unaccounted = [
        f"{name}/{key}"
        for name, value in entries(data)
        if not any(re.fullmatch(pattern, name) for pattern in REPRODUCERS)
        for key in value
        if not excused(name, key)
    ]
    assert not unaccounted


def test_every_excuse_is_needed(data):
    values = [f"{name}/{key}" for name, value in entries(data) for key in value]
    assert not [pattern for pattern in NOT_OFFERED if not any(re.fullmatch(pattern, v) for v in values)]
