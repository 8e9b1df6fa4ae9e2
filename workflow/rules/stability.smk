def stability_outputs(stage):
    return layout.stage_outputs(stage, "conditions", "flips")


for stage in ("repeatability", "reproducibility", "robustness"):

    rule:
        name:
            stage
        input:
            stability_outputs(stage),

    rule:
        name:
            f"assess_{stage}"
        input:
            CASES,
            layout.SCORES,
            layout.THRESHOLDS,
        output:
            stability_outputs(stage),
        log:
            layout.LOGS / f"{stage}.log",
        conda:
            "../../envs/stats.yaml"
        params:
            job=stage,
            key=plan.key(stage),
        shell:
            "{LAUNCH} {log:q} {params.job}"
