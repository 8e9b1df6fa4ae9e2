"""What the stages that need images say of a study without any. It takes no job and no image library."""

from slidetrial.report import wording
from slidetrial.stages.performance.criteria import stated
from slidetrial.stages.results import About, Results
from slidetrial.stats import METRICS, verdict
from slidetrial.study.cross_references import applies
from slidetrial.study.protocol import Study

NO_HEAT = (
    "No model gives a heat map. That needs a `network` or `train` model that classifies tiles, and a slides "
    "table with `path` and `outlines`."
)


def unassessed(study: Study) -> list[Results]:
    localisation = Results("localisation")
    localisation.find("localisation", About(), "not_assessed", NO_HEAT)
    judge_criteria(study, localisation)
    controls = Results("controls")
    for check, columns in (
        ("background_control", "`path`"),
        ("lesion_free_control", "`path` and `outlines`"),
    ):
        controls.find(check, About(), "not_assessed", f"It needs images. Add {columns} to the slides table.")
    return [localisation, controls]


def judge_criteria(study: Study, results: Results) -> None:
    """The criteria on FROC and Dice. Slides without a result already count against the model in both."""
    for criterion in (c for c in study.criteria if METRICS[c.metric].needs == "outlines"):
        models = [criterion.model] if criterion.model else list(study.models) or [""]
        tasks = [name for name, task in study.tasks.items() if applies(criterion, name, task)]
        for about in (About(task, model) for task in tasks for model in models):
            if not results.has(about, criterion.metric):
                why = "it needs a heat map from this model, and outlines of the test slides."
                results.find("criterion", about, "not_assessed", f"{stated(criterion)}: {why}")
                continue
            found = results.get(about, criterion.metric)
            why = f"it is {wording.interval(found, criterion.metric)}. {wording.sentence(found.note)}"
            status = verdict(found, criterion.at_least, criterion.at_most)
            results.find("criterion", about, status, f"{stated(criterion)}: {why.strip()}")
