"""The scenarios of the coverage simulation: how a study is drawn, what is estimated, and what is true.

The truth of a scenario comes from one very large cohort, by scikit-learn and plain NumPy, not by slidetrial.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri
from sklearn import metrics as sk

from slidetrial import stats

STUDIES = 2000
POPULATION = 400_000
CORRELATION = 0.7
CLINIC = 0.01
RECALL = 0.95
RATERS = 4
DESIGNS = ((60, "one"), (60, "several"), (200, "one"), (200, "several"), (500, "several"))


def patients_of(rng, patients, slides):
    """One slide each, or one plus a Poisson number with mean two."""
    return np.repeat(np.arange(patients), 1 if slides == "one" else 1 + rng.poisson(2, patients))


def noise(rng, patient, *shape):
    """Standard normal, correlated among the slides of a patient."""
    shared = rng.standard_normal((patient[-1] + 1, *shape))[patient]
    return CORRELATION**0.5 * shared + (1 - CORRELATION) ** 0.5 * rng.standard_normal(shared.shape)


@dataclass(frozen=True)
class Classifier:
    """Binormal scores. Half the patients are ill, and 80% of their slides show it. Model B is a weaker kin.

    `blind` is the share of ill patients whose slides score like healthy ones.
    """

    name: str
    separation: float
    specificity: float
    blind: float = 0.0
    designs = DESIGNS

    def draw(self, rng, patient):
        ill, seen = rng.random((2, patient[-1] + 1))[:, patient]
        truth = (ill < 0.5) & (rng.random(len(patient)) < 0.8)
        signal, own = self.separation * (truth & (seen >= self.blind)), noise(rng, patient)
        return truth, signal + own, 0.85 * signal + 0.8 * own + 0.6 * noise(rng, patient)

    def estimates(self, data, sample):
        truth, first, second = data
        a, b = (stats.Binary(truth, score, score >= ndtri(self.specificity)) for score in (first, second))
        dependent = ["ppv", "npv", "ruled_out", "precision_at_recall"]
        names = ["sensitivity", "specificity", "auroc", "average_precision", *dependent]
        clinic = stats.evaluate(a, sample.at_mix(truth, {True: CLINIC, False: 1 - CLINIC}), dependent)
        change = stats.compare(a, b, sample, ["sensitivity", "specificity", "auroc"])
        return (
            stats.evaluate(a, sample, names)
            | {f"{name} at 1%": value for name, value in clinic.items()}
            | {f"{name} difference": value for name, value in change.items()}
        )

    def truths(self, rng, patient):
        """Each metric's true value, and the errors a slide that bear on it."""
        truth, first, second = self.draw(rng, patient)
        a, b = first >= ndtri(self.specificity), second >= ndtri(self.specificity)
        missed, false, cut = np.mean(truth & ~a), np.mean(~truth & a), np.quantile(first[truth], 1 - RECALL)
        auroc = sk.roc_auc_score(truth, first)
        values = {
            "sensitivity": (a[truth].mean(), missed),
            "specificity": (1 - a[~truth].mean(), false),
            "auroc": (auroc, missed + false),
            "average_precision": (sk.average_precision_score(truth, first), missed + false),
            "sensitivity difference": (a[truth].mean() - b[truth].mean(), np.mean(truth & (a != b))),
            "specificity difference": (b[~truth].mean() - a[~truth].mean(), np.mean(~truth & (a != b))),
            "auroc difference": (auroc - sk.roc_auc_score(truth, second), missed + false),
        }
        at_recall = min((1 - RECALL) * truth.mean(), np.mean(~truth & (first >= cut)))
        clinic = np.where(truth, CLINIC / truth.mean(), (1 - CLINIC) / (1 - truth.mean()))
        for suffix, w in (("", np.ones(len(truth))), (" at 1%", clinic)):
            high = first >= cut
            values |= {
                f"ppv{suffix}": (np.average(truth[a], weights=w[a]), false),
                f"npv{suffix}": (np.average(~truth[~a], weights=w[~a]), missed),
                f"ruled_out{suffix}": (np.average(~a, weights=w), false if suffix else missed + false),
                f"precision_at_recall{suffix}": (np.average(truth[high], weights=w[high]), at_recall),
            }
        return values


def rater_icc(reads):
    """The correlation of two reads of an item, where every item has raters of its own."""
    return np.corrcoef(reads[:, 0], reads[:, 1])[0, 1]


@dataclass(frozen=True)
class Panel:
    """Four raters and a model cut a noisy view of a latent value into classes; one read in ten is missing.

    `slips` is the share of reads that are a class at random. Raters have offsets: fixed ones for the kappas,
    and for the ICC, which speaks of raters in general, new ones in each study and no missing reads.
    """

    name: str
    classes: int
    blur: float
    slips: float
    designs = DESIGNS

    @property
    def scale(self):
        return stats.Scale("binary" if self.classes == 2 else "ordinal", self.classes)

    def draw(self, rng, patient, panels=1):
        seen = noise(rng, patient)[:, None] + self.blur * noise(rng, patient, RATERS + 1)
        cuts = [0.5] if self.classes == 2 else [-0.8, 0, 0.7, 1.4]
        slipped, at_random = rng.random(seen.shape) < self.slips, rng.integers(self.classes, size=seen.shape)
        offsets = np.linspace(-0.4, 0.4, RATERS + 1), 0.3 * rng.standard_normal((panels, RATERS + 1))
        fixed, random = (
            np.where(slipped, at_random, np.digitize(seen + self.blur * o, cuts)).astype(float)
            for o in offsets
        )
        reads = np.where(rng.random((len(patient), RATERS)) < 0.1, np.nan, fixed[:, 1:])
        return fixed[:, 0], reads, random[:, 1:]

    def estimates(self, data, sample):
        model, reads, random = data
        kappas = ["kappa"] + ["kappa_quadratic"] * (self.classes > 2)
        (standing,) = stats.against_raters(model, reads, self.scale, sample).values()
        return (
            stats.pair_agreement(reads[:, 0], reads[:, 1], self.scale, sample, kappas)
            | stats.panel_agreement(reads, self.scale, sample, ["fleiss_kappa"])
            | {"icc of classes": stats.panel_agreement(random, self.scale, sample, ["icc"])["icc"]}
            | {"model minus raters": standing.difference}
        )

    def truths(self, rng, patient):
        model, reads, random = self.draw(rng, patient, panels=len(patient))
        first, second = reads[~np.isnan(reads[:, :2]).any(axis=1), :2].T
        errors = 0.81 * np.mean(first != second)
        votes = (reads[:, :, None] == np.arange(self.classes)).sum(axis=1)
        pairs = votes.sum(axis=1) * (votes.sum(axis=1) - 1)
        agree = np.mean((votes * (votes - 1)).sum(axis=1)[pairs > 0] / pairs[pairs > 0])
        chance = np.sum((votes.sum(axis=0) / votes.sum()) ** 2)
        gaps = []
        for rater in range(RATERS):
            rows = ~np.isnan(reads[:, rater]) & (pairs > 0)
            rest = np.ma.masked_invalid(np.delete(reads[rows], rater, axis=1))
            # Of three reads or one, the median; of two, each counts half.
            middle = np.ma.median(rest, axis=1)
            tied = np.where(rest.count(axis=1) == 2, [rest.min(axis=1), rest.max(axis=1)], middle).ravel()
            ours, theirs = (np.tile(calls[rows], 2) for calls in (model, reads[:, rater]))
            gaps.append(quadratic_kappa(tied, ours) - quadratic_kappa(tied, theirs))
        return {
            "kappa": (sk.cohen_kappa_score(first, second), errors),
            "kappa_quadratic": (quadratic_kappa(first, second), errors),
            "fleiss_kappa": ((agree - chance) / (1 - chance), errors),
            "icc of classes": (rater_icc(random), errors),
            "model minus raters": (np.mean(gaps), errors),
        }


def quadratic_kappa(a, b):
    return 1 - np.mean((a - b) ** 2) / (a.var() + b.var() + (a.mean() - b.mean()) ** 2)


@dataclass(frozen=True)
class Measurement:
    """A model and four random raters measure a number. If `skewed`: log-normal, with errors that grow."""

    name: str
    blur: float
    skewed: bool = False
    designs = DESIGNS

    def draw(self, rng, patient, panels=1):
        truth = noise(rng, patient)
        errors = self.blur * (noise(rng, patient, RATERS + 1) + np.eye(1, RATERS + 1) * 0.3)
        errors[:, 1:] += self.blur * 0.3 * rng.standard_normal((panels, RATERS))
        if self.skewed:
            truth = np.exp(0.4 * truth)
            errors *= np.sqrt(truth)[:, None] * 0.4
        return truth, truth + errors[:, 0], truth[:, None] + errors[:, 1:]

    def estimates(self, data, sample):
        truth, value, reads = data
        names = ["icc", "loa_lower", "loa_upper", "rmse", "mae", "r2"]
        panel = stats.panel_agreement(reads, stats.Scale("continuous"), sample, ["icc"])
        return stats.evaluate(stats.Continuous(truth, value), sample, names) | {
            "icc of a panel": panel["icc"]
        }

    def truths(self, rng, patient):
        truth, value, reads = self.draw(rng, patient, panels=len(patient))
        error = value - truth
        values = {
            "icc": quadratic_kappa(truth, value),
            "loa_lower": error.mean() - 1.959964 * error.std(),
            "loa_upper": error.mean() + 1.959964 * error.std(),
            "rmse": sk.root_mean_squared_error(truth, value),
            "mae": sk.mean_absolute_error(truth, value),
            "r2": sk.r2_score(truth, value),
            "icc of a panel": rater_icc(reads),
            "icc with missing reads": rater_icc(reads),
        }
        return {name: (value, 1.0) for name, value in values.items()}


@dataclass(frozen=True)
class SparsePanel(Measurement):
    """The same raters with three reads in ten missing, so that the ICC comes from REML."""

    designs = ((60, "several"), (200, "one"))

    def draw(self, rng, patient, panels=1):
        truth, value, reads = super().draw(rng, patient, panels)
        return truth, value, np.where((rng.random(reads.shape) < 0.3) & (panels == 1), np.nan, reads)

    def estimates(self, data, sample):
        panel = stats.panel_agreement(data[2], stats.Scale("continuous"), sample, ["icc"])
        return {"icc with missing reads": panel["icc"]}


WORLDS = (
    Classifier("weak model", 0.95, 0.75),
    Classifier("good model", 2.3, 0.90),
    Classifier("model with a blind spot", 4.0, 0.98, blind=0.08),
    Classifier("near-perfect model", 4.4, 0.99),
    Panel("2 classes, weak raters", 2, 1.0, 0.02),
    Panel("2 classes, near-perfect raters", 2, 0.05, 0.0),
    Panel("5 grades, weak raters", 5, 1.0, 0.02),
    Panel("5 grades, good raters", 5, 0.25, 0.02),
    Panel("5 grades, near-perfect raters", 5, 0.03, 0.0),
    Measurement("weak measurement", 1.0),
    Measurement("skewed measurement", 0.4, skewed=True),
    Measurement("near-perfect measurement", 0.1),
    SparsePanel("weak sparse panel", 1.0),
    SparsePanel("near-perfect sparse panel", 0.1),
)
SCENARIOS = [(world, *design) for world in WORLDS for design in world.designs]
