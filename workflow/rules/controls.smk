CONTROLS = layout.stage_outputs("controls")


rule controls:
    input:
        lambda _: CONTROLS if plan.has_images else [],


rule negative_controls:
    input:
        plan.ready,
        SEEN,
        layout.THRESHOLDS,
    output:
        CONTROLS,
    log:
        layout.LOGS / "controls.log",
    conda:
        "../../envs/imaging.yaml"
    params:
        key=plan.key("controls"),
        outlines=imaging.every_outline_stamp,
    shell:
        "{LAUNCH} {log:q} controls"
