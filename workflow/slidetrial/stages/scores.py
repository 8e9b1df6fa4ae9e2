"""The one table of scores, from networks and from predictions files, and each unit's decision."""

from functools import reduce

import numpy as np
import pandas as pd

from slidetrial import layout
from slidetrial.files import write_csv, write_parquet
from slidetrial.stages.cases import BASELINE, class_scores, has_result, load_cases
from slidetrial.stages.reads import combine
from slidetrial.stages.results import Results
from slidetrial.stages.thresholds import lock_threshold
from slidetrial.stages.units import from_points, to_points, unit_of_slide
from slidetrial.study.protocol import Study
from slidetrial.study.task import Task

KEYS = ["model", "task", "condition"]
TYPES = dict.fromkeys((*KEYS, "id", "fold", "reason"), "str") | {
    "score": "float64",
    "call": "float64",
    "probabilities": "object",
    "is_probability": "bool",
}
ROUNDING_PER_CLASS = 0.01
NOT_PREDICTED = "no prediction"


def run(study: Study) -> None:
    slides = pd.read_parquet(layout.SLIDES)
    table = _gather(study)
    results = Results("infer")
    scores, decisions, thresholds = list[pd.DataFrame](), list[pd.DataFrame](), []
    for model in study.models:
        by_task: dict[str, pd.DataFrame] = {}
        for name, task in sorted(study.tasks.items(), key=lambda item: bool(item[1].sum_of)):
            rows = table[(table["model"] == model) & (table["task"] == name)]
            if len(rows):
                rows = _completed(study, model, task, _with_unscored(rows, slides))
                by_task[name] = by_unit(rows, slides, task)
            elif task.sum_of and set(task.sum_of) <= by_task.keys():
                by_task[name] = summed(study, name, by_task)
            else:
                continue
            locked = lock_threshold(study, model, name, load_cases(study, name), by_task[name], results)
            thresholds.append(locked)
            if task.type == "binary" and study.models[model].threshold:
                rows, by_task[name] = (called(t, locked["threshold"]) for t in (rows, by_task[name]))
            scores.append(rows)
        decisions += by_task.values()
    everything = _stacked(scores, TYPES | {"level": "str"})
    write_parquet(layout.SCORES, everything)
    write_parquet(layout.DECISIONS, _stacked(decisions, TYPES))
    write_csv(layout.SCORES_CSV, _for_people(study, everything))
    columns = ["model", "task", "rule", "target", "threshold", "assurance", "note"]
    results.detail("thresholds", pd.DataFrame(thresholds, columns=columns))
    results.write()


def _stacked(tables: list[pd.DataFrame], types: dict[str, str]) -> pd.DataFrame:
    empty = pd.DataFrame(columns=list(types)).astype(types)
    return pd.concat([empty, *filter(len, tables)], ignore_index=True)[list(types)].astype(types)


def _gather(study: Study) -> pd.DataFrame:
    imported = pd.read_parquet(layout.PREDICTIONS)
    conditions = ("rerun:" + imported["run"].astype(str)).where(imported["run"] > 1, BASELINE)
    tables = [imported.assign(condition=conditions, reason=None)]
    if len(study.imported) < len(study.models):
        run = pd.read_parquet(layout.NETWORK_SCORES).rename(columns={"slide_id": "id"})
        numeric = run["task"].isin([name for name, task in study.tasks.items() if task.type == "continuous"])
        values = {"call": run["score"].where(numeric), "score": run["score"].mask(numeric)}
        tables.append(run.assign(level="slide_id", fold=None, **values))
    return _stacked([t.assign(is_probability=False) for t in tables], TYPES | {"level": "str"})


def _with_unscored(rows: pd.DataFrame, slides: pd.DataFrame) -> pd.DataFrame:
    """A test slide that a model's file leaves out is one without a result; it must not vanish."""
    first = rows.iloc[0]
    wanted = slides.loc[(slides["split"] == "test") & slides["rescan_of"].isna(), first["level"]].unique()
    absent = pd.Index(wanted).difference(rows.loc[rows["condition"] == BASELINE, "id"])
    blank = pd.DataFrame({"id": absent, "condition": BASELINE} | dict(first[["model", "task", "level"]]))
    return pd.concat([rows, blank], ignore_index=True)


def _completed(study: Study, model: str, task: Task, rows: pd.DataFrame) -> pd.DataFrame:
    """Say whether the scores are probabilities, call the likeliest class, and blank partial answers."""
    settings = study.models[model]
    chances = class_scores(rows["probabilities"], len(task.classes))
    given = rows["probabilities"].notna()
    if given.any():
        total = chances[given].sum(axis=1)
        fits = (chances[given] >= 0).all() and (
            abs(total - 1) <= ROUNDING_PER_CLASS * len(task.classes)
        ).all()
        if rows["call"].isna().all():
            rows = rows.assign(call=pd.Series(np.nan_to_num(chances).argmax(axis=1), rows.index).where(given))
    else:
        is_area = settings.probabilities is None and getattr(settings, "aggregate", None) == "area"
        fits = rows["score"].notna().any() and rows["score"].dropna().between(0, 1).all() and not is_area
    parts = [part for part in ("score", "call", "probabilities") if rows[part].notna().any()]
    whole = rows[parts].notna().all(axis=1) & bool(parts)
    return rows.assign(
        **{part: rows[part].where(whole) for part in parts},
        reason=rows["reason"].fillna(NOT_PREDICTED).mask(whole),
        is_probability=bool(fits) and settings.probabilities is not False,
    )


def by_unit(rows: pd.DataFrame, slides: pd.DataFrame, task: Task) -> pd.DataFrame:
    """A unit has a result only if each of its slides has one: the missing one may hold the lesion."""
    if rows["level"].iloc[0] != "slide_id":
        return rows
    unit = unit_of_slide(slides, task)
    if task.unit == "slide":
        return rows[rows["id"].isin(unit.index)]
    tables = []
    for _, own in rows[rows["id"].isin(unit.index)].groupby("condition", sort=False):
        first = own.iloc[0]
        own = own.set_index("id").reindex(unit.index[unit.isin(unit[own["id"]])])
        groups = own.assign(whole=has_result(own)).groupby(unit[own.index].to_numpy())
        table = _combined(own, unit, task).where(groups["whole"].all(), axis=0)
        table["reason"] = groups["reason"].first().fillna(NOT_PREDICTED).mask(groups["whole"].all())
        table["fold"] = groups["fold"].first()
        kept = first["is_probability"] and (task.type == "binary" or task.combination == "mean")
        tables.append(table.assign(**first[KEYS], is_probability=bool(kept)).reset_index(names="id"))
    return pd.concat(tables, ignore_index=True)


def _combined(own: pd.DataFrame, unit: pd.Series, task: Task) -> pd.DataFrame:
    groups = unit[own.index].to_numpy()
    table = own[["score"]].groupby(groups).agg(task.combination).assign(probabilities=None)
    if task.combination == "max" or own["probabilities"].isna().all():
        return table.assign(call=combine(own[["call"]], unit, task, "A model's labels")["call"])
    chances = pd.DataFrame(class_scores(own["probabilities"], len(task.classes))).groupby(groups).mean()
    return table.assign(probabilities=list(chances.to_numpy()), call=chances.to_numpy().argmax(axis=1))


def summed(study: Study, name: str, by_task: dict[str, pd.DataFrame]) -> pd.DataFrame:
    task = study.tasks[name]
    calls = (by_task[part].set_index(["model", "condition", "id"])["call"] for part in task.sum_of)
    points = (to_points(call, study.tasks[part]) for call, part in zip(calls, task.sum_of, strict=True))
    total = from_points(reduce(pd.Series.add, points), task).rename("call").reset_index()
    reason = pd.Series("a part of the sum has no result", total.index).where(total["call"].isna())
    return total.assign(task=name, score=np.nan, reason=reason, is_probability=False)


def called(rows: pd.DataFrame, threshold: object) -> pd.DataFrame:
    decided = rows["score"].notna() & pd.notna(threshold)
    return rows.assign(call=(rows["score"] >= threshold).astype(float).where(decided))


def _for_people(study: Study, scores: pd.DataFrame) -> pd.DataFrame:
    columns = ["slide_id", "model", "condition", "score", "status", "task", "label", "reason"]
    tables = [pd.DataFrame(columns=columns)]
    for name, rows in scores.groupby("task", sort=False):
        task = study.tasks[name]
        table = rows.assign(
            slide_id=rows["id"],
            score=rows["score" if task.classes else "call"],
            status=np.where(has_result(rows), "ok", "no_result"),
            label=rows["call"].map(dict(enumerate(task.classes))),
        )[columns]
        if rows["probabilities"].notna().any():
            table[[f"score_{c}" for c in task.classes]] = class_scores(
                rows["probabilities"], len(task.classes)
            )
        tables.append(table)
    return pd.concat(tables[1:] or tables, ignore_index=True)
