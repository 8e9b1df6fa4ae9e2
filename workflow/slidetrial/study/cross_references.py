"""Names in one part of the protocol that must exist in another."""

import math
from collections.abc import Iterable, Iterator

from slidetrial.errors import choices
from slidetrial.stats import METRICS
from slidetrial.study.analysis_settings import Criterion
from slidetrial.study.monitoring_settings import CASE_MIX
from slidetrial.study.protocol import Study
from slidetrial.study.task import Task
from slidetrial.study.yaml_text import Place

Faults = Iterator[tuple[Place, str]]
MODEL_METRICS = [n for n, m in METRICS.items() if m.needs in ("call", "score", "probabilities")]
OUTLINE_METRICS = [name for name, metric in METRICS.items() if metric.needs == "outlines"]
RESERVED_TEST_SETS = ("all", "tune", "out_of_fold")


def broken_references(study: Study) -> Faults:
    yield from _tasks(study)
    yield from _models(study)
    yield from _test_sets(study)
    for number, criterion in enumerate(study.criteria):
        yield from _criterion(study, criterion, ("criteria", number), [*MODEL_METRICS, *OUTLINE_METRICS])
        narrowed = criterion.test_set != "all" or criterion.subgroup or criterion.cut or criterion.class_
        if criterion.metric in OUTLINE_METRICS and narrowed:
            remedy = "Remove `test_set`, `subgroup`, `cut` and `class`."
            yield ("criteria", number), f"{criterion.metric} is judged on the whole test split. {remedy}"
    yield from _claims(study)


def applies(criterion: Criterion, name: str, task: Task) -> bool:
    """Whether a criterion can be judged on a task."""
    if criterion.task not in (None, name) or criterion.cut not in (None, *task.cuts):
        return False
    if criterion.class_ not in (None, *task.classes):
        return False
    kind = "binary" if criterion.cut or criterion.class_ else task.type
    return kind in METRICS[criterion.metric].kinds and (criterion.metric != "icc" or kind == "continuous")


def _known(place: Place, name: str | None, known: Iterable[str], what: str) -> Faults:
    names = list(known)
    if name is not None and name not in names:
        yield place, f"'{name}' is not {what}. {choices(name, names)}"


def _tasks(study: Study) -> Faults:
    parts = {name: task for name, task in study.tasks.items() if task.graded and not task.sum_of}
    for name, task in study.tasks.items():
        place = ("tasks", name, "sum_of")
        for part in task.sum_of:
            yield from _known(place, part, parts, "an ordinal or continuous task")
        members = [parts[part] for part in task.sum_of if part in parts]
        if any(member.unit != task.unit for member in members):
            yield place, "A sum and its parts need the same `unit`."
        if members and any(member.points is None for member in (task, *members)):
            yield place, "A sum and its parts need numbers as classes. Map words to them with `values`."
        elif members and task.classes:
            totals = {0.0}
            for member in members:
                totals = {total + points for total in totals for points in member.points or [math.nan]}
            if not totals <= set(task.points or []):
                yield place, "Some sums are not among the classes. List them all, or use `type: continuous`."
        method = study.agreement.consensus
        if (method == "median" and task.type == "multiclass") or (
            method in ("majority", "dawid_skene") and task.type == "continuous"
        ):
            yield ("agreement", "consensus"), f"A {task.type} task has no {method} consensus. Remove the key."


def _models(study: Study) -> Faults:
    clinics = [name for name, spec in study.test_sets.items() if spec.prevalence]
    for name, model in study.models.items():
        place = ("models", name)
        yield from _known((*place, "task"), model.task, study.tasks, "a task")
        if name not in study.imported and model.task is None and len(study.tasks) > 1:
            yield place, "Say which `task` this network answers."
        if name not in study.imported and study.slides is None:
            yield place, "A network needs a `slides` table with a `path` column."
        if getattr(model, "aggregate", None) == "regions" and any(
            t.type != "binary" for n, t in study.tasks.items() if model.task in (None, n)
        ):
            yield (*place, "aggregate"), "Regions are lesions or not, so they need a binary task."
        if model.threshold:
            yield from _known((*place, "threshold"), model.threshold.test_set, clinics, "a prevalence set")
            if all(t.type != "binary" for n, t in study.tasks.items() if model.task in (None, n)):
                yield (*place, "threshold"), "Only a binary task has a threshold. A graded one has `cuts`."


def _test_sets(study: Study) -> Faults:
    for name, spec in study.test_sets.items():
        place = ("test_sets", name)
        if name in RESERVED_TEST_SETS:
            yield place, f"The name '{name}' is taken. Choose another."
        yield from _known((*place, "task"), spec.task, study.tasks, "a task")
        if spec.enrich and spec.enrich.borderline and study.ratings is None:
            yield place, "Borderline cases are those on which raters split. Add a `ratings` table."
        for task_name, task in study.tasks.items():
            if spec.task not in (None, task_name):
                continue
            if spec.enrich and not task.classes and ("label" in spec.enrich.by or spec.enrich.balance):
                yield place, "A continuous label makes no strata. Enrich `by` other columns."
            if spec.prevalence and not spec.by:
                known = [*task.classes, *(task.cuts if len(spec.prevalence) == 1 else ())]
                for key in spec.prevalence:
                    yield from _known((*place, "prevalence"), key, known, f"a class of task '{task_name}'")


def _claims(study: Study) -> Faults:
    metrics = [*MODEL_METRICS, *CASE_MIX]
    for name, model in study.models.items():
        place = ("models", name, "claims")
        if not isinstance(model.claims, list):
            yield from _known(place, model.claims.test_set, ["all", *study.test_sets], "a test set")
            continue
        for number, claim in enumerate(model.claims):
            unknown = list(_known((*place, number), claim.metric, metrics, "a model's metric"))
            yield from unknown or _criterion(study, claim.criterion(name), (*place, number), metrics)


def _criterion(
    study: Study, criterion: Criterion, place: Place, metrics: Iterable[str] = MODEL_METRICS
) -> Faults:
    faults = [
        *_known(place, criterion.metric, metrics, "a model's metric"),
        *_known(place, criterion.test_set, ["all", *study.test_sets], "a test set"),
        *_known(place, criterion.model, study.models, "a model"),
        *_known(place, criterion.task, study.tasks, "a task"),
        *_known(place, criterion.cut, (c for t in study.tasks.values() for c in t.cuts), "a cut"),
        *_known(place, criterion.class_, (c for t in study.tasks.values() for c in t.classes), "a class"),
    ]
    yield from faults
    if faults:
        return
    if criterion.metric.endswith("_at_recall"):
        remedy = "Lock a threshold with `{sensitivity: ...}`, and judge `ppv` or `ruled_out`."
        yield (
            place,
            f"{criterion.metric} picks its threshold on the test data, so it only describes. {remedy}",
        )
    served = [n for n in study.tasks if criterion.test_set in ("all", *study.test_sets_of(n))]
    if not any(applies(criterion, name, study.tasks[name]) for name in served):
        yield place, f"No task here has {criterion.metric}. A binary metric needs a `cut` or a `class`."
    low, high = METRICS[criterion.metric].bounds
    if any(b is not None and not low <= b <= high for b in (criterion.at_least, criterion.at_most)):
        yield place, f"{criterion.metric} lies between {low:g} and {high:g}. Write 90% as 0.9."
