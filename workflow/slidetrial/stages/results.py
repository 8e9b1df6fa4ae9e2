"""The two shapes in which every stage answers: estimates and findings."""

from dataclasses import asdict, dataclass, field, replace
from typing import Literal

import pandas as pd

from slidetrial import layout
from slidetrial.files import write_csv, write_parquet
from slidetrial.stats import Estimate

Status = Literal["pass", "fail", "inconclusive", "not_assessed"]

ESTIMATE_TYPES = (
    dict.fromkeys(("stage", "task", "test_set", "subject", "group", "metric"), "str")
    | dict.fromkeys(("estimate", "se", "lower", "upper", "p_value"), "float64")
    | dict.fromkeys(("n", "n_patients"), "Int64")
    | dict.fromkeys(("method", "note"), "str")
)
FINDING_COLUMNS = ["check", "task", "subject", "group", "status", "summary"]


@dataclass(frozen=True)
class About:
    """What an estimate or a finding is about."""

    task: str = ""
    subject: str = ""
    test_set: str = "all"
    group: str = ""

    def within(self, column: str, value: object) -> "About":
        return replace(self, group="; ".join(filter(None, (self.group, f"{column}={value}"))))


@dataclass
class Results:
    """Collects one job's answers. `prefix` keeps apart the files of several jobs in one stage."""

    stage: str
    prefix: str = ""
    estimates: list[dict[str, object]] = field(default_factory=list)
    findings: list[dict[str, object]] = field(default_factory=list)
    details: dict[str, list[pd.DataFrame]] = field(default_factory=dict)
    _added: dict[tuple[About, str], Estimate] = field(default_factory=dict)

    def add(self, about: About, estimates: dict[str, Estimate], note: str = "") -> None:
        for metric, estimate in estimates.items():
            self._added[about, metric] = estimate
            row = {"stage": self.stage, **asdict(about), "metric": metric, **asdict(estimate)}
            self.estimates.append(row | {"note": "; ".join(filter(None, (estimate.note, note)))})

    def has(self, about: About, metric: str) -> bool:
        return (about, metric) in self._added

    def get(self, about: About, metric: str) -> Estimate:
        """An estimate that was added before."""
        return self._added[about, metric]

    def find(self, check: str, about: About, status: Status | str, summary: str) -> None:
        """`summary` is shown in the report, so it holds no slide or patient id and no path."""
        self.findings.append({"check": check, **asdict(about), "status": status, "summary": summary})

    def detail(self, name: str, table: pd.DataFrame, about: About | None = None) -> None:
        """Add rows to a detail table, with the columns of `about` in front."""
        if about:
            table = pd.concat([pd.DataFrame(asdict(about), index=table.index), table], axis=1)
        self.details.setdefault(name, []).append(table)

    def write(self, *details: str) -> None:
        """Write everything. The named detail tables exist even when empty, and as CSV when not."""
        estimates = pd.DataFrame(self.estimates, columns=list(ESTIMATE_TYPES)).astype(ESTIMATE_TYPES)
        findings = pd.DataFrame(self.findings, columns=FINDING_COLUMNS, dtype="str")
        for name in {*details, *self.details}:
            table = pd.concat(self.details.get(name, [pd.DataFrame()]), ignore_index=True)
            write_table(self.stage, name, table)
        write_table(self.stage, f"{self.prefix}estimates", estimates)
        write_table(self.stage, f"{self.prefix}findings", findings)


def write_table(stage: str, name: str, table: pd.DataFrame) -> None:
    """A detail table: Parquet for later jobs, CSV for people."""
    path = layout.table(stage, name)
    write_parquet(path, table)
    if table.empty:
        path.with_suffix(".csv").unlink(missing_ok=True)
    else:
        write_csv(path.with_suffix(".csv"), table)
