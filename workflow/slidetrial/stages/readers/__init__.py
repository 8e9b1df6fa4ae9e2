"""The reader study: pathologists with and without the model, or on one modality and another."""

import pandas as pd

from slidetrial import layout
from slidetrial.stages.results import About, Results
from slidetrial.study.protocol import Study
from slidetrial.study.reader_settings import UNAIDED
from slidetrial.study.tables.ratings import ADJUDICATION

CHECK = "reader_study"
DETAILS = ("comparisons", "changes")


def run(study: Study) -> None:
    results = Results("readers")
    ratings = pd.read_parquet(layout.RATINGS)
    for name, task in study.tasks.items():
        baseline, others = arms_of(study, ratings[ratings["task"].isin(task.sum_of or [name])])
        if not others:
            summary = (
                "Add reads with `arm` set to `unaided` and `aided`, or to two modalities, to the ratings."
            )
            results.find(CHECK, About(name), "not_assessed", summary)
            continue
        # Imported late, so that a study without a second arm does not wait for the statistics to load.
        from slidetrial.stages.readers.arms import ReaderStudy
        from slidetrial.stages.readers.assessment import assess

        assess(ReaderStudy.load(study, name, ratings, baseline, others), results)
    results.write(*DETAILS)


def arms_of(study: Study, ratings: pd.DataFrame) -> tuple[str, list[str]]:
    """The baseline arm, and those to compare with it. A panel that only gives the reference is neither."""
    settings, own, arms = study.readers, study.agreement.arm.casefold(), list(ratings["arm"].unique())
    baseline = (settings.baseline or (UNAIDED if UNAIDED in arms else own)).casefold()
    wanted = [arm.casefold() for arm in settings.arms or ()] or [
        a for a in arms if a not in (own, ADJUDICATION)
    ]
    return baseline, [
        arm for arm in dict.fromkeys(wanted) if arm != baseline and {arm, baseline} <= set(arms)
    ]
