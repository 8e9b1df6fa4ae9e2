"""How well the models do, led by the metrics of their intended use."""

from slidetrial.report import wording
from slidetrial.report.blocks import Block, Section
from slidetrial.report.outputs import Outputs, pick
from slidetrial.report.sections.performance import clinic, comparisons, overview
from slidetrial.report.sections.performance.view import View

HOW_TO_READ = (
    "Sensitivity, specificity and AUROC carry over to a clinic that sees the same kinds of case. Predictive "
    "values, workload and calibration do not: they change with prevalence, so read them in a "
    "clinic's column. "
)
HOW_TO_READ_SCALES = (
    "Kappa, the ICC and R² are 1 for perfect agreement, and fall wherever the cases are more "
    "alike, so compare "
    "them only on the same cases. A bias above 0 means that the model reads higher than the reference. The "
    "limits of agreement hold 95% of its errors."
)


def section(outputs: Outputs) -> Section:
    blocks: list[Block] = []
    told = []
    for name in outputs.study.tasks:
        for view in View.each(outputs, name):
            told += [_sentence(view, model) for model in view.models if not view.cut]
            for part in (overview, clinic, comparisons):
                blocks += part.blocks(view)
    if not blocks:
        return Section("performance", "Performance", "Not assessed: no model was evaluated.")
    tasks = outputs.study.tasks.values()
    advice = HOW_TO_READ * any(task.cuts or not task.graded for task in tasks)
    advice += HOW_TO_READ_SCALES * any(task.graded for task in tasks)
    return Section("performance", "Performance", "\n".join(told[:8]), blocks, advice)


def _sentence(view: View, model: str) -> str:
    test_set = view.clinic if view.clinic and view.task.intended_use == "triage" else "all"
    rows = pick(view.rows(), subject=model, test_set=test_set).dropna(subset="estimate").set_index("metric")
    told = [
        f"{wording.in_sentence(m)} {wording.interval(rows.loc[m], m)}"
        for m in view.leading
        if m in rows.index
    ]
    where = (f" for {view.name}" if len(view.outputs.study.tasks) > 1 else "") + f" on '{test_set}'" * (
        test_set != "all"
    )
    return f"{model}{where}: {wording.listing(told[:3]) or 'nothing could be estimated'}."
