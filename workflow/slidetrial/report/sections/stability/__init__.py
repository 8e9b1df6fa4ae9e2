"""The three sections on stability, which differ in what changes and share how it is shown."""

from dataclasses import dataclass

from slidetrial import layout
from slidetrial.files import file_name
from slidetrial.report import wording
from slidetrial.report.blocks import Block, Heading, Picture, Section
from slidetrial.report.outputs import Outputs, pick
from slidetrial.report.sections.stability import flips, rates
from slidetrial.report.sections.stability.view import View
from slidetrial.study.conditions import source_label

MARGIN = (
    "A source holds when, in every class, the whole interval of the share of changed decisions is under the "
    "margin; that also bounds the loss of sensitivity and specificity. A lost result is a change."
)
VERBS = {"fail": "fails", "pass": "holds", "inconclusive": "is undecided"}


@dataclass(frozen=True)
class StabilitySection:
    stage: str
    how_to_read: str

    def section(self, outputs: Outputs) -> Section:
        blocks, told = list[Block](), []
        for view in View.each(outputs, self.stage):
            blocks += [Heading(view.title), *rates.blocks(view), *_tiles(view), *flips.blocks(view)]
            told.append(self._sentence(view))
        if not blocks:
            return Section(self.stage, self.stage.capitalize(), "Not assessed.")
        result = (
            " ".join(filter(None, told[:6])) or "Scores were compared, but there are no decisions to judge."
        )
        return Section(self.stage, self.stage.capitalize(), result, blocks, f"{self.how_to_read} {MARGIN}")

    def _sentence(self, view: View) -> str:
        findings = pick(view.outputs.findings, check=self.stage, task=view.name, subject=view.model)
        parts = []
        for status, verb in VERBS.items():
            sources = [group.removeprefix("condition=") for group in pick(findings, status=status)["group"]]
            labels = [
                wording.uncapitalised(source_label(view.outputs.study, self.stage, source))
                for source in sources
            ]
            parts += [f"{verb} for {wording.listing(labels, 4)}"] * bool(labels)
        return f"{view.title} {'; '.join(parts)}." if parts else ""


def _tiles(view: View) -> list[Block]:
    sheet = layout.GALLERIES / file_name(view.model) / layout.GALLERY_SHEET
    if view.stage != "robustness" or view.model in view.outputs.study.imported or not sheet.exists():
        return []
    caption = (
        "One of the model's tiles at every level. Artefacts are also shown on a wider field that has some."
    )
    return [Picture(sheet.read_bytes(), caption)]


REPEATABILITY = StabilitySection(
    "repeatability",
    "Nothing known changes. A rerun gives the same file to the model in a new process, with tissue "
    "detection frozen. A rescan puts the same glass through the same scanner, and its tissue is found anew.",
)
REPRODUCIBILITY = StabilitySection(
    "reproducibility",
    "One known source changes. Tissue is found anew in each rescan, and is frozen for every other source.",
)
ROBUSTNESS = StabilitySection(
    "robustness",
    "The images are changed synthetically, mildest level first. Tissue detection is frozen: the model sees "
    "the same tiles at every level, so a failure of the tissue mask is not counted.",
)
SECTIONS = (REPEATABILITY, REPRODUCIBILITY, ROBUSTNESS)
