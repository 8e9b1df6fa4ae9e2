"""The negative controls."""

from slidetrial.report import tables, wording
from slidetrial.report.blocks import Block, Figure, Heading, Section, Table
from slidetrial.report.figures.controls import control_intervals
from slidetrial.report.outputs import Outputs, pick

STAGE = "controls"
REGIONS = {"background_control": "background", "lesion_free_control": "lesion-free tissue"}
VERBS = {"fail": "failed", "inconclusive": "undecided", "pass": "held"}
HOW_TO_READ = (
    "Every AUROC here should be 0.5, and one far below it is a signal too. If the control model does better, "
    "the cohort offers a shortcut. If a model under test does, it responds to that shortcut, or to something "
    "real beside the lesion, or the outlines miss part of it. The control model sees colour and texture "
    "only, so a control that holds does not rule out every shortcut."
)


def section(outputs: Outputs) -> Section:
    blocks = list[Block]()
    for name in outputs.study.tasks:
        if not len(rows := outputs.select(stage=STAGE, task=name)):
            continue
        region = rows["group"].str.replace("region=", "").str.replace("lesion_free", "lesion-free tissue")
        rows, margin = rows.assign(group=region), outputs.study.controls.margin
        cells = tables.by_row(rows, {"group": "Region", "subject": "Model"}, ["auroc"])
        caption = f"AUROC on each region. The band is chance, 0.5 ± {margin:g}."
        blocks += [Heading(name)] * (len(outputs.study.tasks) > 1)
        blocks.append(Figure(f"controls_{name}", control_intervals(rows, margin), caption))
        blocks.append(Table(cells.assign(Tiles=rows["note"].to_numpy()), "The figures", folded=True))
    told = []
    for check, region in REGIONS.items():
        findings = pick(outputs.findings, check=check)
        parts = [
            f"{verb} ({wording.listing(list(own['subject'].unique()), 3)})"
            for status, verb in VERBS.items()
            if len(own := pick(findings, status=status))
        ]
        told += [f"On {region}: {'; '.join(parts)}."] * bool(parts)
    result = " ".join(told) or "Not assessed."
    return Section(STAGE, "Negative controls", result, blocks, HOW_TO_READ * bool(blocks))
