"""One peer at its defaults on one slide. `inference_speed.py` runs this in the peers' own environment.

It prints the tiles scored and the CPU seconds that took, tissue detection included and imports left out.
"""

import os
import sys
import tempfile
from pathlib import Path

import torch


def cpu_seconds():
    return sum(os.times()[:4])


def tiatoolbox(slide, scratch):
    import zarr
    from tiatoolbox.models.architecture.vanilla import CNNModel
    from tiatoolbox.models.engine.patch_predictor import PatchPredictor

    predictor = PatchPredictor(CNNModel("resnet18", num_classes=2))
    started = cpu_seconds()
    written = predictor.run(
        [slide],
        patch_mode=False,
        patch_input_shape=(224, 224),
        stride_shape=(224, 224),
        input_resolutions=[{"units": "mpp", "resolution": 0.5}],
        save_dir=scratch / "out",
        output_type="zarr",
    )
    spent = cpu_seconds() - started
    return zarr.open(str(written[slide]), mode="r")["predictions"].shape[0], spent


def wsinfer(slide, scratch):
    import torchvision
    from wsinfer.modellib.models import LocalModelTorchScript
    from wsinfer.modellib.run_inference import run_inference
    from wsinfer.patchlib import segment_and_patch_directory_of_slides
    from wsinfer_zoo.client import ModelConfiguration, TransformConfigurationItem

    torch.jit.script(torchvision.models.resnet18(num_classes=2).eval()).save(scratch / "model.pt")
    steps = [
        TransformConfigurationItem("Resize", {"size": 224}),
        TransformConfigurationItem("ToTensor", None),
    ]
    model = LocalModelTorchScript(
        ModelConfiguration("resnet18", 2, ["a", "b"], 224, 0.5, steps), scratch / "model.pt"
    )
    (scratch / "slides").mkdir()
    (scratch / "slides" / slide.name).symlink_to(slide)
    started = cpu_seconds()
    segment_and_patch_directory_of_slides(scratch / "slides", scratch / "out", 224, 0.5)
    run_inference(scratch / "slides", scratch / "out", model, num_workers=len(os.sched_getaffinity(0)))
    spent = cpu_seconds() - started
    (table,) = (scratch / "out" / "model-outputs-csv").glob("*.csv")
    return len(table.read_text().splitlines()) - 1, spent


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        print(*{"tiatoolbox": tiatoolbox, "wsinfer": wsinfer}[sys.argv[1]](Path(sys.argv[2]), Path(folder)))
