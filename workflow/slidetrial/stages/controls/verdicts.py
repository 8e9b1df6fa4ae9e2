"""Whether a region tells the classes apart: to a model trained on it, and to the models under test."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pandas as pd

from slidetrial.models.control_model import learned, learned_from_shuffled, pooled
from slidetrial.models.outputs import Columns, Floats
from slidetrial.report import wording
from slidetrial.slides.defects import SlideDefect
from slidetrial.stages.cases import Question
from slidetrial.stages.controls.regions import BACKGROUND, LESION_FREE
from slidetrial.stages.imaging.stored import Scored
from slidetrial.stages.results import About, Results
from slidetrial.stages.units import seeded_rank
from slidetrial.stats import Binary, Sample, evaluate, verdict
from slidetrial.study.protocol import Study

TRAINED, SHUFFLED = "control model", "shuffled labels"
FEWEST_TO_LEARN_FROM = 10
"""Patients of each class. A control that had fewer to learn from would pass for want of teaching."""
HELD_OUT = 1 / 3
WORDS = {BACKGROUND: "background", LESION_FREE: "lesion-free tissue"}
REMEDIES = {
    BACKGROUND: "It needs images with bare glass; a smaller `controls: {margin_um}` or tile may find some.",
    LESION_FREE: "It needs the `outlines` of the positive slides, and a tile of tissue beside them.",
}
MEANINGS = {
    TRAINED: "Something other than the lesion gives the label away. Look for a batch that follows it.",
    SHUFFLED: "Labels that mean nothing seem to be learned, so do not trust the other controls.",
}


@dataclass(frozen=True)
class Control:
    """One yes-or-no question, asked of one region. `slides` are those that may be analysed, by id."""

    study: Study
    about: About
    question: Question
    region: str
    slides: pd.DataFrame
    results: Results

    @property
    def check(self) -> str:
        return f"{self.region}_control"

    def _having(self, tiles: Mapping[str, Columns]) -> pd.DataFrame:
        rows = self.slides.assign(truth=self.question.answers(self.slides["value"].to_numpy(float)))
        return rows[rows.index.isin(list(tiles)) & rows["truth"].notna()]

    def _about(self, subject: str) -> About:
        return self.question.about(About(self.about.task, subject)).within("region", self.region)

    def unassessed(self, subject: str, why: str, check: str = "") -> None:
        self.results.find(check or self.check, self._about(subject), "not_assessed", why)

    def train(self, tiles: Mapping[str, Columns]) -> None:
        """On the train and tune splits. Where they are too small, a third of the test patients join them."""
        rows = self._having(tiles)
        learns, note = rows["split"] != "test", ""
        if _smaller_class(rows[learns]) < FEWEST_TO_LEARN_FROM and len(rows):
            patients = rows.groupby("patient_id")["truth"].max()
            place = seeded_rank(patients.index, self.study.seed).groupby(patients).rank(pct=True)
            learns |= rows["patient_id"].map(place) <= HELD_OUT
            note = "a third of the test patients were set aside to train it"
        train, test = rows[learns], rows[~learns & ~rows["patient_id"].isin(rows.loc[learns, "patient_id"])]
        if _smaller_class(train) < FEWEST_TO_LEARN_FROM or not _smaller_class(test):
            why = f"Too few patients of each class have {WORDS[self.region]} to train a model and test it."
            why += f" Training needs {FEWEST_TO_LEARN_FROM} of each, and has {_smaller_class(train)} of one."
            lacks_tiles = len(rows) < len(self.slides)
            self.unassessed(TRAINED, f"{why} {REMEDIES[self.region]}" if lacks_tiles else why)
            self.unassessed(SHUFFLED, why, "shuffled_control")
            return
        taught, asked = (np.array([pooled(tiles[s]["output"]) for s in part.index]) for part in (train, test))
        labels, seed = train["truth"].to_numpy(), self.study.seed
        told = f"A model trained on the {WORDS[self.region]} of {wording.count(len(train), 'slide')}"
        self._judge(self.check, TRAINED, test, learned(taught, labels, asked, seed), tiles, told, note)
        scores = learned_from_shuffled(taught, labels, asked, pd.factorize(test["patient_id"])[0], seed)
        self._judge("shuffled_control", SHUFFLED, test, scores, tiles, f"{told}, with shuffled labels,", note)

    def score(self, model: str, scored: Scored, tiles: Mapping[str, Columns]) -> None:
        answers = {}
        for slide, own in tiles.items():
            with suppress(SlideDefect):
                answers[slide] = self._answer(scored.result(own))
        test = self._having({slide: tiles[slide] for slide in answers})
        if not _smaller_class(test):
            why = f"No test slide of one class has a whole tile of {WORDS[self.region]} for this model."
            self.unassessed(model, f"{why} {REMEDIES[self.region]}")
            return
        scores = np.array([answers[slide] for slide in test.index])
        self._judge(self.check, model, test, scores, tiles, f"Shown only {WORDS[self.region]}, the model")

    def _answer(self, result: Floats) -> float:
        classes = len(self.question.task.classes)
        return float(
            result @ self.question.answers(np.arange(classes, dtype=float)) if classes else result[-1]
        )

    def _judge(
        self,
        check: str,
        subject: str,
        test: pd.DataFrame,
        scores: Floats,
        tiles: Mapping[str, Columns],
        told: str,
        note: str = "",
    ) -> None:
        study, about, margin = self.study, self._about(subject), self.study.controls.margin
        sample = Sample(test["patient_id"], study.draws, study.seed)
        auroc = evaluate(Binary(test["truth"].to_numpy(), scores, None, False), sample, ["auroc"])["auroc"]
        each = wording.count(len(tiles[test.index[0]]["output"]), "tile")
        self.results.add(about, {"auroc": auroc}, "; ".join(filter(None, (f"{each} a slide", note))))
        status = verdict(auroc, 0.5 - margin, 0.5 + margin)
        meaning = {
            "fail": MEANINGS.get(subject, "Its score follows the label where there is no lesion to see."),
            "inconclusive": "More patients would narrow it.",
            "pass": "",
        }[status]
        summary = (
            f"{told} has an AUROC of {wording.interval(auroc)}, on {len(test):,} of the "
            f"{(self.slides['split'] == 'test').sum():,} test slides. Chance is 0.5 ± {margin:g}. {meaning}"
        )
        self.results.find(check, about, status, f"{summary.strip()} {wording.sentence(note)}".strip())


def _smaller_class(rows: pd.DataFrame) -> int:
    return min(rows.loc[rows["truth"] == truth, "patient_id"].nunique() for truth in (0, 1))
