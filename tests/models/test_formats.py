import json
import sys
import warnings
from pathlib import Path

import numpy as np
import openslide
import pytest
import torch
from torch import nn

from slidetrial import layout
from slidetrial.errors import InputError
from slidetrial.models.store import read_entry
from slidetrial.stages.imaging.preparation import functions_changed
from slidetrial.study.load import load_study

TILE = 32
MEAN, STD = [0.6, 0.5, 0.7], [0.2, 0.3, 0.25]
SETTINGS = f"tile_px: {TILE}, mpp: 0.5, normalize: {{mean: {MEAN}, std: {STD}}}"
SOURCE = """
import torch
from torch import nn

def build():
    torch.manual_seed(0)
    return nn.Sequential(nn.Conv2d(3, 4, 4, 4), nn.Tanh(), nn.Flatten(), nn.Linear(256, 2))
"""


def network(outputs=2, last=None):
    """It weighs each place in the tile differently, so a turned or shifted tile scores otherwise."""
    torch.manual_seed(0)
    layers = [nn.Conv2d(3, 4, 4, 4), nn.Tanh(), nn.Flatten(), nn.Linear(256, outputs)]
    return nn.Sequential(*layers, *filter(None, [last])).eval()


def save_onnx(module, path="m.onnx", shape=(2, 3, TILE, TILE)):
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            module, (torch.zeros(shape),), path, dynamo=False, input_names=["x"], dynamic_axes={"x": [0]}
        )
    return path


def plain_loop(module):
    """The tiles that the product stored, and the module's raw outputs on them, read the plain way."""
    tiles = read_entry(max(layout.STORE.glob("tiles/*/*"), key=lambda path: path.stat().st_mtime_ns))
    outputs = []
    with openslide.OpenSlide("a.tif") as slide, torch.no_grad():
        for x, y in tiles["xy"].astype(int):
            pixels = np.array(slide.read_region((x, y), 0, (TILE, TILE)).convert("RGB")) / 255
            outputs.append(module(torch.tensor((pixels - MEAN) / STD).permute(2, 0, 1)[None].float())[0])
    return tiles, torch.stack(outputs)


@pytest.fixture(autouse=True)
def forget_modules(monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield
    sys.modules.pop("mine", None)


@pytest.mark.parametrize("kind", ["onnx", "pt2", "pt2 of one batch size in PyTorch", "function", "wsinfer"])
def test_tile_scores_equal_a_plain_openslide_and_torch_loop(infer, kind):
    model = f"{SETTINGS}, output: logits, network: "
    if kind == "onnx":
        model += save_onnx(network())
    elif kind.startswith("pt2"):
        shapes = ({0: torch.export.Dim("tiles")},) if kind == "pt2" else None
        torch.export.save(
            torch.export.export(network(), (torch.zeros(5, 3, TILE, TILE),), dynamic_shapes=shapes), "m.pt2"
        )
        model += f"m.pt2, accelerate: {kind == 'pt2'}"
    elif kind == "function":
        Path("mine.py").write_text(SOURCE)
        model += "'mine:build'"
    else:
        Path("zoo").mkdir()
        with warnings.catch_warnings(action="ignore"):
            torch.jit.script(network()).save("zoo/torchscript_model.pt")
        steps = [{"name": "ToTensor"}, {"name": "Normalize", "arguments": {"mean": MEAN, "std": STD}}]
        config = {
            "patch_size_pixels": TILE,
            "spacing_um_px": 0.5,
            "class_names": ["a", "b"],
            "transform": steps,
        }
        Path("zoo/config.json").write_text(json.dumps(config))
        model = "network: zoo"
    score = infer(f"{{{model}}}").at["s", "score"]
    tiles, logits = plain_loop(network())
    expected = logits.softmax(dim=1).numpy()
    assert len(expected) == 13 * 5 + 8 * 4 and np.ptp(expected[:, 1]) > 0.05
    np.testing.assert_allclose(tiles["output"], expected, atol=1e-4)
    assert score == pytest.approx(expected[:, 1].max(), abs=1e-4)
    assert (layout.PREPARED / "m" / "converted").exists() == (kind in ("pt2", "function", "wsinfer"))


def test_graded_and_continuous_tasks(infer):
    save_onnx(network(3))
    scores = infer(
        f"{{{SETTINGS}, output: logits, network: m.onnx, classes: [3, 1, 2]}}",
        "{type: ordinal, classes: [1, 2, 3]}",
    )
    expected = plain_loop(network(3))[1].softmax(dim=1).mean(dim=0)[[1, 2, 0]]
    np.testing.assert_allclose(scores.at["s", "probabilities"], expected, atol=1e-4)
    scores = infer(
        f"{{{SETTINGS}, output: value, network: m.onnx, channels: [2], scale: 100}}", "{type: continuous}"
    )
    assert scores.at["s", "score"] == pytest.approx(
        100 * plain_loop(network(3))[1][:, 2].mean().item(), abs=1e-3
    )


@pytest.mark.parametrize("rule", ["max", "mean", "area", "top_k"])
def test_a_pixel_map_is_pooled_over_its_pixels(infer, rule):
    torch.manual_seed(1)
    module = nn.Conv2d(3, 1, 3, padding=1)
    module.bias.data -= 0.2
    score = infer(f"{{{SETTINGS}, output: logits, network: {save_onnx(module)}, aggregate: {rule}}}").at[
        "s", "score"
    ]
    maps = plain_loop(module)[1].sigmoid().flatten(1)
    peaks = maps.max(dim=1).values
    expected = {
        "max": peaks.max(),
        "mean": maps.mean(),
        "area": (maps > 0.5).double().mean(),
        "top_k": peaks.topk(5).values.mean(),
    }
    assert 0 < score < 1 and score == pytest.approx(expected[rule].item(), abs=1e-4)
    assert json.loads((layout.HEAT_MAPS / "m" / "s.geojson").read_text())["features"]


class Attention(nn.Module):
    def __init__(self):
        super().__init__()
        torch.manual_seed(2)
        self.relevance, self.answer = nn.Linear(6, 1), nn.Linear(6, 2)

    def forward(self, tiles):
        return self.answer(self.relevance(tiles).softmax(dim=0).T @ tiles)


def test_embeddings_go_through_a_slide_network(infer):
    head = save_onnx(Attention(), "head.onnx", (3, 6))
    model = f"{SETTINGS}, output: embedding, network: {save_onnx(network(6))}"
    score = infer(f"{{{model}, aggregate: {head}, slide_output: logits}}").at["s", "score"]
    assert score == pytest.approx(
        Attention()(plain_loop(network(6))[1]).softmax(dim=1)[0, 1].item(), abs=1e-4
    )


@pytest.mark.parametrize(
    ("module", "settings", "told"),
    [
        (
            network(),
            "tile_px: 64, output: logits",
            r"takes the shape \(any, 3, 32, 32\).*\(tiles, 3, 64, 64\)",
        ),
        (network(5), "tile_px: 32, output: logits", "5 outputs where the study expects 2 or 1"),
        (network(last=nn.Softmax(1)), "tile_px: 32, output: logits", "it returns probabilities"),
        (network(), "tile_px: 32, output: probabilities", "says `probabilities`, but"),
        (network(), "tile_px: 32", "does not give this network's `output`"),
    ],
)
def test_a_network_that_is_not_as_declared_is_explained(infer, module, settings, told):
    with pytest.raises(InputError, match=told):
        infer(f"{{mpp: 0.5, network: {save_onnx(module)}, {settings}}}")


def test_a_pickle_is_not_loaded(infer):
    torch.save(network(), "m.pt")
    with pytest.raises(InputError, match="is a pickle"):
        infer(f"{{{SETTINGS}, output: logits, network: m.pt}}")


def test_a_faster_runtime_that_disagrees_is_not_used(infer):
    noisy = (
        "\nclass Noisy(nn.Module):\n    def forward(self, x):\n        return "
        "nn.functional.dropout(x, 0.5, True)\n"
    )
    Path("mine.py").write_text(SOURCE.replace("nn.Tanh()", "Noisy()") + noisy)
    infer(f"{{{SETTINGS}, output: logits, network: 'mine.py:build'}}")
    assert "runs in PyTorch" in json.loads((layout.PREPARED / "m" / "prepared.json").read_text())["runtime"]
    assert not (layout.PREPARED / "m" / "converted").exists()


def test_new_weights_in_a_data_file_beside_the_model_give_new_scores(infer):
    import onnx

    def save(bias):
        module = network()
        module[-1].weight.data[1] += bias
        Path("m.onnx.data").unlink(missing_ok=True)
        onnx.save(onnx.load(save_onnx(module)), "m.onnx", save_as_external_data=True, location="m.onnx.data")
        return Path("m.onnx").read_bytes(), infer(f"{{{SETTINGS}, output: logits, network: m.onnx}}").at[
            "s", "score"
        ]

    (graph, score), (same_graph, other_score) = save(0), save(0.01)
    assert graph == same_graph and abs(score - other_score) > 1e-3


def test_a_corrupt_slide_has_no_result_and_the_study_goes_on(infer):
    Path("b.tif").write_bytes(Path("a.tif").read_bytes()[:2000])
    slides = "slide_id,patient_id,label,path\ns,p,1,a.tif\nt,q,0,b.tif\nu,r,0,"
    scores = infer(f"{{{SETTINGS}, output: logits, network: {save_onnx(network())}}}", slides=slides)
    assert scores["status"].to_dict() == {"s": "ok", "t": "no_result", "u": "no_result"}
    assert scores.at["t", "reason"] and scores.at["u", "reason"] == "no image"


def test_a_few_corrupt_tiles_are_counted(infer):
    import tifffile

    pixels = np.full((1024, 1024, 3), (200, 120, 190)) + np.random.default_rng(0).integers(
        -30, 30, (1024, 1024, 3)
    )
    with tifffile.TiffWriter("b.tif") as pyramid:
        for step in (1, 2):
            level = pixels[::step, ::step].astype(np.uint8)
            pyramid.write(level, tile=(128, 128), compression="jpeg", subfiletype=step - 1, metadata=None)
    with tifffile.TiffFile("b.tif") as tiff, Path("b.tif").open("r+b") as file:
        file.seek(tiff.pages[0].dataoffsets[9])
        file.write(bytes(tiff.pages[0].databytecounts[9]))
    slides = "slide_id,patient_id,label,path,mpp\ns,p,1,b.tif,0.5"
    row = infer(f"{{{SETTINGS}, output: logits, network: {save_onnx(network())}}}", slides=slides).loc["s"]
    assert (row["status"], row["tiles"], row["lost_tiles"]) == ("ok", 32 * 32 - 16, 16)


def test_a_change_to_code_outside_the_study_gives_new_scores(infer, tmp_path_factory, monkeypatch):
    library = tmp_path_factory.mktemp("library") / "lab.py"
    monkeypatch.syspath_prepend(library.parent)
    scaled = (
        "\nimport lab\n\nclass Scaled(nn.Module):\n    def forward(self, x):\n        return lab.scale(x)\n"
    )
    Path("mine.py").write_text(SOURCE.replace("nn.Tanh()", "Scaled()") + scaled)
    scores = []
    for factor in (1, -3):
        library.write_text(f"def scale(x):\n    return {factor} * x\n")
        if scores:
            assert functions_changed(load_study("study.yaml"))
        scores.append(
            infer(f"{{{SETTINGS}, output: logits, network: 'mine:build', accelerate: false}}").at[
                "s", "score"
            ]
        )
        assert not functions_changed(load_study("study.yaml"))
        del sys.modules["mine"], sys.modules["lab"]
    assert abs(scores[0] - scores[1]) > 0.01
