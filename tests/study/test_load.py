import pytest

from slidetrial import bundle
from slidetrial.errors import InputError
from slidetrial.study.load import load_study

BASE = "task: {type: binary, classes: [benign, bcc]}\nslides: slides.csv\n"


def refusal(path):
    with pytest.raises(InputError) as caught:
        load_study(path)
    return str(caught.value)


@pytest.mark.parametrize("path", [bundle.DEMO_STUDY, *bundle.EXAMPLES.glob("*.yaml")], ids=lambda p: p.name)
def test_the_bundled_studies_load(path):
    study = load_study(path)
    assert study.models or study.ratings


def test_scalars_stay_text(write_study):
    study = load_study(
        write_study("task: {type: Ordinal, classes: [no, yes, 010, 1.50]}\nslides: s.csv\nseed: 010")
    )
    assert study.task.classes == ["no", "yes", "010", "1.50"]
    assert study.seed == 10


def test_every_fault_is_listed_with_its_line_and_the_nearest_name(write_study):
    text = refusal(
        write_study(
            BASE + "subgroup: [site]\nmodels:\n  m:\n    predictions: p.csv\n    treshold: 1\nseed: x"
        )
    )
    assert "3 problems" in text
    assert "row 3" in text and "Did you mean 'subgroups'" in text
    assert "row 7" in text and "Did you mean 'threshold'" in text
    assert "row 8" in text


@pytest.mark.parametrize(
    ("extra", "told"),
    [
        ("seed: 1\nseed: 2", "given twice"),
        ("criteria: [{metric: sensitivty, at_least: 0.9}]", "Did you mean 'sensitivity'"),
        ("criteria: [{metric: sensitivity, at_least: 90}]", "Write 90% as 0.9"),
        ("criteria: [{metric: sensitivity}]", "at_least"),
        ("criteria: [{metric: rmse, at_most: 1}]", "No task here has rmse"),
        ("criteria: [{metric: ppv, test_set: clinic, at_least: 0.1}]", "not a test set"),
        ("test_sets: {c: {prevalence: {tumour: 0.1}}}", "not a class"),
        ("test_sets: {c: {prevalence: {bcc: 0.7, benign: 0.7}}}", "more than 1"),
        ("test_sets: {all: {prevalence: {bcc: 0.1}}}", "taken"),
        ("models: {m: {threshold: 0.5}}", "needs one of"),
        ("models: {m: {predictions: p.csv, threshold: {sensitivity: 0.9, specificity: 0.9}}}", "exactly one"),
        ("models: {m: {predictions: p.csv, threshold: nan}}", "finite"),
        ("robustness: {levels: {blurr: [1]}}", "Did you mean 'blur'"),
        ("models: {m: {network: m.onnx, mpp: 20}}", "20x is about 0.5"),
        ("models: {m: {network: m.onnx, top_k: 3}}", "only with `aggregate: top_k`"),
        ("models: {m: {network: m.onnx, threshold: 50}}", "between 0 and 1"),
        ("models: {m: {network: m.onnx, normalize: {mean: [124, 116, 104], std: [58, 57, 57]}}}", "by 255"),
        ("title: a: b", "Not YAML"),
    ],
)
def test_a_mistake_is_named(write_study, extra, told):
    assert told in refusal(write_study(BASE + extra))


def test_time_to_event_is_refused_by_name(write_study):
    assert "Time-to-event outcomes are not supported" in refusal(
        write_study("task: {type: survival}\nslides: s")
    )


def test_a_threshold_of_zero_is_a_threshold(write_study):
    study = load_study(write_study(BASE + "models: {m: {predictions: p.csv, threshold: 0}}"))
    assert (study.models["m"].threshold.rule, study.models["m"].threshold.value) == ("value", 0)


def test_expanding_aliases_and_deep_nesting_are_refused(write_study):
    laughs = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1}, ' * 9}]\n" for n in range(1, 12))
    assert "too large" in refusal(write_study(laughs))
    assert "too large" in refusal(write_study("a: " + "[" * 5000 + "]" * 5000))
    assert "too large" in refusal(write_study("a: &a [*a]"))


def test_a_job_cannot_read_what_it_did_not_declare(write_study):
    study = load_study(write_study(BASE))
    part = study.only(["task", "seed"])
    assert part.seed == study.seed and study.criteria == []
    with pytest.raises(AttributeError):
        _ = part.criteria
