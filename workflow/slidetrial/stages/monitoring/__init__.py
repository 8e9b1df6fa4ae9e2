"""A model in a laboratory: the developer's claims verified, scores recalibrated, and drift over time.

Each part is imported only when the study has its inputs, so that a study without them does not wait.
"""

import pandas as pd

from slidetrial import layout
from slidetrial.stages.results import About, Results
from slidetrial.study.protocol import Study

DETAILS = ("claims", "recalibration", "reliability", "charts", "alarms", "uncharted", "review")
NEEDS = {
    "site_verification": "Give a model `claims`: the developer's figures, or another study's results.",
    "recalibration": "It needs a binary model's probabilities on a labelled `tune` split.",
    "drift": "It needs `monitoring` with a `baseline` period, and a `date` for each slide.",
}


def run(study: Study) -> None:
    results = Results("monitoring")
    if any(model.claims for model in study.models.values()):
        from slidetrial.stages.monitoring.verification import verify

        verify(study, results)
    tuned = (pd.read_parquet(layout.SLIDES, columns=["split"])["split"] == "tune").any()
    if study.models and tuned and study.recalibration != "none":
        from slidetrial.stages.monitoring.recalibration import recalibrate

        recalibrate(study, results)
    if study.monitoring:
        from slidetrial.stages.monitoring.drift import monitor

        monitor(study, study.monitoring, results)
    assessed = {finding["check"] for finding in results.findings}
    for check, needs in NEEDS.items():
        if check not in assessed and (check != "recalibration" or study.recalibration != "none"):
            results.find(check, About(), "not_assessed", needs)
    results.write(*DETAILS)
