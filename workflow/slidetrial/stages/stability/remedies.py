"""The sources of change that a study could not assess, each with what to add."""

from slidetrial.stages.stability.scored import Scored
from slidetrial.study.perturbations import ATTACKS
from slidetrial.study.stability_settings import RERUN, RESCAN, RESCAN_COLUMNS, Stage

RESCANS = "Add rows to the slides table that name a test slide in `rescan_of`"
NO_GRADIENT = "An attack needs gradients: a PyTorch network (`.pt2` or a function) that scores tiles itself."
COMPUTED = {
    "grid_offset": "It needs a grid of tiles, and `reproducibility.grid_offsets`.",
    "tile_sample": "It needs a grid of tiles, and `reproducibility.tile_samples`.",
    "batch_size": "It needs a network that takes any batch, and a new size in `reproducibility.batch_sizes`.",
    "threads": "It needs a network on a CPU, and another number in `reproducibility.threads`.",
    "precision": "It needs a PyTorch network, and another entry in `reproducibility.precisions`.",
    "runtime": "It needs a PyTorch network on a CPU that converts to ONNX, and `reproducibility.runtimes`.",
    "device": "It needs a machine with a CUDA GPU, and the other device in `reproducibility.devices`.",
    "environment": "Name a second software environment under `reproducibility.environments`.",
}


def lacking(scored: Scored, stage: Stage, assessed: set[str]) -> dict[str, str]:
    """By source. The source is empty where a whole stage is out of reach."""
    imported = scored.model in scored.study.imported
    scores = ", and give their scores in the predictions" * imported
    if stage == "robustness":
        remedies = _perturbations(scored, imported, assessed)
    elif stage == "repeatability":
        rerun = "Add rows with `run` 2 to its predictions." if imported else "Set `repeatability.reruns`."
        remedies = {RERUN: f"No rerun. {rerun}", RESCAN: f"No rescan on the same scanner. {RESCANS}{scores}."}
    else:
        remedies = {} if imported else dict(COMPUTED)
        if not any(set(source.split("+")) <= set(RESCAN_COLUMNS) for source in assessed):
            columns = ", ".join(f"`{column}`" for column in RESCAN_COLUMNS)
            remedies["scanner"] = (
                f"No rescan under other conditions. {RESCANS} and differ in one of {columns}{scores}."
            )
    return {source: remedy for source, remedy in remedies.items() if source not in assessed}


def _perturbations(scored: Scored, imported: bool, assessed: set[str]) -> dict[str, str]:
    attacks = [name for name in ATTACKS if scored.study.robustness.levels.get(name)]
    if assessed or (attacks and not imported):
        return {} if imported else dict.fromkeys(attacks, NO_GRADIENT)
    if imported:
        return {"": "Its scores were made elsewhere. Give it as a `network`, to run it on changed images."}
    return {"": "No perturbation gave a result. List some under `robustness.levels`."}
