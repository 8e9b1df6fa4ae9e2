"""Cross-validation of the models that the study trained."""

from slidetrial.report import tables, wording
from slidetrial.report.blocks import Block, Figure, Section, Table
from slidetrial.report.figures.learning import learning_curve
from slidetrial.report.outputs import Outputs, pick

HOW_TO_READ = (
    "Each train patient was scored by a model that never saw them. That is internal validation: it shows "
    "whether more patients would help, and nothing of another laboratory. The intervals leave out how much "
    "training itself varies."
)


def section(outputs: Outputs) -> Section:
    blocks, told = list[Block](), []
    for model, rows in outputs.select(stage="train").groupby("subject", sort=False):
        (pooled,) = pick(rows, group="").itertuples()
        figure = f"{wording.in_sentence(pooled.metric)} is {wording.interval(pooled, pooled.metric)}"
        told.append(f"Out of fold, {model}'s {figure}.")
        on_curve = rows["group"].str.startswith("train_patients=")
        names = rows["group"].replace({"": "pooled", "folds=sd": "SD of the folds"}).str.replace("=", " ")
        cells = tables.by_row(rows.assign(group=names)[~on_curve], {"group": "Slides"}, [pooled.metric])
        blocks.append(Table(cells, str(model)))
        if on_curve.sum() > 1:
            blocks.append(Figure(f"learning_{model}", learning_curve(rows[on_curve]), f"How {model} learns."))
    return Section("train", "Cross-validation", " ".join(told), blocks, HOW_TO_READ)
