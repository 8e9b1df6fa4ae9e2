"""`slidetrial demo`."""

import os
import sys
from pathlib import Path

from slidetrial import bundle
from slidetrial.commands.folder import fill_once
from slidetrial.simulate.design import DEMO
from slidetrial.simulate.write import write_cohort

DATA_IN_CHECKOUT = "../resources/demo/"


def write_demo(folder: Path, cores: int | None = None) -> Path:
    print("The demo is simulated: its slides, patients and raters come from a program.", file=sys.stderr)
    protocol = bundle.DEMO_STUDY.read_text(encoding="utf-8").replace(DATA_IN_CHECKOUT, "")
    workers = cores or os.cpu_count() or 1
    return fill_once(folder, protocol, lambda target: write_cohort(target, DEMO, workers=workers))
