import json
from pathlib import Path

import pandas as pd
import pytest

from slidetrial import layout
from slidetrial.errors import InputError
from slidetrial.stages.imaging.shards import MOST_SLIDES, assign

FCN = "{train: fcn, tile_px: 32, mpp: 1, widths: [4, 8], epochs: 12, colour_jitter: 0, aggregate: mean}"
WEIGHTS = layout.TRAINED / "m" / "model" / "tiles.onnx"


@pytest.fixture
def cohort(write_slide):
    """Positive slides are less red."""
    table = pd.DataFrame(
        {"slide_id": [f"s{n}" for n in range(8)], "label": [0, 1] * 4, "split": ["train"] * 6 + ["test"] * 2}
    )
    paths = [write_slide(f"{n}.tif", seed=n, tint=70 * label).name for n, label in enumerate(table["label"])]
    return table.assign(patient_id=table["slide_id"], path=paths)


def test_the_network_learns_from_train_labels_alone_and_the_same_each_time(infer, cohort, monkeypatch):
    scores, weights = infer(FCN, slides=cohort)["score"], WEIGHTS.read_bytes()
    assert list(scores.index) == ["s6", "s7"] and scores["s6"] < 0.5 < scores["s7"]
    monkeypatch.setenv("SLIDETRIAL_BYPASS_STORE", "1")
    infer(FCN, slides=cohort.assign(label=[0, 1, 0, 1, 0, 1, 1, 0])[::-1])
    assert WEIGHTS.read_bytes() == weights
    monkeypatch.delenv("SLIDETRIAL_BYPASS_STORE")
    infer(FCN, slides=cohort.assign(label=[1, 1, 0, 1, 0, 1, 0, 1]))
    assert WEIGHTS.read_bytes() != weights


def test_another_study_can_name_the_trained_folder(infer, cohort):
    scores = infer(FCN, slides=cohort)["score"]
    WEIGHTS.parent.rename("theirs")
    pd.testing.assert_series_equal(infer("{network: theirs}", slides=cohort)["score"], scores)


def test_outlines_that_miss_the_tissue_stop_the_training(infer, cohort):
    square = [[520, 330], [600, 330], [600, 410], [520, 410], [520, 330]]
    Path("o.geojson").write_text(
        json.dumps([{"type": "Feature", "geometry": {"type": "Polygon", "coordinates": [square]}}])
    )
    with pytest.raises(InputError, match="off the tissue"):
        infer(FCN, slides=cohort.assign(outlines=["", "o.geojson"] * 4))


@pytest.mark.parametrize("head", ["linear", "attention"])
def test_a_probe_learns_from_slide_labels_on_a_frozen_encoder(infer, cohort, head):
    import torch
    import transformers

    torch.manual_seed(0)
    config = transformers.ResNetConfig(embedding_size=8, hidden_sizes=[8], depths=[1], layer_type="basic")
    transformers.ResNetModel(config).save_pretrained("encoder")
    scores = infer(
        f"{{train: probe, encoder: encoder, head: {head}, tile_px: 64, epochs: 60}}", slides=cohort
    )["score"]
    assert scores["s6"] < 0.5 < scores["s7"]
    assert (WEIGHTS.parent / "encoder" / "model.safetensors").read_bytes() == Path(
        "encoder/model.safetensors"
    ).read_bytes()


def test_slides_keep_their_shard_and_new_ones_even_out_the_tissue():
    area = pd.Series({f"s{n}": 1.0 + n % 7 for n in range(1200)})
    before = assign(area[:1000], {})
    after = assign(area, before)
    assert before.items() <= after.items()
    shards = area.groupby(after)
    assert shards.size().max() <= MOST_SLIDES
    assert shards.sum().max() < 1.25 * shards.sum().mean()
