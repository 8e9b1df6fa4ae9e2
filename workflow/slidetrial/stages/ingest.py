"""The user's tables, checked and typed."""

from slidetrial import layout
from slidetrial.files import write_parquet
from slidetrial.study.protocol import Study
from slidetrial.study.tables.inputs import read_inputs


def run(study: Study) -> None:
    inputs = read_inputs(study)
    write_parquet(layout.SLIDES, inputs.slides)
    write_parquet(layout.LABELS, inputs.labels)
    write_parquet(layout.RATINGS, inputs.ratings)
    write_parquet(layout.PREDICTIONS, inputs.predictions)
    write_parquet(layout.TRAINED_ON, inputs.trained_on)
