"""The page on statistics stays true. Run this file to rewrite its table of metrics."""

import re
import subprocess
import sys
from pathlib import Path

from slidetrial import stats

PAGE = Path(__file__).parents[2] / "docs" / "statistics.md"
MARK = "<!-- The table below is written by: python tests/stats/test_documentation.py -->"


def current_page():
    rows = [
        f"| `{name}`{'*' * metric.prevalence_dependent} | {', '.join(metric.kinds)} | {metric.definition} |"
        for name, metric in stats.METRICS.items()
    ]
    table = "\n".join(["| Name | Tasks | Definition |", "|---|---|---|", *rows])
    return f"{PAGE.read_text('utf-8').split(MARK)[0]}{MARK}\n\n{table}\n"


def test_the_table_of_metrics_is_current():
    assert PAGE.read_text("utf-8") == current_page(), f"run: python {__file__}"


def test_the_example_runs():
    names = {}
    exec(re.search(r"```python\n(.*?)```", PAGE.read_text("utf-8"), re.DOTALL)[1], names)
    assert names["study"]["auroc"].lower > 0.9


def test_every_exported_function_is_on_the_page():
    functions = [name for name in stats.__all__ if name.islower() and callable(getattr(stats, name))]
    assert [name for name in functions if f"`{name}" not in PAGE.read_text("utf-8")] == []


def test_the_catalogue_loads_no_numerical_library():
    code = "import sys; from slidetrial.stats import METRICS; sys.exit('numpy' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


if __name__ == "__main__":
    PAGE.write_text(current_page(), "utf-8")
