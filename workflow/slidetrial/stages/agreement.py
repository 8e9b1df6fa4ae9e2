"""Agreement between raters and within each, and whether it is enough for the task to be viable."""

import itertools
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from slidetrial import layout
from slidetrial.report import wording
from slidetrial.stages.cases import Question, sample_of
from slidetrial.stages.reads import PANEL, Reads, panel_metric, scale_of
from slidetrial.stages.results import About, Results
from slidetrial.stages.units import first_scans, units
from slidetrial.stats import Sample, Scale, holm, pair_agreement, panel_agreement, rater_profile, verdict
from slidetrial.study.protocol import Study

MOST_PAIRED_RATERS = 60
MOST_POINTS = 2000
ALPHA = 0.05


def run(study: Study) -> None:
    slides = pd.read_parquet(layout.SLIDES)
    reads, results = Reads.load(study, slides), Results("agreement")
    for name, task in study.tasks.items():
        table = units(slides, task)
        matrix = reads.of_units(name).reindex(table.index)
        if matrix.shape[1]:
            panel = Panel(study, About(name, PANEL), scale_of(task), sample_of(study, table), matrix, results)
            panel.within_raters(reads)
            _washout(study, name, reads, results)
        if not (matrix.count(axis=1) > 1).any():
            summary = f"No {task.unit} has reads by two raters. Add them in a `ratings` table."
            results.find("rater_agreement", About(name, PANEL), "not_assessed", summary)
            continue
        panel.overall(table["split"])
        panel.pairs()
        panel.profiles()
        if task.unit != "slide" and reads.by_slide and not task.sum_of:
            scans = first_scans(slides).set_index("slide_id")
            by_slide = panel_agreement(
                reads.as_given(name).reindex(scans.index), panel.scale, sample_of(study, scans)
            )
            results.add(panel.about.within("unit", "slide"), by_slide)
    results.write("usage", "points", "washout")


@dataclass(frozen=True)
class Panel:
    """One task's first reads: a row per unit, a column per rater."""

    study: Study
    about: About
    scale: Scale
    sample: Sample
    matrix: pd.DataFrame
    results: Results

    def overall(self, split: pd.Series) -> None:
        task, needed = self.study.tasks[self.about.task], self.study.agreement.at_least
        estimates = panel_agreement(self.matrix, self.scale, self.sample)
        self.results.add(self.about, estimates)
        if split.nunique() > 1:
            tested = self.sample.where(split == "test")
            self.results.add(
                self.about.within("split", "test"), panel_agreement(self.matrix, self.scale, tested)
            )
        for cut in task.cuts:
            question = Question(task, cut=cut)
            binary = question.answers(self.matrix.to_numpy())
            self.results.add(
                question.about(self.about), panel_agreement(binary, Scale("binary"), self.sample)
            )
        metric = panel_metric(task)
        headline = estimates[metric]
        status = verdict(headline, at_least=needed)
        meaning = {
            "pass": f"clearly above {needed:g}.",
            "fail": f"clearly under {needed:g}: the task may not be viable as it is defined.",
            "inconclusive": f"which does not show whether it reaches {needed:g}.",
        }[status]
        summary = f"{wording.label(metric)} is {wording.interval(headline, metric)}, {meaning}"
        self.results.find(
            "rater_agreement", self.about, status, f"{summary} {wording.sentence(headline.note)}".strip()
        )
        self._for_figures()

    def _for_figures(self) -> None:
        if self.scale.classes:
            counts = self.matrix.melt(var_name="rater").value_counts().rename("n").sort_index().reset_index()
            self.results.detail("usage", counts.assign(task=self.about.task))
            return
        others = self.matrix.count(axis=1) - 1
        rest = self.matrix.rsub(self.matrix.sum(axis=1), axis=0).div(others.where(others > 0), axis=0)
        points = self.matrix.melt(var_name="rater").assign(rest=rest.melt()["value"]).dropna()
        points = points.sample(min(len(points), MOST_POINTS), random_state=self.study.seed)
        self.results.detail("points", points.assign(task=self.about.task))

    def pairs(self) -> None:
        busiest = self.matrix.count().nlargest(MOST_PAIRED_RATERS).index.sort_values()
        for a, b in itertools.combinations(busiest, 2):
            if (self.matrix[a].notna() & self.matrix[b].notna()).any():
                estimates = pair_agreement(self.matrix[a], self.matrix[b], self.scale, self.sample)
                self.results.add(replace(self.about, subject=f"{a} vs {b}"), estimates)

    def profiles(self) -> None:
        """Each rater against the rest. A gap must be real, and larger than the margin, to be out of line."""
        profiles = rater_profile(self.matrix, self.scale, self.sample)
        margin, gaps = self.study.agreement.margin, [profile["agreement_gap"] for profile in profiles]
        for rater, profile in zip(self.matrix, profiles, strict=True):
            self.results.add(replace(self.about, subject=rater), profile)
        if np.isnan([gap.estimate for gap in gaps]).all():
            return
        adjusted = holm(gap.p_value for gap in gaps)
        outliers = [
            f"{rater} by {wording.number(-gap.estimate)}"
            for rater, gap, p in zip(self.matrix, gaps, adjusted, strict=True)
            if p < ALPHA and gap.estimate < -margin
        ]
        if outliers:
            status, summary = (
                "fail",
                f"Agreement falls short of the other raters': {wording.listing(outliers)}.",
            )
        elif all(verdict(gap, at_least=-margin) == "pass" for gap in gaps):
            status, summary = "pass", f"No rater's agreement is more than {margin:g} under the others'."
        else:
            status = "inconclusive"
            summary = f"No rater is clearly out of line, but a gap of {margin:g} cannot be ruled out for all."
        self.results.find("rater_out_of_line", self.about, status, summary)

    def within_raters(self, reads: Reads) -> None:
        """Each later read against the first; and three or more reads all together."""
        last = int(reads.table["read"].max())
        later = {n: reads.of_units(self.about.task, n).reindex(self.matrix.index) for n in range(2, last + 1)}
        for rater, first in self.matrix.items():
            own = {
                n: table[rater] for n, table in later.items() if rater in table and table[rater].notna().any()
            }
            about = replace(self.about, subject=rater)
            for n, repeat in own.items():
                estimates = pair_agreement(first, repeat, self.scale, self.sample)
                self.results.add(about.within("reads", f"1 vs {n}"), estimates)
            if len(own) > 1:
                every = np.column_stack([first, *own.values()])
                estimates = panel_agreement(every, self.scale, self.sample, random_raters=False)
                self.results.add(about.within("reads", "all"), estimates)


def _washout(study: Study, name: str, reads: Reads, results: Results) -> None:
    rows = reads.rows(name).sort_values(["rater", "id", "read"])
    days = rows.groupby(["rater", "id"])["date"].diff().dt.days.abs()[rows["read"] > 1]
    if days.empty:
        return
    needed, about = study.agreement.washout_days, About(name, PANEL)
    early = days[days < needed]
    repeats = wording.count(len(days), "repeat read")
    if len(early):
        status = "fail"
        summary = (
            f"{len(early):,} of {repeats} came within {needed} days, so memory may inflate their agreement."
        )
        results.detail("washout", rows.loc[early.index, ["task", "id", "rater", "read"]].assign(days=early))
    elif days.isna().any():
        status = "not_assessed"
        summary = f"{days.isna().sum():,} of {repeats} lack a date. Add a `date` column to the ratings."
    else:
        status, summary = "pass", f"All {repeats} came at least {needed} days after the read before."
    results.find("washout", about, status, summary)
