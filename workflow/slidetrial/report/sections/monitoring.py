"""The model in this laboratory: the developer's claims, recalibration, and drift."""

from collections.abc import Iterator

import pandas as pd

from slidetrial.report import tables, wording
from slidetrial.report.blocks import Block, Figure, Heading, Section, Table, Text
from slidetrial.report.figures.monitoring import before_and_after, control_charts, overview
from slidetrial.report.outputs import Outputs, pick

TITLE = "Site verification and drift"
CALIBRATION = ("brier", "calibration_slope", "observed_over_expected")
MOST_ROWS = 60
MOST_CHARTS = 5
USUAL_CHARTS = (
    "mean score",
    "mean answer",
    "AUROC",
    "observed minus expected",
    "mean absolute error",
    "accuracy",
)
HOW_TO_READ = (
    "A CUSUM adds up how far each period lies from the baseline, so it catches a slow drift as well as a "
    "jump, and it starts again after an alarm. An alarm is a reason to look, and says that something "
    "changed, not why. Calibration can decay while AUROC holds, and inputs can change while accuracy holds."
)


def section(outputs: Outputs) -> Section:
    blocks = [*_claims(outputs), *_recalibration(outputs), *_drift(outputs)]
    told = list(_sentences(outputs)) or ["Not assessed: there was nothing to verify, recalibrate or chart."]
    advice = HOW_TO_READ * (len(outputs.table("monitoring", "charts")) > 0)
    return Section("monitoring", TITLE, "\n".join(told), blocks, advice)


def _sentences(outputs: Outputs) -> Iterator[str]:
    claims = outputs.status("site_verification")
    if (claims != "not_assessed").any():
        held, failed = (claims == "pass").sum(), (claims == "fail").sum()
        yield f"Of {wording.count(len(claims), 'claim')}, {held} held here and {failed} failed."
    if len(outputs.table("monitoring", "recalibration")):
        yield "Probabilities were recalibrated on the tune split, for comparison only."
    points, alarms = outputs.table("monitoring", "charts"), outputs.table("monitoring", "alarms")
    if len(points) and (settings := outputs.study.monitoring):
        span = wording.count(points["period"].nunique(), settings.period)
        if alarms.empty:
            yield f"No chart raised an alarm in {span}."
        else:
            closed = f", and {alarms['acknowledged'].sum()} of them acknowledged" * bool(
                alarms["acknowledged"].any()
            )
            raised, first = wording.count(len(alarms), "alarm"), alarms["period"].iloc[0]
            yield f"The charts raised {raised} in {span}, the first in {first}{closed}."


def _claims(outputs: Outputs) -> Iterator[Block]:
    if (claims := outputs.table("monitoring", "claims")).empty:
        return
    places = claims.assign(test_set=claims["test_set"].replace("all", ""))
    columns = ["task"] * (len(outputs.study.tasks) > 1) + ["subject", "test_set", "group"]
    cells = {
        "Model": [" · ".join(filter(None, row)) for row in places[columns].to_numpy()],
        "Metric": claims["metric"].map(wording.label),
        "Claimed": [wording.number(row.claimed, row.metric) for row in claims.itertuples()],
        "Here": tables.shown(claims),
    }
    yield Heading("The developer's claims")
    yield Table(pd.DataFrame(cells), "A case mix unlike the developer's can explain a figure unlike theirs.")


def _recalibration(outputs: Outputs) -> Iterator[Block]:
    if (fits := outputs.table("monitoring", "recalibration")).empty:
        return
    for (name, model), own in fits.groupby(["task", "subject"], sort=False):
        rows = outputs.select(stage="monitoring", task=name, subject=model)
        rows = rows[rows["group"].str.startswith("recalibration=")]
        rows = rows.assign(group=rows["group"].str.removeprefix("recalibration="))
        formulas = [
            f"{wording.number(fit.intercept)} + {wording.number(fit.slope)} × logit on '{fit.test_set}'"
            for fit in own.itertuples()
        ]
        caption = (
            f"The new logit is {wording.listing(formulas)}, from {own['n_patients'].max():,} tune patients. "
            "The intervals take it as fixed. Every other result uses the original scores."
        )
        yield Heading(outputs.heading(name, f"Recalibration of {model}"))
        yield Table(tables.by_row(rows, {"test_set": "Test set", "group": "Scores"}, CALIBRATION), caption)
        if len(curves := pick(outputs.table("monitoring", "reliability"), task=name, subject=model)):
            yield Figure(
                f"recalibration_{name}_{model}", before_and_after(curves), "Reliability on the test split."
            )


def _named(outputs: Outputs, points: pd.DataFrame) -> pd.DataFrame:
    task = (points["task"] + " · ").where((points["family"] != "inputs") & (len(outputs.study.tasks) > 1), "")
    return points.assign(name=task + points["subject"] + ": " + points["chart"])


def _drift(outputs: Outputs) -> Iterator[Block]:
    points, settings = outputs.table("monitoring", "charts"), outputs.study.monitoring
    if points.empty or settings is None:
        return
    points, alarms = _named(outputs, points), _named(outputs, outputs.table("monitoring", "alarms"))
    periods = pd.Index(points.sort_values("period_end")["period"].unique())
    alarmed = list(alarms.sort_values("family", key=lambda f: f == "inputs", kind="stable")["name"].unique())
    first = list(dict.fromkeys([*alarmed, *points.loc[points["chart"].isin(USUAL_CHARTS), "name"]]))
    names = list(dict.fromkeys([*first, *points["name"]]))
    yield Heading("Drift")
    yield Text(
        f"Each {settings.period} is compared with the baseline, {settings.baseline[0]} to "
        f"{settings.baseline[1]}. If nothing changes, the chance of any alarm on any chart within "
        f"{settings.horizon} {settings.period}s is at most {wording.percent(settings.false_alarms)}."
    )
    caption = (
        "How near each chart came to its limit. A dot is an alarm, and grey is a period without the data."
    )
    yield Figure("drift_overview", overview(points[points["name"].isin(names[:MOST_ROWS])], periods), caption)
    drawn = points[points["name"].isin((first or names)[:MOST_CHARTS])]
    caption = (
        "The dotted line is the baseline, and diamonds are alarms. Every chart is in monitoring/charts.csv."
    )
    yield Figure("control_charts", control_charts(drawn, periods), caption)
    if len(alarms):
        remarks = alarms["acknowledged"].map({True: "Acknowledged. ", False: ""})
        remarks += alarms["reproduced"].map({True: "", False: "Raised before further data arrived."})
        cells = {"Period": alarms["period"], "Chart": alarms["name"]}
        cells |= {name.capitalize(): alarms[name].map(wording.number) for name in ("baseline", "value")}
        yield Table(pd.DataFrame(cells | {"Remark": remarks}), "Every alarm", folded=True)
    rows = outputs.select(stage="monitoring")
    for (name, model), own in rows[rows["group"].str.startswith("period=")].groupby(
        ["task", "subject"], sort=False
    ):
        own = own.assign(group=own["group"].str.removeprefix("period="))
        cells_by_period = tables.by_row(own, {"group": "Period"}, list(own["metric"].unique()))
        yield Table(
            cells_by_period,
            outputs.heading(name, f"Performance of {model} by {settings.period}"),
            folded=True,
        )
    if len(left := outputs.table("monitoring", "uncharted")):
        yield Table(left.rename(columns=str.capitalize), "Columns that are not charted", folded=True)
    if len(review := outputs.table("monitoring", "review")):
        yield Text(
            f"The review sample has {wording.count(review['id'].nunique(), 'case')}, of which "
            f"{review.loc[~review['labelled'], 'id'].nunique():,} await a label. "
            "The list is in monitoring/review.csv."
        )
