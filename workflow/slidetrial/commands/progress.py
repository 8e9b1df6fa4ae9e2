"""Snakemake's messages, boiled down to a line for each finished step."""

import re
import subprocess
import sys
from collections import deque
from collections.abc import Mapping, Sequence
from pathlib import Path

FINISHED = re.compile(r"Finished jobid: \d+ \(Rule: (\w+)\)")
COUNTED = re.compile(r"(\d+) of (\d+) steps")
FAULT = re.compile(r"\w*(Error|Exception)\b|.*: error: ")
KEPT_LINES = 40


def call_snakemake(
    command: Sequence[str], folder: Path, environment: Mapping[str, str], verbatim: bool
) -> int:
    """Return its exit status. Jobs write straight to the terminal, and a failed one states its own cause."""
    if verbatim:
        return subprocess.run(command, cwd=folder, env=environment, check=False).returncode
    recent: deque[str] = deque(maxlen=KEPT_LINES)
    faults: list[str] = []
    rule = ""
    with subprocess.Popen(
        command, cwd=folder, env=environment, stderr=subprocess.PIPE, text=True, errors="replace"
    ) as process:
        for line in process.stderr or ():
            recent.append(line)
            if finished := FINISHED.match(line):
                rule = finished[1].replace("_", " ")
            elif counted := COUNTED.match(line):
                print(f"[{counted[1]}/{counted[2]}] {rule}", flush=True)
            elif line.startswith(("Nothing to be done", "Creating conda environment")):
                print(line, end="", flush=True)
            elif faults or FAULT.match(line):
                faults.append(line)
    if process.returncode:
        failed = dict.fromkeys(re.findall(r"Error in rule (\w+)", "".join(faults)))
        told = f"Failed: {', '.join(failed)}. Snakemake's log is in {folder / '.snakemake' / 'log'}.\n"
        print(told if failed else "".join(faults[:KEPT_LINES] or recent), end="", file=sys.stderr)
    return process.returncode
