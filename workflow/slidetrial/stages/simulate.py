"""The demo's cohort, when plain Snakemake runs in a checkout."""

from pathlib import Path

from slidetrial.simulate.design import DEMO
from slidetrial.simulate.write import write_cohort
from slidetrial.study.protocol import Study


def run(study: Study, slides_table: str, workers: str) -> None:
    write_cohort(Path(slides_table).parent, DEMO, relative_to=study.path.parent, workers=int(workers))
