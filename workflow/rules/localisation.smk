LOCALISATION = layout.stage_outputs(
    "localisation", "froc", "slides", "lesions", "false_marks", "overlaps", "timing", "errors"
)
# What a stage needs to look at the slides and at each network's tiles.
SEEN = [
    CASES,
    layout.IMAGES,
    layout.SLIDE_LABELS,
    [layout.SHARDS, layout.NETWORK_SCORES] if plan.networks else [],
]


rule localisation:
    input:
        lambda _: LOCALISATION if plan.has_images else [],


rule localise_lesions:
    input:
        plan.ready,
        SEEN,
        layout.RATINGS,
        layout.DECISIONS,
        layout.THRESHOLDS,
    output:
        LOCALISATION,
    log:
        layout.LOGS / "localisation.log",
    conda:
        "../../envs/imaging.yaml"
    params:
        key=plan.key("localisation"),
        outlines=imaging.every_outline_stamp,
    shell:
        "{LAUNCH} {log:q} localisation"
