"""Time a simulated study of tables alone: `python tests/benchmarks/table_study.py SLIDES`.

The study has 5 raters who read twice, 10 subgroup columns, one model and three test sets. Memory is the
largest sum over all processes at any moment, sampled ten times a second.
"""

import contextlib
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

from slidetrial.simulate.design import Design
from slidetrial.simulate.write import write_cohort

PROTOCOL = """
task: {type: binary, classes: [benign, bcc], use: triage}
slides: slides.csv
ratings: ratings.csv
models:
  vendor: {predictions: vendor.csv, threshold: 0.5, trained_on: vendor_training.csv}
test_sets:
  enriched: {enrich: {by: [label, site], at_least: 20}}
  clinic: {prevalence: {bcc: 0.01}}
audit: {follows_label: [diagnosis]}
criteria:
  - {metric: sensitivity, at_least: 0.85}
  - {metric: ppv, test_set: clinic, at_least: 0.1}
"""
SLIDES_PER_PATIENT = 1.64
STRUCTURE = ("slide_id", "patient_id", "split", "date", "rescan_of", "label")


def write(folder, slides):
    design = Design(patients=round(slides / SLIDES_PER_PATIENT), irrelevant_columns=4)
    table = write_cohort(folder, design, images=False).slides
    table.assign(split="test").to_csv(folder / "slides.csv", index=False)
    (folder / "vendor_training.csv").write_text("patient_id,site\nelsewhere,elsewhere\n")
    columns = [name for name in table if name not in STRUCTURE]
    (folder / "study.yaml").write_text(f"{PROTOCOL}subgroups: {columns}\n")
    print(f"{len(table):,} slides, {len(columns)} subgroup columns")


def measure(folder):
    started, peak = time.perf_counter(), 0
    run = psutil.Popen(
        [Path(sys.executable).with_name("slidetrial"), "run", folder], stdout=subprocess.DEVNULL
    )
    while run.poll() is None:
        with contextlib.suppress(psutil.NoSuchProcess):
            peak = max(
                peak, sum(process.memory_info().rss for process in (run, *run.children(recursive=True)))
            )
        time.sleep(0.1)
    assert run.returncode == 0
    times = psutil.Process().cpu_times()
    cpu = times.children_user + times.children_system
    print(f"{time.perf_counter() - started:.1f} s, {cpu:.1f} CPU s, {peak / 1e9:.2f} GB")
    for log in sorted((folder / "results" / "logs").glob("*.log")):
        print(f"  {log.stem:<16}{log.read_text().strip()}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        target = Path(sys.argv[2] if len(sys.argv) > 2 else scratch)
        write(target, int(sys.argv[1]))
        measure(target)
