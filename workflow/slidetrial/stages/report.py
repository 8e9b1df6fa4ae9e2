"""Gather every stage's answers into the public tables, and write the report."""

from pathlib import Path

import pandas as pd

from slidetrial import layout
from slidetrial.files import write_csv
from slidetrial.report.outputs import Outputs
from slidetrial.report.page import write_report
from slidetrial.stages.provenance import write_provenance
from slidetrial.stages.results import FINDING_COLUMNS
from slidetrial.stages.without_images import unassessed
from slidetrial.study.protocol import Study


def run(study: Study, *inputs: str) -> None:
    """`inputs` are the stages' files, in the order of the report."""
    paths = list(dict.fromkeys(map(Path, inputs)))
    estimates = pd.concat(
        [pd.read_parquet(p) for p in paths if p.stem.endswith("estimates")], ignore_index=True
    )
    findings = pd.concat(
        [pd.read_parquet(p).assign(stage=p.parent.name) for p in paths if p.stem.endswith("findings")],
        ignore_index=True,
    )
    for stage in unassessed(study):
        if all(path.parent.name != stage.stage for path in paths):
            told = pd.DataFrame(stage.findings, columns=FINDING_COLUMNS, dtype="str")
            findings = pd.concat([findings, told.assign(stage=stage.stage)], ignore_index=True)
    outputs = Outputs(study, estimates, findings)
    write_csv(layout.ESTIMATES, estimates)
    write_csv(layout.FINDINGS, findings.drop(columns="stage"))
    write_csv(layout.CODES, outputs.codes)
    write_report(outputs, write_provenance(study))
